import { deadlineOf, describeCounts, entryKeyOf, isBlocking, isBrokenNow, nameAll } from '../api/finding.js';
import type { Finding, Report, Verdict } from '../api/report.js';
import { describeUpgradeState } from '../api/roll.js';
import { apiName } from '../catalog/api-id.js';
import { isAboutDrains } from '../rules/traits.js';
import { count, listOf, truncate } from '../text/prose.js';
import type { Standing } from './freshness.js';

export interface Answer {
  readonly verdict: Verdict;
  /** The line of `gate`, and of the condition UpgradeReady. */
  readonly reason: string;
}

/** The line of `gate`, for the policy's target unless another release is given. */
export function gateAnswerOf({ report, doubt }: Standing, release = report?.targetVersion): Answer {
  if (!report) return { verdict: 'Unknown', reason: doubt };
  const { targetVersion, releases = [] } = report;
  if (release !== targetVersion && !releases.some((one) => one.release === release)) {
    const reason = doubt ?? `the last audit was for the target ${targetVersion}, not ${release ?? ''}`;
    return { verdict: 'Unknown', reason };
  }
  const answer = answerOf(report, release);
  return { ...answer, reason: doubt ?? answer.reason };
}

/** What a report says of its target, or of an earlier release among its `releases`. */
export function answerOf(report: Report, release = report.targetVersion): Answer {
  const { summary, clusterVersion = '', targetVersion, lookback = '', upgrade, watchedOnlyFor } = report;
  const { sources, unknownBecause = [], blockersOutOfScope = 0, notChecked = [] } = report;
  const row = report.releases?.find((one) => one.release === release);
  const { verdict = report.verdict, blockers = summary.blockers, waivedBlockers = 0 } = row ?? {};
  const broken = report.findings.filter(isBrokenNow);
  const disabled = sources.filter(({ state }) => state === 'Disabled').map(({ name }) => name);
  const sentences = [
    broken.length > 0 && `Broken now: ${nameAll(broken)}.`,
    verdict === 'Blocked' && broken.length === 0 && describeEarliestBlocker(report),
    ...(verdict === 'Unknown' ? unknownBecause : []),
    `${clusterVersion} to ${release}: ${blockers === summary.blockers ? describeCounts(report) : describeCounts({ summary: { ...summary, blockers } })}.`,
    (report.omittedFindings ?? 0) > 0 && `Left out of the status: ${count(report.omittedFindings ?? 0, 'finding')}.`,
    waivedBlockers > 0 && `Waived: ${count(waivedBlockers, 'blocker')}.`,
    summary.blockers > blockers && `Later, up to ${targetVersion}: ${count(summary.blockers - blockers, 'blocker')}.`,
    describeUpgradeState(upgrade),
    ...(verdict === 'Blocked' ? unknownBecause : []),
    watchedOnlyFor !== undefined && `Calls were watched for only ${watchedOnlyFor} of the lookback's ${lookback}.`,
    blockersOutOfScope > 0 && `Not counted: ${count(blockersOutOfScope, 'blocker')} in other namespaces.`,
    disabled.length > 0 && `Disabled: ${disabled.join(', ')}.`,
    notChecked.length > 0 && `Not checked: ${listOf([...new Set(notChecked.map(({ area }) => area))])}.`,
  ];
  return { verdict, reason: sentences.filter(Boolean).join(' ') };
}

/** The Blocker that is due first, which stands in the way of every release that is Blocked. */
function describeEarliestBlocker({ findings }: Report): string | undefined {
  const dueAt = (one: Finding): number => (isAboutDrains(one) ? 0 : (deadlineOf(one) ?? 0));
  const blockers = findings.filter(isBlocking).sort((left, right) => dueAt(left) - dueAt(right));
  const [first] = blockers;
  if (!first) return undefined;
  // A caller's message follows its counts, and would have the status written at every audit.
  const what = first.caller && first.api ? `Calls ${apiName(first.api)}.` : truncate(first.message, 300);
  return `${nameAll(blockers.filter((one) => entryKeyOf(one) === entryKeyOf(first)))}: ${what}`;
}
