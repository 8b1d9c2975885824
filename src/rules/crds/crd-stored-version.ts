import type { Command, Remedy } from '../../api/fix.js';
import { apiName, splitApiVersion } from '../../catalog/api-id.js';
import type { Crd } from '../../evidence/objects.js';
import { fixFor, jsonPatch, kubectl } from '../remedies.js';
import type { Rule } from '../rule.js';
import type { ApiStatus } from '../apis/api-status.js';

export const crdStoredVersion: Rule = {
  name: 'crd-stored-version',
  finds: 'A CRD whose status.storedVersions lists a version other than the storage version, or a retired one.',
  why:
    'The server refuses a CRD update that drops a listed version. Pruning the list without rewriting the objects ' +
    'first is worse: every list of that resource then answers 500.',
  severity:
    'Warning. Blocker when the add-on upgrade drops the version from the CRD, rather than only stops serving it.',
  fix: 'In this order: switch the storage version, rewrite every object, then prune status.storedVersions.',

  *check({ evidence, apiStatuses }) {
    for (const crd of evidence.crds) {
      const { subject, group, resource, kind } = crd;
      const storage = crd.versions.find((version) => version.storage)?.name ?? '';
      const statusOf = (version: string): ApiStatus | undefined => apiStatuses.ofApi({ group, version, resource });
      for (const version of crd.storedVersions) {
        const status = statusOf(version);
        const retired = status?.leavesCrd ?? false;
        // Objects that move to another kind or group leave their CRD behind as it is.
        const isPlanned = status?.plannedDrop !== undefined && status.successors[0]?.group === group;
        if (version === storage && !retired && !isPlanned) continue;
        const otherwise = isPlanned ? status.removalClause : 'so no CRD update can drop it';
        const refusal = retired ? 'which the add-on upgrade drops: its CRD will be refused' : otherwise;
        const storageStatus = statusOf(storage);
        yield {
          severity: retired ? 'Blocker' : 'Warning',
          api: { group, version, resource, kind },
          breaksIn: status?.plannedDrop?.hop,
          replacement: status?.finding.replacement ?? (version === storage ? undefined : `${group}/${storage}`),
          subject,
          message: `Objects may still be stored as ${group}/${version}, ${refusal}.`,
          ...(storageStatus && (storageStatus.leavesCrd === true || version === storage)
            ? switchStorage(crd, storageStatus)
            : {
                fix: `Rewrite every object as ${storage} and, only if that succeeds, prune the list.`,
                commands: migrate(crd, storage),
              }),
        };
      }
    }
  },
};

function switchStorage(crd: Crd, { finding: { replacement } }: ApiStatus): Remedy {
  const { version } = splitApiVersion(replacement ?? '');
  if (!crd.versions.some(({ name, served }) => served && name === version)) {
    return {
      fix:
        `First install a release of the add-on that serves both this version and ${replacement ?? 'its successor'}. ` +
        'If the kind ends here, delete its objects and the CRD instead.',
    };
  }
  const steps = crd.versions.flatMap(({ name }, index) => [
    { op: 'test' as const, path: `/spec/versions/${index}/name`, value: name },
    { op: 'replace' as const, path: `/spec/versions/${index}/storage`, value: name === version },
  ]);
  // Every API server has to learn of the switch before the rewrite, or it would store the old version again.
  return fixFor(
    crd.subject,
    `Make ${version} the storage version, rewrite every object and, only if that succeeds, prune the list.`,
    jsonPatch(crd.subject, steps),
    ['sleep', '5'],
    ...migrate(crd, version),
  );
}

/** Removing an annotation that is not there changes nothing, yet makes the server store each object afresh. */
function migrate({ subject, group, resource }: Crd, version: string): Command[] {
  const type = apiName({ group, version, resource });
  const rewrite = ['kubectl', 'annotate', type, '--all', '--all-namespaces', 'apiaudit.dev/rewrite-'];
  const status = JSON.stringify({ status: { storedVersions: [version] } });
  return [rewrite, kubectl('patch', subject, '--subresource=status', '--type=merge', '-p', status)];
}
