import type { Fleet, FleetCluster, Variant, Work } from '../api/fleet.js';
import { causeKeyOf, describeOwnerObject, isBlocking } from '../api/finding.js';
import { splitFix } from '../api/fix.js';
import { addOnOf, causeOf, withTodaysCauses } from '../api/older-reports.js';
import type { Finding, Report } from '../api/report.js';
import { CLUSTER_PROGRAMS } from '../catalog/components/settings.js';
import { isBuiltIn } from '../catalog/kinds.js';
import { parseRelease } from '../catalog/release.js';
import { groupBy } from '../collections/group-by.js';
import { isGap } from '../rules/traits.js';
import { formatTime } from '../text/duration.js';
import { listOf } from '../text/prose.js';

const OTHER_FIXES = " That is for the first; each cluster's report has the fix for the others.";

/** All that a fleet keeps of one cluster, so that its report can be dropped as soon as it is done. */
export interface ClusterDigest {
  readonly row: FleetCluster;
  readonly work: readonly Work[];
}

export function digestOf(cluster: string, report: Report): ClusterDigest {
  const { generatedAt, clusterVersion, supportEnds, targetVersion, safeThrough, verdict, summary, unknownBecause } =
    report;
  const notChecked = report.notChecked && [...new Set(report.notChecked.map(({ area }) => area))];
  const open = report.findings.filter(({ severity, waiver }) => severity !== 'Info' && !waiver);
  const disabled = report.sources.filter(({ state }) => state === 'Disabled').map(({ name }) => name);
  const work = byCause(open.map((finding) => workOf(finding, cluster, addOnOf(finding, report))));
  const listsAllBlockers = report.findings.filter(isBlocking).length === summary.blockers;
  const [blocker, ...others] = work.filter(({ severity }) => severity === 'Blocker');
  const last = listsAllBlockers && others.length === 0 ? blocker : undefined;
  return {
    row: {
      cluster,
      clusterVersion,
      supportEnds,
      targetVersion,
      safeThrough,
      verdict,
      summary,
      generatedAt,
      unknownBecause,
      notChecked,
      disabled: disabled.length > 0 ? disabled : undefined,
      watchedOnlyFor: report.watchedOnlyFor,
      omittedFindings: report.omittedFindings === 0 ? undefined : report.omittedFindings,
    },
    work: work.map((one) => (one === last ? { ...one, lastBlockerOf: [cluster] } : one)),
  };
}

export function failedDigest(cluster: string, error: string): ClusterDigest {
  return { row: { cluster, verdict: 'Unknown', error }, work: [] };
}

/** The worst verdict is the fleet's. What is broken now comes first, then what frees the most clusters, then the widest Blockers. */
export function fleetOf(digests: readonly ClusterDigest[], now: number): Fleet {
  const clusters = digests.map(({ row }) => row);
  const verdict = (['Blocked', 'Unknown'] as const).find((bad) => clusters.some((row) => row.verdict === bad));
  const deadline = ({ breaksIn = '' }: Work): number => parseRelease(breaksIn) ?? Number.MAX_SAFE_INTEGER;
  const merged = byCause(withTodaysCauses(digests.flatMap((digest) => digest.work)));
  const work = merged
    .map((one) => ({ ...withFixQualified(one), variants: one.variants?.map(withFixQualified) }))
    .sort(
      (left, right) =>
        Number(right.brokenNow ?? false) - Number(left.brokenNow ?? false) ||
        (right.lastBlockerOf?.length ?? 0) - (left.lastBlockerOf?.length ?? 0) ||
        Number(right.severity === 'Blocker') - Number(left.severity === 'Blocker') ||
        right.clusters.length - left.clusters.length ||
        deadline(left) - deadline(right),
    );
  return { schemaVersion: 1, generatedAt: formatTime(now), verdict: verdict ?? 'Ready', clusters, work };
}

function workOf(finding: Finding, cluster: string, addOn: string | undefined): Work {
  const { rule, severity, brokenNow, breaksIn = finding.removedIn, team, message } = finding;
  const fix = splitFix(finding.fix).advice.replace(/:$/, ": see the command in each cluster's report.");
  const subject = addOn ?? subjectOf(finding);
  // Each program that calls an API needs an upgrade of its own.
  const named = isGap(finding) ? finding.cause : causeOf(finding);
  const cause = named && causeKeyOf({ ...finding, cause: named }) + (finding.caller ? subject : '');
  const overdue = finding.overdue ?? finding.alreadyRemoved;
  const clusters = [cluster];
  return { rule, cause, severity, brokenNow, breaksIn, overdue, team, subject, message, fix, clusters, addOn };
}

/** A name that is the same in every cluster, so that their findings group. Nodes and static Pods get a general one. */
function subjectOf({ caller, owner, object, rule }: Finding): string {
  if (caller) return caller.userAgent?.split(' ', 1)[0]?.replace('/', ' ') || (caller.username ?? 'An unnamed caller');
  if (owner?.helmRelease !== undefined) return `Helm release ${owner.helmRelease}`;
  if (!object) return isGap({ rule }) ? 'A gap in the evidence' : `The rule ${rule}`;
  const named = owner ?? object;
  const program = CLUSTER_PROGRAMS.find((name) => isBuiltIn(named, 'Pod') && named.name.startsWith(`${name}-`));
  if (program) return program;
  return isBuiltIn(named, 'Node', 'Pod') ? `A ${named.kind}` : describeOwnerObject(named);
}

function byCause(work: readonly Work[]): Work[] {
  const keyOf = ({ rule, cause, message, severity, brokenNow, team, addOn }: Work): string =>
    JSON.stringify([cause ?? [rule, message], brokenNow, team, addOn ?? severity]);
  return [...groupBy(work, keyOf).values()].map((same) => {
    const variants = variantsOf(same);
    const lastBlockerOf = same.flatMap((one) => one.lastBlockerOf ?? []);
    const subjects = [...new Set(same.flatMap((one) => one.subjects ?? one.subject))];
    return {
      ...same[0],
      ...variants[0],
      subject: listOf(subjects, 2),
      subjects: subjects.length > 1 ? subjects : undefined,
      breaksIn: same
        .flatMap(({ breaksIn }) => breaksIn ?? [])
        .sort((left, right) => left.localeCompare(right, 'en', { numeric: true }))[0],
      overdue: same.every(({ overdue }) => overdue) || undefined,
      clusters: clustersOf(same),
      lastBlockerOf: lastBlockerOf.length > 0 ? lastBlockerOf : undefined,
      variants: variants.length > 1 ? variants : undefined,
    };
  });
}

/** Blockers first. */
function variantsOf(same: readonly Work[]): Variant[] {
  const all = same.flatMap((one): Variant[] => one.variants ?? [one]);
  return [...groupBy(all, ({ severity, message }) => `${severity} ${message}`).values()]
    .map((alike) => ({
      severity: alike[0].severity,
      message: alike[0].message,
      fix: alike[0].fix,
      fixVaries: alike.some(({ fix, fixVaries }) => fixVaries === true || fix !== alike[0].fix),
      clusters: clustersOf(alike),
    }))
    .sort((left, right) => Number(right.severity === 'Blocker') - Number(left.severity === 'Blocker'));
}

/** Advice may name the object's own chart, or depend on the cluster's release. */
function withFixQualified<One extends Variant>(one: One): One {
  return { ...one, fix: one.fixVaries ? one.fix + OTHER_FIXES : one.fix, fixVaries: undefined };
}

function clustersOf(work: readonly Variant[]): string[] {
  return [...new Set(work.flatMap(({ clusters }) => clusters))];
}
