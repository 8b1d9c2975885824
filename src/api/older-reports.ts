import { apiName } from '../catalog/api-id.js';
import { causeKeyOf, poolOfFinding } from './finding.js';
import type { Work } from './fleet.js';
import type { Waiver } from './policy-spec.js';
import type { Finding, Report } from './report.js';
import { expiryOf } from './settings.js';
import type { LogCoverage } from './usage.js';

// How today's apiaudit reads the reports and usage that earlier releases saved, and the waivers that name their ids.

// Releases 0.1 and 0.2 kept these facts only in their wording, which can no longer change.
const FAILING_NOW = 'Failing now';
const URGENT_NOTICE = /^(Failing now|Out of date|Only the team)/;
const ONE_TEAM = /^Only the team (.*) is shown, with /;

/** Gives a report that an earlier release saved the fields that were added since. */
export function withCurrentFields(report: Report): Report {
  const { auditedBy, notices = [], findings } = report;
  if (auditedBy !== undefined) return report;
  const urgentNotices = notices.filter((notice) => URGENT_NOTICE.test(notice));
  return {
    ...report,
    urgentNotices: urgentNotices.length > 0 ? urgentNotices : undefined,
    team: notices.map((notice) => ONE_TEAM.exec(notice)?.[1]).find(Boolean),
    findings: findings.map((one) => (one.message.startsWith(FAILING_NOW) ? { ...one, brokenNow: true } : one)),
  };
}

/** Releases 0.1 and 0.2 stored no cause, so there the same message has to stand for it. */
export function storesCauses({ auditedBy }: Report): boolean {
  return auditedBy !== undefined;
}

/** Release 0.3 had no `addOn`, and gave a cause only to add-ons and nodes. */
export function addOnOf(finding: Finding, { auditedBy = '0.3.' }: Report): string | undefined {
  return (
    finding.addOn ?? (auditedBy.startsWith('0.3.') && poolOfFinding(finding) === undefined ? finding.cause : undefined)
  );
}

/** Before 0.4 most findings had no cause. Today that of a finding about an API is the API. */
export function causeOf({ cause, api }: Finding): string | undefined {
  return cause ?? (api && apiName(api));
}

/** Work with no cause joins today's work in the same words, or else that of a rule which is its own cause. */
export function withTodaysCauses(work: readonly Work[]): Work[] {
  const causes = new Set(work.map(({ cause }) => cause));
  const byWords = new Map<string, string>();
  for (const { rule, cause, message, variants = [{ message }] } of work) {
    if (cause !== undefined) for (const one of variants) byWords.set(`${rule} ${one.message}`, cause);
  }
  return work.map((one) => {
    const { rule, message } = one;
    const ofRule = causeKeyOf({ rule, message, cause: rule });
    const fallback = causes.has(ofRule) ? ofRule : causeKeyOf({ rule, message });
    return { ...one, cause: one.cause ?? byWords.get(`${rule} ${message}`) ?? fallback };
  });
}

/** Release 0.1 stored no time for the reads in a log. */
export function lastReadOf({ lastRead, until }: LogCoverage): number {
  return lastRead ?? until;
}

/** Release 0.2 named an add-on by its workload, so its item of work may be any of today's with that rule. */
export function mayBeRenamed(old: Work, today: Work): boolean {
  return old.addOn === undefined && today.addOn !== undefined && today.rule === old.rule;
}

/** Where one gap has taken the place of several, and each of those is waived by its id, the waivers pass to it. */
export function passedOn(
  waivers: readonly Waiver[],
  gaps: readonly { readonly id: string; readonly formerIds: readonly string[] }[],
  now: number,
): Waiver[] {
  const waived = new Set(waivers.filter((waiver) => now < expiryOf(waiver)).map(({ id }) => id));
  const successors = new Map<string | undefined, string>();
  for (const { id, formerIds } of gaps) {
    if (formerIds.every((former) => waived.has(former))) for (const former of formerIds) successors.set(former, id);
  }
  return waivers.map((waiver) => (successors.has(waiver.id) ? { ...waiver, id: successors.get(waiver.id) } : waiver));
}
