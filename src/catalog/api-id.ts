/** The core group is the empty string. */
export interface GroupVersion {
  readonly group: string;
  readonly version: string;
}

/** One version of one resource. */
export interface ApiId extends GroupVersion {
  readonly resource: string;
}

export function apiVersionOf({ group, version }: GroupVersion): string {
  return group === '' ? version : `${group}/${version}`;
}

export function splitApiVersion(apiVersion: string): GroupVersion {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

/** `cronjobs.v1beta1.batch`: the map key of an API, the name of its ApiUsage, and how kubectl pins a version. */
export function apiName({ group, version, resource }: ApiId): string {
  return group === '' ? `${resource}.${version}` : `${resource}.${version}.${group}`;
}

/** `cronjobs.batch`: a resource in any version, as kubectl and RBAC errors spell it. */
export function resourceName({ group, resource }: Omit<ApiId, 'version'>): string {
  return group === '' ? resource : `${resource}.${group}`;
}

/** The URL path of all its objects in a namespace, or else in every one. */
export function listPathOf(api: ApiId, namespace?: string): string {
  const scope = namespace === undefined ? '' : `/namespaces/${encodeURIComponent(namespace)}`;
  return `/${api.group === '' ? 'api' : 'apis'}/${apiVersionOf(api)}${scope}/${api.resource}`;
}

/** Sorts version names as Kubernetes prefers them: v2, v1, v2beta1, v1beta2, v1alpha1. */
export function byVersionPriority(left: string, right: string): number {
  return priorityOf(right) - priorityOf(left);
}

function priorityOf(version: string): number {
  const [, major, stage, minor] = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(version) ?? [];
  if (major === undefined) return 0;
  const stability = stage === undefined ? 3 : stage === 'beta' ? 2 : 1;
  return stability * 1e6 + Number(major) * 1e3 + Number(minor ?? 0);
}
