import type { RetiredApi } from '../api/policy-spec.js';
import { resourceName } from '../catalog/api-id.js';
import { crdThatDropped } from '../evidence/custom-apis.js';
import type { Manifest } from '../evidence/files.js';
import type { Crd } from '../evidence/objects.js';

/** The versions that applying some CRDs over the installed ones would drop or stop serving. */
export function retiredBy(incoming: readonly Crd[], installed: readonly Crd[]): RetiredApi[] {
  const incomingByName = new Map(incoming.map((crd) => [resourceName(crd), crd]));
  return installed.flatMap(({ group, kind, versions, ...crd }) => {
    const next = incomingByName.get(resourceName({ group, resource: crd.resource }));
    if (!next) return [];
    const served = next.versions.filter((version) => version.served);
    const successor = served.find(({ storage }) => storage) ?? served[0];
    return versions
      .filter(({ name, served: wasServed }) => !(wasServed ? served : next.versions).some((kept) => kept.name === name))
      .map(({ name }) => ({
        apiVersion: `${group}/${name}`,
        kind,
        replacement: successor && `${group}/${successor.name}`,
        keptInCrd: next.versions.some((kept) => kept.name === name),
      }));
  });
}

/** The versions that some manifests are written in, and that these CRDs do not serve. */
export function retiredAmong(manifests: readonly Manifest[], crds: readonly Crd[]): RetiredApi[] {
  const hasDropped = crdThatDropped(crds);
  const dropped = manifests
    .map(({ apiVersion, subject: { kind } }) => ({ apiVersion, kind }))
    .filter(({ apiVersion, kind }) => hasDropped(apiVersion, kind));
  return [...new Map(dropped.map((api) => [`${api.apiVersion} ${api.kind}`, api])).values()];
}
