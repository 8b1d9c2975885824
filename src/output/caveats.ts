import type { Report, SourceStatus } from '../api/report.js';
import { formatDuration } from '../text/duration.js';
import { count } from '../text/prose.js';

/** What has to stand beside a verdict. Like all wording, it is raw text for each format to escape. */
export function caveatsOf(report: Report): string[] {
  const partly = report.verdict === 'Blocked' && report.safeThrough !== report.clusterVersion;
  const unchecked = report.sources
    .filter(({ state }) => state === 'Disabled' || state === 'Failed')
    .map(({ name, state }) => `${name} (${state})`);
  return [
    ...(partly && report.safeThrough !== undefined ? [`Nothing blocks up to ${report.safeThrough}.`] : []),
    ...(report.unknownBecause ?? []),
    ...(report.blockersOutOfScope
      ? [`Not counted: ${count(report.blockersOutOfScope, 'blocker')} in namespaces that the policy leaves out.`]
      : []),
    ...(unchecked.length > 0 ? [`Not fully checked: ${unchecked.join(', ')}.`] : []),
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
