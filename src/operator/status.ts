import { isDeepStrictEqual } from 'node:util';
import { namespaceOf } from '../api/finding.js';
import type { Condition, PolicyStatus } from '../api/policy.js';
import type { Finding, Report } from '../api/report.js';
import { reportIn } from '../api/stored-report.js';
import type { Memory, Unhealthy } from '../api/memory.js';
import { asStale } from '../api/verdict.js';
import { answerOf } from '../audit/answer.js';
import { cutFairly, fitting, storedSize } from '../audit/fair-cut.js';
import { isAttributed, type RememberedReport } from '../rules/roll/history.js';
import { formatTime } from '../text/duration.js';
import { truncate } from '../text/prose.js';
import { summariesOf } from './omitted.js';
import type { StoredPolicy } from './policy-store.js';

const MAX_STATUS_BYTES = 256 * 1024;
/** Enough for the ids of about 5,000 findings that are alike. */
const OMITTED_BYTES = 96 * 1024;
// Room for the conditions.
const MARGIN_BYTES = 5 * 1024;

export interface NotAudited {
  readonly reason: 'AuditFailed' | 'InvalidSpec' | 'TargetPassed' | 'Suspended';
  readonly cause: string;
}

/** Its reason is that of the condition Audited. */
export type Outcome =
  | NotAudited
  | {
      readonly reason: 'Succeeded';
      readonly report: RememberedReport;
      readonly hasOwnReport: (namespace: string) => boolean;
    };

type Claim = Omit<Condition, 'lastTransitionTime' | 'observedGeneration'>;

/** The status that follows from an outcome. It is pure; `StatusWriter` is the one place that stores it. */
export function nextStatus(policy: StoredPolicy, previous: PolicyStatus, outcome: Outcome, now: number): PolicyStatus {
  const earlier = previous.conditions ?? [];
  const condition = (claim: Claim): Condition => ({
    ...claim,
    message: truncate(claim.message, 1000),
    observedGeneration: policy.generation,
    lastTransitionTime:
      earlier.find(({ type, status }) => type === claim.type && status === claim.status)?.lastTransitionTime ??
      formatTime(now),
  });
  const handled = {
    observedGeneration: policy.generation,
    lastHandledAuditNow: policy.auditNow ?? previous.lastHandledAuditNow,
  };
  if (outcome.reason === 'Succeeded') {
    const audited: Claim = { type: 'Audited', status: 'True', reason: 'Succeeded', message: 'The last audit ran.' };
    const report = fitted(outcome.report, outcome.hasOwnReport);
    const answer = upgradeReady({ ...outcome.report, omittedFindings: report.omittedFindings });
    return { ...report, ...handled, conditions: [audited, answer, ...rollHealthy(report)].map(condition) };
  }

  const { reason, cause: message } = outcome;
  const stale = asStale(previous, staleReasonOf(outcome));
  const report = reportIn(stale);
  const answer: Claim =
    report?.verdict === 'Blocked' ? upgradeReady(report) : { type: 'UpgradeReady', status: 'Unknown', reason, message };
  const claims: Claim[] = [{ type: 'Audited', status: 'False', reason, message }, answer, ...rollHealthy(stale)];
  if (reason === 'AuditFailed') return { ...stale, conditions: claims.map(condition) };
  if (reason === 'Suspended')
    return { ...stale, observedGeneration: policy.generation, conditions: claims.map(condition) };
  claims.push({ type: 'Stalled', status: 'True', reason, message });
  return { ...stale, ...handled, conditions: claims.map(condition) };
}

export function staleReasonOf({ reason, cause }: NotAudited): string {
  if (reason === 'Suspended') return 'The policy is suspended.';
  return truncate(`${reason === 'AuditFailed' ? 'The last audit failed' : 'The policy is stalled'}: ${cause}`, 1000);
}

/** Whether two statuses differ in more than times and counts, which a busy cluster changes every few seconds. */
export function isNews(previous: PolicyStatus, next: PolicyStatus): boolean {
  return !isDeepStrictEqual(essenceOf(previous), essenceOf(next));
}

