import { parseRelease, type Release } from '../catalog/release.js';
import type { Finding, ObjectRef, Owner, Report } from './report.js';

/** The namespace that a finding is filtered, waived and routed by: for a caller, that of its workload. */
export function namespaceOf(finding: Pick<Finding, 'object' | 'owner' | 'caller'>): string | undefined {
  if (finding.object) return finding.object.namespace;
  return finding.owner?.namespace ?? serviceAccountOf(finding.caller?.username)?.namespace;
}

export function serviceAccountOf(username: string | undefined): { namespace: string; name: string } | undefined {
  const [, namespace, name] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(username ?? '') ?? [];
  return namespace === undefined || name === undefined ? undefined : { namespace, name };
}

/** `Deployment spark/spark-operator`. */
export function describeObject({ kind, namespace, name }: ObjectRef): string {
  return `${kind} ${namespace === undefined ? name : `${namespace}/${name}`}`;
}

/** How the message begins when a caller gets 404 today, and not only after the upgrade. */
export const FAILING_NOW = 'Failing now';

/** How the notice on a stale report begins. */
export const OUT_OF_DATE = 'Out of date';

export function isFailingNow({ message, waiver }: Finding): boolean {
  return message.startsWith(FAILING_NOW) && !waiver;
}

/** The first release at which a finding breaks. Release 0.1 stored it only for removed APIs. */
export function deadlineOf({ breaksIn, removedIn }: Finding): Release | undefined {
  return parseRelease(breaksIn ?? removedIn ?? '');
}

/** The releases that the cluster has to pass through, up to the target. For files, the target alone. */
export function hopsOf({
  clusterVersion = '',
  targetVersion,
}: Pick<Report, 'clusterVersion' | 'targetVersion'>): Release[] {
  const target = parseRelease(targetVersion) ?? 0;
  const first = Math.min(target, (parseRelease(clusterVersion) ?? target) + 1);
  return Array.from({ length: target - first + 1 }, (_, index) => first + index);
}

/** Their Warnings name no release, as they could stall any upgrade or hide what does. */
const DUE_AT_ONCE = ['source-gap', 'drain-blocked', 'webhook-failing'];

/** The hop before which a finding has to be dealt with. Undefined if it can wait until after the last. */
export function hopOf(finding: Finding, hops: readonly Release[]): Release | undefined {
  const isDueAtOnce = finding.severity === 'Blocker' || DUE_AT_ONCE.includes(finding.rule);
  const deadline = deadlineOf(finding) ?? (isDueAtOnce ? 0 : Infinity);
  return finding.waiver || finding.severity === 'Info' ? undefined : hops.find((hop) => hop >= deadline);
}

export function isBlocking({ severity, waiver }: Finding): boolean {
  return severity === 'Blocker' && !waiver;
}

/** Nodes come and go, so they are shown and tracked by pool. Those in no pool count as one. */
export function poolOfFinding({ object }: Finding): string | undefined {
  return object?.pool ?? (object?.kind === 'Node' ? '' : undefined);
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
