import type { LeftOut, Report, SourceStatus } from '../api/report.js';
import { describeRoll, describeUpgradeState, hasEnded } from '../api/roll.js';
import { formatDuration } from '../text/duration.js';
import { count, listOf } from '../text/prose.js';
import { describeDay } from './entries.js';
import { isMultiHop } from './sections.js';

/** What has to stand beside a verdict. Like all wording, it is raw text for each format to escape. */
export function caveatsOf(report: Report): string[] {
  const areas = [...new Set(report.notChecked?.map(({ area }) => area))];
  const unchecked = report.sources
    .filter(({ state }) => state === 'Disabled' || state === 'Failed')
    .map(({ name, state }) => `${name} (${state})`);
  return [
    ...(report.urgentNotices ?? []),
    ...describeRolling(report),
    ...describeFiles(report),
    ...describeProgress(report),
    ...(report.unknownBecause ?? []),
    ...(report.blockersOutOfScope
      ? [`Not counted: ${count(report.blockersOutOfScope, 'blocker')} in namespaces that the policy leaves out.`]
      : []),
    ...(unchecked.length > 0 ? [`Not fully checked: ${unchecked.join(', ')}.`] : []),
    ...(areas.length > 0 ? [`Not checked: ${listOf(areas)}.`] : []),
    ...describeSupport(report),
  ];
}

/** The roll until it has ended well, and whether it may go on. Reports from before 0.4 have only `upgrade`. */
function describeRolling({ roll, rollHealth, upgrade }: Report): string[] {
  const { health = 'Healthy', reason = '' } = rollHealth ?? {};
  const isOpen = roll !== undefined && (!hasEnded(roll) || health === 'Failing');
  // What fails is listed below, and what is waited for is not.
  const answer =
    (isOpen || health !== 'Healthy') && `Roll health: ${health}.${health === 'Settling' ? ` ${reason}` : ''}`;
  const line = [isOpen ? describeRoll(roll) : describeUpgradeState(upgrade), answer].filter(Boolean).join(' ');
  return line === '' ? [] : [line];
}

/** `Judged 12 workloads. Left out: 3 charts and 1 other source.` */
function describeFiles({ files }: Report): string[] {
  if (!files) return [];
  const amountOf = (...kinds: LeftOut['kind'][]): number =>
    new Set(files.leftOut.filter(({ kind }) => kinds.includes(kind)).map(({ name }) => name)).size;
  const amounts = {
    chart: amountOf('Chart'),
    'remote chart': amountOf('RemoteChart'),
    overlay: amountOf('Overlay'),
    'untyped file': amountOf('Object'),
    'other source': amountOf('Deployment', 'RemoteBase', 'Template'),
  };
  const leftOut = Object.entries(amounts).flatMap(([what, amount]) => (amount > 0 ? count(amount, what) : []));
  const judged =
    files.workloads.length > 0 ? `Judged ${count(files.workloads.length, 'workload')}.` : 'No workload was seen.';
  return [leftOut.length > 0 ? `${judged} Left out: ${listOf(leftOut)}.` : judged];
}

/** `safe through 1.32`, where the target is far enough for that to say more than the verdict does. */
export function describeReach(report: Report): string | undefined {
  return isMultiHop(report) && report.safeThrough !== undefined ? `safe through ${report.safeThrough}` : undefined;
}

/** `2 fixed, 1 new, 9 open, the oldest since 3 March.` */
function describeProgress({ findings, fixed, unverified = [], baselineCluster }: Report): string[] {
  if (!fixed || baselineCluster !== undefined) return [];
  const open = findings.filter(({ change }) => change === 'open');
  const [oldest] = open.flatMap(({ firstSeen }) => firstSeen ?? []).sort();
  const age = oldest === undefined ? '' : `, the oldest since ${describeDay(oldest)}`;
  const unseen = unverified.length > 0 ? ` ${unverified.length} more could not be checked again.` : '';
  return [`${fixed.length} fixed, ${findings.length - open.length} new, ${open.length} open${age}.${unseen}`];
}

function describeSupport({ supportEnds, supportedBy = '', clusterVersion = '', generatedAt }: Report): string[] {
  if (supportEnds === undefined) return [];
  const support = supportedBy === 'Kubernetes' ? 'Upstream support' : `Standard ${supportedBy} support`;
  return [
    `${support} for ${clusterVersion} ${supportEnds < generatedAt.slice(0, 10) ? 'ended' : 'ends'} on ${supportEnds}.`,
  ];
}

/** For how long a source of calls has watched. */
export function watchedFor({ observedSince, observedUntil }: SourceStatus): string | undefined {
  if (observedSince === undefined || observedUntil === undefined) return undefined;
  return formatDuration(Date.parse(observedUntil) - Date.parse(observedSince));
}

/** `Calls were watched for 3d by auditLog.` Empty if no source watched. */
export function describeWatches({ sources }: Report): string {
  const watches = sources.flatMap((source) => {
    const watched = watchedFor(source);
    return watched === undefined ? [] : `${watched} by ${source.name}`;
  });
  return watches.length > 0 ? `Calls were watched for ${watches.join(', ')}.` : '';
}

/** The notices that are left for the end of a report. */
export function notesOf({ notices = [], urgentNotices = [] }: Report): string[] {
  return notices.filter((notice) => !urgentNotices.includes(notice));
}