function essenceOf(status: PolicyStatus): unknown {
  const { generatedAt, watchedOnlyFor, sources, findings, rollHealth, conditions, memory, ...rest } = status;
  const essence = {
    ...rest,
    // What a roll waits for goes on the Lease.
    rollHealth: rollHealth?.health === 'Settling' ? rollHealth.health : rollHealth,
    conditions: conditions?.map((one) => (one.reason === 'Settling' ? one.reason : one)),
    memory: memory && essenceOfMemory(memory),
    sources: sources?.map(({ name, state }) => ({ name, state })),
    findings: findings?.map(essenceOfFinding),
  };
  // By way of JSON, so that a field that is undefined equals one that is missing.
  return JSON.parse(JSON.stringify(essence));
}

/** What a new leader could not work out again. The rest is stored with the next status that is written anyway. */
function essenceOfMemory({ builds, servers, controlPlane, drains, unhealthy, omitted }: Memory): object {
  return {
    builds,
    servers,
    controlPlane: controlPlane && [controlPlane.to, controlPlane.revertedAt],
    held: drains?.flatMap(({ node, heldSince }) => (heldSince === undefined ? [] : node)),
    attributed: unhealthy?.filter((one) => isAttributed(one) && !one.lacksPods).map(({ object }) => object),
    omitted,
  };
}

/** Without a caller's counts and times, and the message that follows them. */
export function essenceOfFinding(finding: Finding): object {
  return finding.caller ? { ...finding, caller: undefined, message: undefined } : finding;
}

function upgradeReady(report: Report): Claim {
  const { verdict, reason: message } = answerOf(report);
  const status = ({ Ready: 'True', Blocked: 'False', Unknown: 'Unknown' } as const)[verdict];
  return { type: 'UpgradeReady', status, reason: verdict, message };
}

function rollHealthy({ rollHealth }: PolicyStatus): Claim[] {
  if (!rollHealth) return [];
  const { health, reason: message } = rollHealth;
  const status = ({ Healthy: 'True', Failing: 'False', Settling: 'Unknown', Unknown: 'Unknown' } as const)[health];
  return [{ type: 'RollHealthy', status, reason: health, message }];
}

function fitted(
  { findings, unverified, notices, notChecked, addOns, memory, ...rest }: RememberedReport,
  hasOwnReport: (namespace: string) => boolean,
): PolicyStatus {
  const head = {
    ...rest,
    memory: memory && fittedMemory(memory),
    notices: notices?.slice(0, 50).map((notice) => truncate(notice, 1000)),
    addOns: addOns && fitting(addOns, { room: MAX_STATUS_BYTES / 16 }),
    notChecked: notChecked && fitting(notChecked, { room: MAX_STATUS_BYTES / 4 }),
  };
  const room = MAX_STATUS_BYTES - MARGIN_BYTES - storedSize(head);
  const space = { room };
  let kept = cutFairly(findings, space);
  const storedNowhere = (): Finding[] => {
    const listed = new Set(kept);
    return findings.filter((finding) => !listed.has(finding) && !hasOwnReport(namespaceOf(finding) ?? ''));
  };
  if (storedNowhere().length > 0) kept = cutFairly(findings, { room: room - OMITTED_BYTES });
  const omitted = fitting(summariesOf(storedNowhere()), { room: OMITTED_BYTES });
  return {
    ...head,
    memory: omitted.length > 0 ? { ...head.memory, omitted } : head.memory,
    findings: kept,
    omittedFindings: findings.length - kept.length,
    unverified: unverified && fitting(unverified, space),
  };
}

/** Keeps what has been reported first, then what is attributed, and counts the records that it drops. */
function fittedMemory({ unhealthy = [], moves = [], drains = [], ...memory }: Memory): Memory {
  const rankOf = (record: Unhealthy): number => (isAttributed(record) ? 0 : 2) + Number(!record.severity);
  const ranked = unhealthy.toSorted((left, right) => rankOf(left) - rankOf(right));
  const kept = fitting(ranked, { room: MAX_STATUS_BYTES / 8 });
  const heldFirst = drains.toSorted((left, right) => Number(!left.heldSince) - Number(!right.heldSince));
  return {
    ...memory,
    drains: fitting(heldFirst, { room: MAX_STATUS_BYTES / 32 }),
    moves: fitting(moves, { room: MAX_STATUS_BYTES / 8 }),
    unhealthy: kept,
    omittedUnhealthy: unhealthy.length - kept.length || undefined,
  };
}
