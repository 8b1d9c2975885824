import { apiName } from '../catalog/api-id.js';
import { BUILT_IN_KINDS, isBuiltIn, qualifiedKind } from '../catalog/kinds.js';
import { parseRelease, releasesBetween, type Release } from '../catalog/release.js';
import { count, listOf } from '../text/prose.js';
import { matchesWildcard } from '../text/wildcard.js';
import type { Finding, ObjectRef, Owner, Report } from './report.js';

/** The namespace that a finding is filtered, waived and routed by: for a caller, that of its workload. */
export function namespaceOf(finding: Pick<Finding, 'object' | 'owner' | 'caller'>): string | undefined {
  if (finding.object) return finding.object.namespace;
  return finding.owner?.namespace ?? serviceAccountOf(finding.caller?.username)?.namespace;
}

export function isInScope(
  finding: Pick<Finding, 'object' | 'owner' | 'caller'> & Partial<Pick<Finding, 'sources'>>,
  { namespaces: { include, exclude } }: { namespaces: Record<'include' | 'exclude', readonly string[]> },
): boolean {
  // Whoever can write a release can name any cluster-scoped object in it, and only that release fails to upgrade.
  const isOnlyInRelease = finding.sources?.every((source) => source === 'helm') === true;
  const namespace = namespaceOf(finding) ?? (isOnlyInRelease ? finding.owner?.namespace : undefined);
  if (namespace === undefined) return true;
  const matches = (pattern: string): boolean => matchesWildcard(pattern, namespace);
  return (include.length === 0 || include.some(matches)) && !exclude.some(matches);
}

export function serviceAccountOf(username: string | undefined): { namespace: string; name: string } | undefined {
  const [, namespace, name] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(username ?? '') ?? [];
  return namespace === undefined || name === undefined ? undefined : { namespace, name };
}

/** Tells an object from every other. */
export function keyOfObject(object: ObjectRef): string {
  return `${qualifiedKind(object)} ${object.namespace === undefined ? '' : `${object.namespace}/`}${object.name}`;
}

/** `Deployment spark/spark-operator`. It has the group only where the kind could be taken for a built-in one. */
export function describeObject(object: ObjectRef): string {
  return keyOfObject(BUILT_IN_KINDS.some((kind) => kind === object.kind) ? object : { ...object, group: undefined });
}

export function refOf({ kind, group, namespace, name }: ObjectRef): ObjectRef {
  return { kind, ...(group !== undefined && { group }), namespace, name };
}

/** The objects or callers of the first few findings. */
export function nameAll(findings: readonly Finding[]): string {
  const names = findings.map(({ object, caller, rule }) =>
    object ? describeObject(object) : (caller?.username ?? caller?.userAgent ?? rule),
  );
  return listOf([...new Set(names)], 3);
}

export function isBrokenNow({ brokenNow, waiver }: Finding): boolean {
  return brokenNow === true && !waiver;
}

export function failsRoll(finding: Finding): boolean {
  return finding.failsRoll === true && !finding.waiver;
}

/** The first release at which a finding breaks. Release 0.1 stored it only for removed APIs. */
export function deadlineOf({ breaksIn, removedIn }: Finding): Release | undefined {
  return parseRelease(breaksIn ?? removedIn ?? '');
}

/** The releases that the cluster has to pass through, up to the target. For files, the target alone. */
export function hopsOf(report: Pick<Report, 'clusterVersion' | 'targetVersion'>): Release[] {
  const target = parseRelease(report.targetVersion) ?? 0;
  return releasesBetween(Math.min(target, (parseRelease(report.clusterVersion ?? '') ?? target) + 1), target);
}

export function isBlocking({ severity, waiver }: Finding): boolean {
  return severity === 'Blocker' && !waiver;
}

/** Nodes come and go, so they are shown and tracked by pool. Those in no pool count as one. */
export function poolOfFinding({ object }: Finding): string | undefined {
  return object?.pool ?? (isBuiltIn(object, 'Node') ? '' : undefined);
}

/** A folder that Kustomize built. Flux has a kind of the same name. */
export function isOverlay({ kind, namespace, name, fluxObject }: Owner): boolean {
  return kind === 'Kustomization' && namespace === undefined && name !== fluxObject?.split('/')[2];
}

/** Plain Helm has no such kind, and to anyone who knows Flux, `HelmRelease` means Flux's. */
export function describeOwnerObject(owner: Owner): string {
  if (isOverlay(owner)) return `Kustomize overlay ${owner.name}`;
  if (['Chart', 'HelmOutput'].includes(owner.kind) && owner.namespace === undefined) return `Helm chart ${owner.name}`;
  if (owner.fluxObject?.startsWith(`${owner.kind}/`)) return `Flux ${describeObject(owner)}`;
  if (owner.kind === 'Application' && owner.argoApplication !== undefined) return `Argo CD ${describeObject(owner)}`;
  return describeObject(
    owner.kind === 'HelmRelease' && owner.helmRelease === owner.name ? { ...owner, kind: 'Helm release' } : owner,
  );
}

/** Adds a notice that has to be read with the verdict. */
export function withUrgentNotice(report: Report, notice: string): Report {
  const { notices = [], urgentNotices = [] } = report;
  if (notices.includes(notice)) return report;
  return { ...report, notices: [notice, ...notices], urgentNotices: [notice, ...urgentNotices] };
}

/** What findings have in common in any cluster. Before 0.4 most had no `cause`, so their message stands in for it. */
export function causeKeyOf({ rule, api, cause, message }: Pick<Finding, 'rule' | 'api' | 'cause' | 'message'>): string {
  return JSON.stringify([rule, api && apiName(api), cause ?? message]);
}

/** Findings that share this are one entry of a report. */
export function entryKeyOf(finding: Finding): string {
  const { severity, breaksIn, brokenNow, causedBy, waiver } = finding;
  return causeKeyOf(finding) + JSON.stringify([severity, breaksIn, brokenNow, causedBy, waiver]);
}

/** `277 blockers from 5 causes, 1 warning`. */
export function describeCounts({ summary, causes }: Pick<Report, 'summary' | 'causes'>): string {
  const counted = (amount: number, noun: string, entries = amount): string =>
    `${count(amount, noun)}${entries < amount ? ` from ${count(entries, 'cause')}` : ''}`;
  return `${counted(summary.blockers, 'blocker', causes?.blockers)}, ${counted(summary.warnings, 'warning', causes?.warnings)}`;
}
