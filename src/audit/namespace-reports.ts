import { failsRoll, isBlocking, isBrokenNow, nameAll, namespaceOf, serviceAccountOf } from '../api/finding.js';
import { splitFix } from '../api/fix.js';
import { REWRITE_AFTER, type NamespaceReport } from '../api/namespace-report.js';
import type { Finding, Report } from '../api/report.js';
import { describeChanges, hasEnded } from '../api/roll.js';
import type { Settings } from '../api/settings.js';
import { staleAfter } from '../api/stored-report.js';
import { verdictOf } from '../api/verdict.js';
import { groupBy } from '../collections/group-by.js';
import { formatTime } from '../text/duration.js';
import { printable } from '../text/escape.js';
import { truncate } from '../text/prose.js';
import { cutFairly } from './fair-cut.js';
import { inReportOrder } from './findings.js';
import { causesAmong, summarize } from './verdict.js';

// etcd takes 1.5 MiB.
const MAX_REPORT_BYTES = 1024 * 1024;
const BRIEF_ENTRIES = 5;
const ELSEWHERE =
  "What has to change is in another namespace. Ask the cluster's administrators, whose report names it.";

/** The report of each namespace that has a Blocker or Warning, the most urgent first. */
export function namespaceReportsOf(
  report: Report,
  settings: Settings,
  leaseNamespace?: string,
): Map<string, NamespaceReport> {
  const reports = new Map<string, NamespaceReport>();
  const mayCauseBlocker = causersAmong(report.findings.filter(isBlocking));
  for (const [namespace, own] of groupBy(report.findings, namespaceOf)) {
    if (namespace === undefined || !own.some(needsAction)) continue;
    const part = { ...namespaceReportOf(report, own, settings), leaseNamespace };
    if (part.verdict === 'Ready' && mayCauseBlocker(namespace)) part.verdict = 'Unknown';
    reports.set(namespace, part);
  }
  return reports;
}

function needsAction({ severity, waiver }: Finding): boolean {
  return severity !== 'Info' && !waiver;
}

/** A namespace's Helm release or controller may write an object elsewhere, and a caller with no name may run anywhere. */
function causersAmong(blockers: readonly Finding[]): (namespace: string) => boolean {
  const hasUnnamedCaller = blockers.some(({ caller }) => caller && caller.username === undefined);
  // A Flux label, or the field manager of an object that a team may write, is only that object's claim.
  const isConfirmed = ({ object, owner }: Finding): boolean =>
    !isFluxObject(owner) && (object?.namespace === undefined || owner?.kind === 'HelmRelease');
  const owners = new Set(blockers.filter(isConfirmed).map(({ owner }) => owner?.namespace));
  return (namespace) => hasUnnamedCaller || owners.has(namespace);
}

function isFluxObject(owner: Finding['owner']): boolean {
  return owner?.fluxObject?.startsWith(`${owner.kind}/`) ?? false;
}

function namespaceReportOf(report: Report, own: readonly Finding[], settings: Settings): NamespaceReport {
  const { schemaVersion, generatedAt, auditedBy, cluster, clusterVersion, targetVersion, stale, roll } = report;
  const summary = summarize(own);
  const findings = cutFairly(own.map(withoutOtherNamespaces), { room: MAX_REPORT_BYTES });
  // Not how far it has come, as every report would then be written again for every node.
  const rollingTo = roll && (!hasEnded(roll) || own.some(failsRoll)) ? describeChanges(roll.changes) : undefined;
  return {
    schemaVersion,
    generatedAt,
    staleAfter: formatTime(Date.parse(generatedAt) + REWRITE_AFTER + staleAfter(settings)),
    auditedBy,
    cluster,
    clusterVersion,
    targetVersion,
    verdict: verdictOf(summary.blockers, report.unknownBecause ?? []),
    stale,
    rollingTo,
    brief: briefOf(rollingTo === undefined ? `Upgrade to ${targetVersion}` : `Roll to ${rollingTo}`, findings),
    summary,
    causes: causesAmong(own),
    findings,
    omittedFindings: own.length - findings.length || undefined,
  };
}

