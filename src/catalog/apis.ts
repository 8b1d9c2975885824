import { apiName, apiVersionOf, byVersionPriority, splitApiVersion, type ApiId } from './api-id.js';
import { LIFECYCLE_TABLE } from './lifecycle-table.js';
import type { Release } from './release.js';

/** A version that users of an old API can move to. */
export interface Successor extends ApiId {
  readonly introduced?: Release;
  readonly removed?: Release;
}

export interface CatalogApi extends ApiId {
  readonly kind: string;
  readonly introduced: Release;
  readonly deprecated?: Release;
  readonly removed?: Release;
  /** The most stable first, then the betas on the way to it. Empty when the kind simply ends. */
  readonly successors: readonly Successor[];
}

// Endpoints is the one API whose successor is another resource.
const RENAMED_RESOURCES = new Map([['endpoints', 'endpointslices']]);

const rows = LIFECYCLE_TABLE.map(
  ([apiVersion, kind, resource, introduced, deprecated, removed, next, successorSince]) => {
    const { group, version } = splitApiVersion(apiVersion);
    const dates = { introduced, deprecated: deprecated ?? undefined, removed: removed ?? undefined };
    const successor = next === undefined || next.includes('/') ? next : `${group}/${next}`;
    return { api: { group, version, kind, resource, ...dates }, successor, successorSince };
  },
);

function successorsOf({ api, successor, successorSince }: (typeof rows)[number]): Successor[] {
  if (successor === undefined) return [];
  const sameKind = rows.filter((other) => other.api.kind === api.kind);
  const stable = sameKind.find((other) => apiVersionOf(other.api) === successor)?.api ?? {
    ...splitApiVersion(successor),
    resource: RENAMED_RESOURCES.get(api.resource) ?? api.resource,
    introduced: successorSince,
  };
  const laterBetas = sameKind
    .filter((other) => other.successor === successor && other.api.version.includes('beta'))
    .map((other) => other.api)
    .filter((other) => (other.removed ?? Infinity) > (api.removed ?? Infinity))
    .sort((left, right) => byVersionPriority(left.version, right.version));
  return [stable, ...laterBetas];
}

export const API_LIFECYCLES: readonly CatalogApi[] = rows.map((row) => ({ ...row.api, successors: successorsOf(row) }));

const byName = new Map(API_LIFECYCLES.map((api) => [apiName(api), api]));
const byKind = new Map(API_LIFECYCLES.map((api) => [`${apiVersionOf(api)} ${api.kind}`, api]));

export function findApi(api: ApiId): CatalogApi | undefined {
  return byName.get(apiName(api));
}

export function findKind(apiVersion: string, kind: string): CatalogApi | undefined {
  return byKind.get(`${apiVersion} ${kind}`);
}

export function isServedIn({ introduced, removed }: Omit<Successor, keyof ApiId>, release: Release): boolean {
  return (introduced ?? 0) <= release && release < (removed ?? Infinity);
}

/** From 1.24 a new beta API is off by default, though a later version of an older one is not: KEP-3136. */
export function wasOnByDefault({ group, version, resource }: ApiId): boolean {
  const isEarlyBeta = (api: CatalogApi): boolean =>
    api.group === group && api.resource === resource && api.version.includes('beta') && api.introduced < 24;
  return version.includes('beta') && API_LIFECYCLES.some(isEarlyBeta);
}

/** Whether stored objects keep the next API server from working, even though the kind has a successor. */
export function mustBeDeletedFirst(api: ApiId): boolean {
  return apiVersionOf(api) === 'scheduling.k8s.io/v1alpha2';
}

const builtInGroups = new Set(API_LIFECYCLES.map(({ group }) => group));

/** Whether kube-apiserver itself serves the group, rather than a CRD or an aggregated server. */
export function isBuiltInGroup(group: string): boolean {
  return builtInGroups.has(group);
}

/** Whether a CRD in this group needs the approval of Kubernetes' API reviewers. */
export function isProtectedGroup(group: string): boolean {
  return /(^|\.)(k8s|kubernetes)\.io$/.test(group);
}
