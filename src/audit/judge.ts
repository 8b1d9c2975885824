import { isInScope } from '../api/finding.js';
import { storedRemedy, type ClusterAddress } from '../api/fix.js';
import type { Report } from '../api/report.js';
import type { Settings } from '../api/settings.js';
import { verdictOf } from '../api/verdict.js';
import { formatRelease, resolveTarget } from '../catalog/release.js';
import { supportEndOf } from '../catalog/support.js';
import { memoizeBy } from '../collections/memoize.js';
import type { Cluster } from '../evidence/cluster.js';
import { mergeReadings, type Reading } from '../evidence/evidence.js';
import { RULES } from '../rules/index.js';
import { clusterProvider } from '../rules/platform/installer.js';
import { ruleInputOf } from '../rules/rule-input.js';
import type { History, Sighting } from '../rules/roll/follow.js';
import type { RememberedReport } from '../rules/roll/history.js';
import { formatDuration, formatTime } from '../text/duration.js';
import { groupBy } from '../collections/group-by.js';
import { VERSION } from '../version.js';
import { listAddOns } from './add-ons.js';
import { beyondCatalog, lastKnownRelease, preReleasesNotChecked } from './catalog-limits.js';
import { findAll, findWaits, inReportOrder, withoutExplained } from './findings.js';
import { accountOf, isSettling } from './following.js';
import { failureNotices, noticesOf, scopeNotices } from './notices.js';
import { helmNotChecked, readingsFor, sourceStatusOf } from './source-states.js';
import { answersByRelease, causesAmong, doubts, safeThrough, shortWatch, summarize } from './verdict.js';
import { applyWaivers, isWaived, withCurrentIds } from './waivers.js';

interface Read {
  readonly readings: readonly Reading[];
  readonly cluster?: Cluster;
}

interface Terms {
  readonly settings: Settings;
  readonly now: number;
  /** Suggested commands name this cluster. */
  readonly address?: ClusterAddress;
}

/** From what the sources read to the report. It is pure, and every command and the operator go through it. */
export function judge(audit: Read & Terms): Report {
  return judgeWith(undefined, audit, audit).report;
}

export interface Judged {
  readonly report: RememberedReport;
  /** For the next audit's `History`. */
  readonly sighting?: Sighting;
  /** The operator should audit again soon, even if nothing changes. */
  readonly isSettling: boolean;
}

/** Policies that want the same sources share their evidence, and so whatever follows from it alone. */
const evidenceFor = memoizeBy(
  (read: Read, { disabledSources, requiredSources }: Settings) => [read, disabledSources, requiredSources],
  (read, settings) => {
    const readings = readingsFor(read.readings, settings, read.cluster !== undefined);
    return { readings, evidence: mergeReadings(readings, read.cluster) };
  },
);

/** The same for the operator, which also knows its last report, and so can follow a roll. */
export function judgeWith(history: History | undefined, read: Read, { settings, now, address }: Terms): Judged {
  const { cluster } = read;
  const policy = { ...settings, target: resolveTarget(settings.target, cluster?.release) };
  const { readings, evidence } = evidenceFor(read, settings);
  const input = ruleInputOf(evidence, policy, now, history);
  const sources = readings.map((reading) => sourceStatusOf(reading, input.gaps, evidence.coverage));

  const byScope = groupBy(findAll(input, address), (finding) => isInScope(finding, policy));
  const blockersOutOfScope = summarize(withoutExplained(byScope.get(false) ?? [])).blockers;
  const waived = applyWaivers(byScope.get(true) ?? [], withCurrentIds(policy.waivers, input.gaps, now), now);
  const findings = inReportOrder(withoutExplained(waived.findings));
  const summary = summarize(findings);
  const waits = findWaits(input)
    .filter(({ finding }) => isInScope(finding, policy) && !isWaived(finding, policy.waivers, now))
    .map(({ wait }) => wait);
  const unseen = [...doubts(findings, waits, sources, input)];
  const unknownBecause = [...unseen, ...beyondCatalog(policy.target, input)];
  const urgentNotices = [...failureNotices(findings)];
  const watchedOnlyFor = shortWatch(evidence, policy, sources);
  const notices = [
    ...urgentNotices,
    ...scopeNotices(policy, blockersOutOfScope),
    ...waived.notices,
    ...evidence.notices,
    ...noticesOf(findings, watchedOnlyFor, evidence, policy),
  ];
  const notChecked = [
    ...helmNotChecked(sources),
    ...evidence.notChecked,
    ...preReleasesNotChecked(input),
    ...RULES.flatMap((rule) =>
      [...(rule.notChecked?.(input) ?? [])].map(({ area, reason, ...remedy }) => ({
        area,
        reason,
        fix: storedRemedy(remedy, address).fix,
        rule: rule.name,
      })),
    ),
  ];
  const furthest = cluster && unseen.length > 0 ? cluster.release : Math.min(policy.target, lastKnownRelease(input));
  const support = cluster && supportEndOf(cluster.release, clusterProvider(evidence));
  const { following } = input;
  const { memory, ...account } = history && following ? accountOf(following, findings, waits, history) : {};
  const report: Report = {
    schemaVersion: 1,
    generatedAt: formatTime(now),
    auditedBy: VERSION,
    cluster: cluster?.name,
    clusterVersion: cluster && formatRelease(cluster.release),
    supportEnds: support?.date,
    supportedBy: support?.by,
    targetVersion: formatRelease(policy.target),
    lookback:
      evidence.coverage.length > 0 && Number.isFinite(policy.lookback) ? formatDuration(policy.lookback) : undefined,
    watchedOnlyFor,
    safeThrough: cluster && formatRelease(safeThrough(findings, cluster.release, furthest)),
    verdict: verdictOf(summary.blockers, unknownBecause),
    ...account,
    addOns: listAddOns(input),
    unknownBecause: unknownBecause.length > 0 ? unknownBecause : undefined,
    notices: notices.length > 0 ? notices : undefined,
    urgentNotices: urgentNotices.length > 0 ? urgentNotices : undefined,
    notChecked: notChecked.length > 0 ? notChecked : undefined,
    summary,
    causes: causesAmong(findings),
    releases: answersByRelease(findings, waits, sources, input),
    blockersOutOfScope: blockersOutOfScope || undefined,
    sources,
    findings,
  };
  const sighting = following?.phase === 'Observed' ? following.sighting : history?.previous;
  return { report: memory ? { ...report, memory } : report, sighting, isSettling: isSettling(following, waits) };
}