/** What an alert's command prints. While something is broken, what a later release will break is left out. */
function briefOf(heading: string, findings: readonly Finding[]): string {
  const isBroken = findings.some(isBrokenNow);
  const urgent = findings.filter(isBroken ? isBrokenNow : needsAction);
  const entries = [...groupBy(urgent, ({ node, message, fix }) => JSON.stringify([node, message, fix])).values()];
  const lines = entries.slice(0, BRIEF_ENTRIES).flatMap((alike) => {
    const [finding] = alike;
    const { advice, commands } = splitFix(finding.fix);
    const place = finding.node === undefined ? '' : ` on node ${finding.node}`;
    return [
      `${nameAll(alike)}${place}`,
      `  ${truncate(finding.message, 500)}`,
      `  Fix: ${truncate(advice, 500)}`,
      ...commands.map((one) => `       ${one}`),
    ];
  });
  const unlisted = entries.slice(BRIEF_ENTRIES).flat().length;
  const rest = unlisted > 0 ? [`And ${unlisted} more; -o yaml lists them.`] : [];
  return `${[`${heading}. ${isBroken ? 'Broken now' : 'To fix'}:`, ...lines, ...rest].map(printable).join('\n')}\n`;
}

/** A new field of a finding does not compile until it is listed here, or changed in `withoutOtherNamespaces`. */
// prettier-ignore
type ShownAsIs =
  | 'id' | 'rule' | 'cause' | 'addOn' | 'severity' | 'brokenNow' | 'brokenSince' | 'failsRoll' | 'node' | 'api' | 'team'
  | 'removedIn' | 'breaksIn' | 'overdue' | 'cameTrue' | 'alreadyRemoved' | 'replacement' | 'fixableFrom' | 'object'
  | 'location' | 'sources' | 'confirmed' | 'message' | 'nothingToDo' | 'laterSteps' | 'firstSeen' | 'change';

/** Rules name another namespace only in these fields, and in the fix of a finding whose owner is there. */
export function withoutOtherNamespaces(finding: Finding): Finding {
  const { caller, owner, waiver } = finding;
  const isOther = (namespace: string | undefined): boolean => Boolean(namespace) && namespace !== namespaceOf(finding);
  const ownAmong = (namespaces: string[] = []): string[] | undefined => {
    const own = namespaces.filter((namespace) => !isOther(namespace));
    return own.length > 0 ? own : undefined;
  };
  const fluxObject = isOther(owner?.fluxObject?.split('/')[1]) ? undefined : owner?.fluxObject;
  const isElsewhere = isOther(owner?.namespace) && !isFluxObject(owner);
  const changed = {
    caller: caller && {
      ...caller,
      impersonatedUser: isOther(serviceAccountOf(caller.impersonatedUser)?.namespace)
        ? undefined
        : caller.impersonatedUser,
      namespaces: ownAmong(caller.namespaces),
      unmigratedIn: ownAmong(caller.unmigratedIn),
    },
    causedBy: isOther(finding.causedBy?.namespace) ? undefined : finding.causedBy,
    owner: !owner || isOther(owner.namespace) ? undefined : { ...owner, fluxObject },
    fix: isElsewhere ? ELSEWHERE : finding.fix,
    commands: isElsewhere ? undefined : finding.commands,
    pipedTo: isElsewhere ? undefined : finding.pipedTo,
    // One waiver may cover many namespaces, and its reason may name them.
    waiver: waiver && { reason: 'The policy accepts this.', expires: waiver.expires },
  } satisfies Record<Exclude<keyof Finding, ShownAsIs>, unknown>;
  return { ...finding, ...changed };
}

/** A status with the findings put back that were cut from it. */
export function withNamespaceReports<Stored extends Report>(
  report: Stored,
  parts: readonly Pick<Report, 'findings'>[],
): Stored {
  const { findings, omittedFindings = 0 } = report;
  const listed = new Set(findings.map(({ id }) => id));
  const recovered = parts.flatMap((part) => part.findings).filter(({ id }) => !listed.has(id));
  return {
    ...report,
    findings: inReportOrder([...findings, ...recovered]),
    omittedFindings: Math.max(0, omittedFindings - recovered.length),
  };
}
