import {
  deadlineOf,
  describeCounts,
  describeObject,
  describeOwnerObject,
  entryKeyOf,
  poolOfFinding,
} from '../api/finding.js';
import type { Caller, Finding, ObjectRef, Owner, Report } from '../api/report.js';
import { formatRelease } from '../catalog/release.js';
import { groupBy } from '../collections/group-by.js';
import { isAboutDrains } from '../rules/traits.js';
import { count, listOf } from '../text/prose.js';

// How every format for people words a report. The text is raw: each format escapes it in its own way.

/** Findings with one cause, which read as one entry. */
export type Entry = readonly [Finding, ...Finding[]];

export function causesOf(findings: readonly Finding[]): Entry[] {
  return [...groupBy(findings, entryKeyOf).values()];
}

/** The parts of a cause whose details differ, so that no object stands under a message that is not its own. */
export function partsOf(cause: Entry): Entry[] {
  return [...groupBy(cause, ({ message }) => message).values()];
}

export function entriesOf(findings: readonly Finding[]): Entry[] {
  return causesOf(findings).flatMap(partsOf);
}

export const NAMED_IN_POOL = 3;

/** One line of an entry: a finding, or all those about the nodes of one pool. */
export interface Member {
  readonly finding: Finding;
  /** With the first. */
  readonly findings: readonly Finding[];
  readonly subject: string;
  /** The ids that waive it. */
  readonly ids: string;
}

export function membersOf(entry: Entry): Member[] {
  const alike = groupBy(entry, (finding) => {
    const pool = poolOfFinding(finding);
    return pool === undefined ? finding : JSON.stringify([pool, finding.team, finding.change]);
  });
  return [...alike.values()].map((all) => {
    const [finding] = all;
    const pool = finding.object?.pool;
    const listed = (nameOf: (one: Finding) => string): string => listOf(all.map(nameOf), NAMED_IN_POOL);
    const ids = listed(({ id }) => id);
    if (pool === undefined && all.length === 1)
      return { finding, findings: all, ids, subject: describeSubject(finding) };
    const names = listed(({ object }) => object?.name ?? '');
    const size = count(all.length, finding.object?.kind.toLowerCase() ?? '');
    return { finding, findings: all, ids, subject: `${pool === undefined ? size : `Pool ${pool}, ${size}`}: ${names}` };
  });
}

/** `before 1.32`, or `broken now`. Undefined where there is nothing to do, or no release to do it by. */
export function describeDeadline(finding: Finding): string | undefined {
  if (finding.causedBy)
    return `${finding.brokenNow ? 'broken now, ' : ''}likely caused by ${describeObject(finding.causedBy)}`;
  if (finding.brokenNow) return 'broken now';
  if (isAboutDrains(finding)) return 'before the next drain';
  const deadline = deadlineOf(finding);
  if (deadline === undefined || finding.severity === 'Info') return undefined;
  return (finding.overdue ?? finding.alreadyRemoved)
    ? `overdue since ${formatRelease(deadline)}`
    : `before ${formatRelease(deadline)}`;
}

/** `new`, or `since 3 March`. Undefined where no earlier report is known. */
function describeAge({ change, firstSeen, brokenSince }: Finding): string | undefined {
  if (brokenSince !== undefined) return `${change === 'new' ? 'new, ' : ''}failing since ${brokenSince}`;
  return change === 'new' ? 'new' : firstSeen && `since ${describeDay(firstSeen)}`;
}

/** `Vendor fix is due (data, until 2027-02-01)`. */
export function describeWaiver({ reason, owner, expires }: NonNullable<Finding['waiver']>): string {
  const terms = [owner, expires && `until ${expires}`].filter(Boolean).join(', ');
  return terms === '' ? reason : `${reason} (${terms})`;
}

/** What follows a subject: its node, its age, and whether a rehearsal saw it too. */
export function tagsOf(finding: Finding): string[] {
  const { node, object, confirmed } = finding;
  const place = node !== undefined && node !== object?.name && `node ${node}`;
  return [place, describeAge(finding), confirmed && 'confirmed by rehearsal'].flatMap((tag) => tag || []);
}

export function describeDay(time: string): string {
  const date = new Date(time);
  const year = date.getUTCFullYear() === new Date().getUTCFullYear() ? undefined : 'numeric';
  return date.toLocaleDateString('en-GB', { day: 'numeric', month: 'long', year, timeZone: 'UTC' });
}

/** `prod-eu, 1.21 to 1.22`, or for a namespace during a roll, `prod-eu, roll to kernel 6.12.40`. */
export function describeUpgrade({ cluster, clusterVersion, targetVersion, rollingTo }: Report): string {
  if (rollingTo !== undefined) return `${cluster ?? 'cluster'}, roll to ${rollingTo}`;
  return clusterVersion === undefined
    ? `target ${targetVersion}`
    : `${cluster ?? 'cluster'}, ${clusterVersion} to ${targetVersion}`;
}

export function describeSummary(report: Pick<Report, 'summary' | 'causes'>): string {
  const { summary } = report;
  const waived = summary.waived > 0 ? `, ${summary.waived} waived` : '';
  return `${describeCounts(report)}, ${summary.info} info${waived}`;
}

/** What a finding is about: its object, caller or place. Empty if it has none of them. */
export function describeSubject({ object, caller, location, api, sources }: Finding): string {
  const isPlainHelm = object?.kind === 'HelmRelease' && sources.includes('helm') && api?.kind !== object.kind;
  const named = isPlainHelm ? { ...object, kind: 'Helm release' } : object;
  const place = location && `${location.file}:${location.line}`;
  return [place, named && describeObject(named), caller && describeCaller(caller)].filter(Boolean).join('  ');
}

function describeCaller({ username, impersonatedUser, userAgent }: Caller): string {
  const user = impersonatedUser === undefined ? username : `${username ?? ''} as ${impersonatedUser}`;
  const program = userAgent?.split(' ', 1)[0];
  if (user === undefined) return program ?? 'unknown caller';
  return program ? `${user} (${program})` : user;
}

/** `3 requests (create, get), last 2026-03-01T09:30:00Z`. */
export function describeCalls({ requests, verbs, lastSeen, userAgent, unmigratedIn }: Caller): string {
  // A counter shows only that a request was made at some time before it was read.
  const last = lastSeen === undefined ? '' : `, ${userAgent === undefined ? 'counted by' : 'last'} ${lastSeen}`;
  return `${count(requests, 'request')}${verbs.length > 0 ? ` (${verbs.join(', ')})` : ''}${last}${unmigratedIn ? `; not migrated in ${listOf(unmigratedIn)}` : ''}`;
}

/** An object that is its own owner is not named again. */
export function describeOwner(owner: Owner, object?: ObjectRef): string {
  const details = [
    owner.image && `image ${owner.image}`,
    owner.helmRelease !== undefined && owner.kind !== 'HelmRelease' && `Helm release ${owner.helmRelease}`,
    owner.argoApplication !== undefined &&
      owner.kind !== 'Application' &&
      `Argo CD application ${owner.argoApplication}`,
    owner.fluxObject?.startsWith(`${owner.kind}/`) === false && `Flux ${owner.fluxObject.replace('//', '/')}`,
    owner.olmOperator !== undefined && owner.kind !== 'ClusterServiceVersion' && `operator ${owner.olmOperator}`,
  ];
  const name = describeOwnerObject(owner);
  return [object && name === describeObject(object) ? 'itself' : name, ...details].filter(Boolean).join(', ');
}
