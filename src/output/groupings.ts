import { withUrgentNotice } from '../api/finding.js';
import type { Fleet, Work } from '../api/fleet.js';
import type { Finding, Report } from '../api/report.js';
import { groupBy } from '../collections/group-by.js';
import { compareText } from '../text/compare.js';
import { count } from '../text/prose.js';

export const GROUPINGS = ['rule', 'release', 'team'] as const;
export type Grouping = (typeof GROUPINGS)[number];

/** The name by which `--team` asks for the findings that have no team. */
export const UNOWNED = 'unowned';

export function teamOf({ team = UNOWNED }: Pick<Finding, 'team'>): string {
  return team;
}

/** Narrows what is printed. The verdict and its counts stay those of the whole report. */
export function forTeam(report: Report, team: string): Report {
  const own = (findings: readonly Finding[]): Finding[] => findings.filter((finding) => teamOf(finding) === team);
  const findings = own(report.findings);
  const teams = [...new Set(report.findings.map(teamOf))].sort();
  const notice =
    `Only the team ${team} is shown, with ${findings.length} of ${count(report.findings.length, 'finding')}. ` +
    `The verdict and the counts are those of all.${findings.length === 0 && teams.length > 0 ? ` These have findings: ${teams.join(', ')}.` : ''}`;
  return {
    ...withUrgentNotice(report, notice),
    team,
    findings,
    omittedFindings: (report.omittedFindings ?? 0) + report.findings.length - findings.length,
    fixed: report.fixed && own(report.fixed),
    unverified: report.unverified && own(report.unverified),
  };
}

/** Narrows the work. Each cluster's row stays whole. */
export function fleetForTeam(fleet: Fleet, team: string): Fleet {
  const own = (work: readonly Work[]): Work[] => work.filter((one) => teamOf(one) === team);
  const { work, fixed, unverified } = fleet;
  return { ...fleet, team, work: own(work), fixed: fixed && own(fixed), unverified: unverified && own(unverified) };
}

/** A heading and its items for each team: by name, but first those with something broken now. */
export function byTeam<Item extends Pick<Finding, 'team' | 'brokenNow' | 'waiver'>>(
  items: readonly Item[],
): [title: string, items: Item[]][] {
  const isUrgent = (own: Item[]): number => Number(own.some(({ brokenNow, waiver }) => brokenNow && !waiver));
  return [...groupBy(items, ({ team }) => team)]
    .sort(
      ([leftTeam, left], [rightTeam, right]) =>
        isUrgent(right) - isUrgent(left) ||
        Number(leftTeam === undefined) - Number(rightTeam === undefined) ||
        compareText(leftTeam ?? '', rightTeam ?? ''),
    )
    .map(([team, own]) => [team === undefined ? 'Unowned' : `Team ${team}`, own]);
}
