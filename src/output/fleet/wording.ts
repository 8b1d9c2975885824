import { type Fleet, type FleetCluster, type Variant, type Work } from '../../api/fleet.js';
import { VERDICTS } from '../../api/enums.js';
import { groupBy } from '../../collections/group-by.js';
import { isAboutDrains } from '../../rules/traits.js';
import { count, listOf } from '../../text/prose.js';
import { describeDay } from '../entries.js';
import { byTeam } from '../groupings.js';

// How every format words a fleet. The text is raw: each format escapes it in its own way.

const LISTED_VARIANTS = 4;

const CELLS: Record<string, (row: FleetCluster) => string | number | undefined> = {
  Cluster: (row) => row.cluster,
  Version: (row) => row.clusterVersion,
  'Support ends': (row) => row.supportEnds,
  Target: (row) => row.targetVersion,
  'Safe through': (row) => row.safeThrough,
  Verdict: (row) => row.verdict,
  Blockers: (row) => row.summary?.blockers,
  Warnings: (row) => row.summary?.warnings,
  Audited: (row) => row.generatedAt?.slice(0, 10),
};
export const COLUMNS = Object.keys(CELLS);

/** What every format shows, in this order. */
export function viewOf(
  fleet: Fleet,
  grouping?: 'team',
): { title: string; rows: FleetCluster[]; caveats: string[]; worklists: Worklist[] } {
  return {
    title: describeFleet(fleet),
    rows: ['Blocked', 'Unknown', 'Ready'].flatMap((wanted) =>
      fleet.clusters.filter(({ verdict }) => verdict === wanted),
    ),
    caveats: fleetCaveats(fleet, grouping),
    worklists: worklistsOf(fleet, grouping),
  };
}

export function cellsOf(row: FleetCluster): string[] {
  return Object.values(CELLS).map((cellOf) => String(cellOf(row) ?? '-'));
}

/** `40 clusters: 27 Ready, 12 Blocked and 1 Unknown`. */
function describeFleet({ clusters }: Fleet): string {
  const byVerdict = groupBy(clusters, ({ verdict }) => verdict);
  const counts = VERDICTS.flatMap((verdict) =>
    byVerdict.has(verdict) ? `${byVerdict.get(verdict)?.length ?? 0} ${verdict}` : [],
  );
  return `${count(clusters.length, 'cluster')}: ${listOf(counts)}`;
}

/** `spark-operator v1.1.0 blocks 12 clusters before 1.32, and is the last Blocker of 2: a and b (team data, new)`. */
export function describeWork(work: Work): string {
  const { subject, severity, brokenNow, clusters, team, lastBlockerOf, change, fixedIn } = work;
  const [is, blocks, needs] = work.subjects ? ['are', 'block', 'need'] : ['is', 'blocks', 'needs'];
  const verb = brokenNow ? `${is} broken now in` : severity === 'Blocker' ? blocks : `${needs} attention in`;
  const worst = new Set((work.variants ?? [work]).flatMap((one) => (one.severity === severity ? one.clusters : [])));
  const clauses = [
    `${subject} ${verb} ${count(worst.size, 'cluster')}${describeDeadline(work)}`,
    clusters.length > worst.size && `${needs} attention in ${clusters.length - worst.size} more`,
    lastBlockerOf !== undefined && `${is} the last Blocker of ${lastBlockerOf.length}: ${listOf(lastBlockerOf, 12)}`,
  ].filter((clause) => clause !== false);
  const tags = [team && `team ${team}`, change === 'new' && 'new', fixedIn && `fixed in ${fixedIn.length}`].filter(
    Boolean,
  );
  return `${listOf(clauses)}${tags.length > 0 ? ` (${tags.join(', ')})` : ''}`;
}

function describeDeadline({ rule, brokenNow, breaksIn, overdue }: Work): string {
  if (brokenNow) return '';
  if (isAboutDrains({ rule })) return ' before the next drain';
  if (breaksIn === undefined) return '';
  return overdue ? ` (overdue since ${breaksIn})` : ` before ${breaksIn}`;
}

/** The first few, and one line for the rest, which keeps their clusters in the list. */
export function variantsOf({ variants, ...work }: Work): Variant[] {
  if (!variants || variants.length <= LISTED_VARIANTS + 1) return variants ?? [work];
  const rest = variants.slice(LISTED_VARIANTS);
  const clusters = [...new Set(rest.flatMap((one) => one.clusters))];
  const message = `And ${rest.length} more with other details.`;
  return [...variants.slice(0, LISTED_VARIANTS), { ...work, message, clusters, fix: '-o json has the fix for each.' }];
}

/** One list of work, or with a title one team's ticket. */
export interface Worklist {
  readonly title?: string;
  readonly work: readonly Work[];
  /** The work of the baseline that is gone, as lines under their headings. */
  readonly former: readonly { readonly title: string; readonly lines: readonly string[] }[];
}

function worklistsOf({ work, fixed = [], unverified = [] }: Fleet, grouping?: 'team'): Worklist[] {
  const all = [...work, ...fixed, ...unverified];
  const lists = grouping === 'team' ? byTeam(all) : [[undefined, all] as const];
  return lists.map(([title, items]) => {
    const own = new Set(items);
    const linesOf = (gone: readonly Work[]): string[] =>
      gone
        .filter((one) => own.has(one))
        .map(({ subject, rule, clusters }) => `${subject} (${rule}), in ${listOf(clusters, 12)}`);
    const former = [
      { title: 'Fixed or waived', lines: linesOf(fixed) },
      { title: 'Not known to be fixed, as they could not be checked again', lines: linesOf(unverified) },
    ];
    return { title, work: work.filter((one) => own.has(one)), former: former.filter(({ lines }) => lines.length > 0) };
  });
}

function describeProgress({ work, fixed, comparedWith }: Fleet): string[] {
  if (!fixed || comparedWith === undefined) return [];
  const added = work.filter(({ change }) => change === 'new').length;
  return [
    `Since ${describeDay(comparedWith)}: ${fixed.length} fixed or waived, ${added} new, ${work.length - added} open.`,
  ];
}

/** Why clusters are Unknown, and what no verdict covers. That last is for whoever runs the audit, and not for teams. */
function fleetCaveats(fleet: Fleet, grouping?: 'team'): string[] {
  const { clusters, team } = fleet;
  const isForTeams = (grouping ?? team) !== undefined;
  const reasons = clusters.flatMap(({ cluster, verdict, error, unknownBecause = [] }) =>
    verdict === 'Unknown' ? `${cluster} is Unknown: ${error ?? unknownBecause.join(' ')}` : [],
  );
  const unchecked = clusters.flatMap(({ notChecked = [] }) => notChecked);
  const areas = [...groupBy(unchecked, String)].map(([area, { length }]) => `${area} (${count(length, 'cluster')})`);
  const omissions = clusters.flatMap(({ cluster, omittedFindings }) =>
    omittedFindings === undefined
      ? []
      : `The worklist lacks ${count(omittedFindings, 'finding')} that the report of ${cluster} does not list.`,
  );
  return [
    ...(team === undefined
      ? []
      : [`Only the work of the team ${team} is listed. Verdicts and counts are those of all teams.`]),
    ...describeProgress(fleet),
    ...reasons,
    ...omissions,
    ...(areas.length > 0 && !isForTeams ? [`Not checked: ${listOf(areas, 10)}.`] : []),
  ];
}
