import type { RetiredApi } from '../api/policy-spec.js';
import { apiName, apiVersionOf, byVersionPriority, resourceName, splitApiVersion } from '../catalog/api-id.js';
import type { ApiId } from '../catalog/api-id.js';
import type { Cluster } from './cluster.js';
import type { Crd } from './objects.js';

/** A version of an add-on's API that is on its way out. */
export interface CustomApi extends ApiId {
  readonly kind: string;
  readonly state: 'deprecated' | 'unserved' | 'retired';
  /** The CRD does not, or will not, even list it, so stored objects and managedFields in it cannot be converted. */
  readonly leavesCrd: boolean;
  /** The best first. */
  readonly successors: readonly ApiId[];
}

export function customApis(crds: readonly Crd[], retired: readonly RetiredApi[], cluster?: Cluster): CustomApi[] {
  const retiring = retired.flatMap((entry) =>
    resolveRetired(entry, crds, cluster).map((api) => ({
      ...api,
      replacement: entry.replacement,
      leavesCrd: !entry.keptInCrd,
    })),
  );
  const retiredNames = new Set(retiring.map(apiName));
  const crdsByName = new Map(crds.map((crd) => [resourceName(crd), crd]));
  const successorsOf = ({ group, resource }: ApiId): ApiId[] =>
    (crdsByName.get(resourceName({ group, resource }))?.versions ?? [])
      .filter(({ served, deprecated }) => served && !deprecated)
      .map(({ name }) => ({ group, version: name, resource }))
      .filter((api) => !retiredNames.has(apiName(api)))
      .sort((left, right) => byVersionPriority(left.version, right.version));

  const apis = new Map<string, CustomApi>();
  for (const { group, resource, kind, versions } of crds) {
    for (const { name, served } of versions.filter((version) => version.deprecated || !version.served)) {
      const api = { group, version: name, resource, kind };
      apis.set(apiName(api), {
        ...api,
        state: served ? 'deprecated' : 'unserved',
        leavesCrd: false,
        successors: successorsOf(api),
      });
    }
  }
  for (const { replacement, ...api } of retiring) {
    const named = replacement === undefined ? [] : [{ ...splitApiVersion(replacement), resource: api.resource }];
    const others = successorsOf(api).filter((successor) => apiVersionOf(successor) !== replacement);
    apis.set(apiName(api), { ...api, state: 'retired', successors: [...named, ...others] });
  }
  return [...apis.values()];
}

/** The installed resources that an entry of `retiredApis` means. */
export function resolveRetired(
  { apiVersion, kind }: RetiredApi,
  crds: readonly Crd[],
  cluster: Cluster | undefined,
): (ApiId & { kind: string })[] {
  const { group, version } = splitApiVersion(apiVersion);
  const installed = [...crds, ...(cluster?.served.values() ?? [])].filter(
    (type) => type.group === group && (kind === undefined || type.kind === kind),
  );
  const kinds = new Map(installed.map((type) => [type.resource, type.kind]));
  return [...kinds].map(([resource, installedKind]) => ({ group, version, resource, kind: installedKind }));
}

/** The CRD of a kind, when it does not serve that version of it, or no longer has it at all. */
export function crdThatDropped(crds: readonly Crd[]): (apiVersion: string, kind: string) => Crd | undefined {
  const byKind = new Map(crds.map((crd) => [`${crd.group} ${crd.kind}`, crd]));
  return (apiVersion, kind) => {
    const { group, version } = splitApiVersion(apiVersion);
    const crd = byKind.get(`${group} ${kind}`);
    return crd?.versions.some(({ name, served }) => served && name === version) ? undefined : crd;
  };
}
