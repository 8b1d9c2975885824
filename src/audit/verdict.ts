import { deadlineOf, describeObject, entryKeyOf } from '../api/finding.js';
import type { Finding, Report, SourceStatus } from '../api/report.js';
import type { Policy } from '../api/settings.js';
import { verdictOf } from '../api/verdict.js';
import { apiName } from '../catalog/api-id.js';
import { formatRelease, parseRelease, releasesBetween, type Release } from '../catalog/release.js';
import { customApis } from '../evidence/custom-apis.js';
import type { Evidence } from '../evidence/evidence.js';
import { timeWatched } from '../evidence/time-spans.js';
import type { RuleInput, Wait } from '../rules/rule.js';
import { isAboutDrains, isGap, ruleOf } from '../rules/traits.js';
import { formatDuration, HOUR } from '../text/duration.js';
import { count, listOf } from '../text/prose.js';
import { beyondCatalog } from './catalog-limits.js';

const CALL_SOURCES = new Set(['apiserverMetrics', 'auditLog', 'apiRequestCounts', 'prometheus']);

export function summarize(findings: readonly Finding[]): Report['summary'] {
  const open = findings.filter(({ waiver }) => !waiver);
  const withSeverity = (wanted: string): number => open.filter(({ severity }) => severity === wanted).length;
  return {
    blockers: withSeverity('Blocker'),
    warnings: withSeverity('Warning'),
    info: withSeverity('Info'),
    waived: findings.length - open.length,
  };
}

export function causesAmong(findings: readonly Finding[]): Report['causes'] {
  const entriesOf = (wanted: string): number =>
    new Set(findings.filter(({ severity, waiver }) => severity === wanted && !waiver).map(entryKeyOf)).size;
  return { blockers: entriesOf('Blocker'), warnings: entriesOf('Warning') };
}

/** The longest time for which a working source has watched calls to every API that the policy cares about. */
function longestWatch(evidence: Evidence, policy: Policy, sources: readonly SourceStatus[]): number {
  const retired = customApis(evidence.crds, policy.retiredApis, evidence.cluster).filter(
    ({ state }) => state === 'retired',
  );
  const spans = evidence.coverage
    .filter(({ source }) => sources.some(({ name, state }) => name === source && state === 'Ok'))
    .map((one) => timeWatched(one, Math.max(0, ...retired.map((api) => one.trackedSince?.get(apiName(api)) ?? 0))));
  return Math.max(0, ...spans);
}

/** For how long calls were watched, if that falls short of the lookback. */
export function shortWatch(evidence: Evidence, policy: Policy, sources: readonly SourceStatus[]): string | undefined {
  const watched = longestWatch(evidence, policy, sources);
  // Sources that keep hourly counts cannot reach the very start of the lookback.
  const slack = Math.min(HOUR, policy.lookback / 20);
  const isShort = evidence.coverage.length > 0 && Number.isFinite(policy.lookback) && watched < policy.lookback - slack;
  return isShort ? formatDuration(watched) : undefined;
}

/** What could hide a Blocker for any release, and so keeps a report with none from being Ready. */
export function* doubts(
  findings: readonly Finding[],
  waits: readonly Wait[],
  sources: readonly SourceStatus[],
  { evidence, policy }: RuleInput,
): Generator<string> {
  const failing = waits.flatMap(({ subject, hasFailed }) => (hasFailed && subject ? describeObject(subject) : []));
  if (failing.length > 0) yield `Failing since the roll, for less than settleTime: ${listOf(failing, 3)}.`;
  const gaps = findings.filter((finding) => isGap(finding) && !finding.waiver).length;
  if (gaps > 0) yield `${count(gaps, 'gap')} in the evidence could hide a Blocker.`;
  if (evidence.cluster && !sources.some(({ name, state }) => CALL_SOURCES.has(name) && state === 'Ok')) {
    yield 'No source of calls is working.';
  }
  const watched = longestWatch(evidence, policy, sources);
  if (watched < policy.minObservation) {
    yield `Calls were watched for ${formatDuration(watched)}, and minObservation is ${formatDuration(policy.minObservation)}.`;
  }
}

/** The verdict for each release on the way, so that one policy serves both the plan and each hop. */
export function answersByRelease(
  findings: readonly Finding[],
  waits: readonly Wait[],
  sources: readonly SourceStatus[],
  input: RuleInput,
): Report['releases'] {
  const { evidence, policy } = input;
  if (!evidence.cluster) return undefined;
  const decisive = findings.filter((finding) => finding.severity === 'Blocker' || isGap(finding));
  return releasesBetween(evidence.cluster.release, policy.target).map((release) => {
    // A budget that hangs a drain is dated to the next release, but also holds up the nodes of this one.
    // What is broken now may be dated to a release that was rolled back, or that only some API servers have.
    const due = decisive.filter(
      (one) => release === policy.target || (deadlineOf(one) ?? 0) <= release || isAboutDrains(one) || one.brokenNow,
    );
    const { blockers, waived } = summarize(due.filter((finding) => !isGap(finding)));
    const unknownBecause = [...doubts(due, waits, sources, input), ...beyondCatalog(release, input)];
    return {
      release: formatRelease(release),
      verdict: verdictOf(blockers, unknownBecause),
      blockers,
      waivedBlockers: waived,
    };
  });
}

/** The last release that the cluster can reach as it is, with nothing fixed on the way. */
export function safeThrough(findings: readonly Finding[], clusterRelease: Release, target: Release): Release {
  const last = findings
    .filter(
      ({ severity, rule, waiver }) =>
        !waiver && (severity === 'Blocker' || (severity === 'Warning' && ruleOf({ rule })?.stopsUpgrade)),
    )
    .map(({ breaksIn = '' }) => (parseRelease(breaksIn) ?? Infinity) - 1)
    .reduce((earliest, release) => Math.min(earliest, release), target);
  return Math.max(clusterRelease, last);
}
