import { AUDIT_NOW_ANNOTATION, type PolicyObject } from '../api/policy.js';
import type { Verdict } from '../api/report.js';
import { formatRelease, resolveTarget, type Release, type Target } from '../catalog/release.js';
import { formatDuration } from '../text/duration.js';

export interface GateTerms {
  readonly clusterRelease: Release;
  readonly target?: Target;
  readonly maxAge: number;
  readonly now: number;
}

/** The operator's verdict, or Unknown if it does not answer today's question. */
export function gate({ metadata, status = {} }: PolicyObject, terms: GateTerms): { verdict: Verdict; reason: string } {
  const unknown = (reason: string): { verdict: Verdict; reason: string } => ({ verdict: 'Unknown', reason });
  const { verdict, generatedAt, clusterVersion = '', targetVersion = '', conditions = [] } = status;
  const target =
    terms.target === undefined ? targetVersion : formatRelease(resolveTarget(terms.target, terms.clusterRelease));
  const idle = conditions.find(({ type, reason }) => type === 'Stalled' || reason === 'Suspended');
  const answer = conditions.find(({ type }) => type === 'UpgradeReady');
  if (idle) return unknown(`it is not being audited (${idle.reason}): ${idle.message}`);
  if (!verdict || generatedAt === undefined || !answer)
    return unknown('it has not been audited yet; is the operator running?');

  const age = terms.now - Date.parse(generatedAt);
  const requested = metadata.annotations?.[AUDIT_NOW_ANNOTATION];
  if (!(age <= terms.maxAge)) {
    return unknown(
      `the last audit is stale: ${formatDuration(age)} old, and --max-age is ${formatDuration(terms.maxAge)}`,
    );
  }
  if (answer.observedGeneration !== metadata.generation) return unknown('its spec has changed since the last audit');
  if (requested !== undefined && requested !== status.lastHandledAuditNow)
    return unknown('a requested audit has not finished yet');
  if (target !== targetVersion) return unknown(`the last audit was for the target ${targetVersion}, not ${target}`);
  if (clusterVersion !== formatRelease(terms.clusterRelease)) {
    return unknown(
      `the cluster has moved from ${clusterVersion} to ${formatRelease(terms.clusterRelease)} since the last audit`,
    );
  }
  return { verdict, reason: answer.message };
}
