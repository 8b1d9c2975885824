import { DEPRECATED_FIELDS } from '../../catalog/fields.js';
import { isBuiltIn } from '../../catalog/kinds.js';
import { formatRelease, NEWEST_RELEASE } from '../../catalog/release.js';
import type { Evidence } from '../../evidence/evidence.js';
import type { FieldUse } from '../../evidence/objects.js';
import { fixFor } from '../remedies.js';
import type { Rule } from '../rule.js';
import { severityAt } from '../severity.js';
import { seenFailure } from '../roll/seen-failure.js';
import { workloadOfPods, type WorkloadIndex } from '../workload-index.js';

export const deprecatedField: Rule = {
  name: 'deprecated-field',
  finds:
    'An in-tree volume plugin, seccomp or AppArmor annotation, beta node label or externalIPs, in a workload ' +
    "template, bare pod, Service, PersistentVolume or StorageClass. Also kube-proxy's ipvs mode, and a KMS v1 provider.",
  why:
    'The API server still accepts these, so nothing warns: the kubelet refuses the volume, or the profile is silently ' +
    'not applied. A plugin that has moved to CSI is fine once its driver is installed.',
  severity:
    'Blocker when it stops working by the target or did in the last upgrade, else Warning. In files, a plugin that needs a CSI driver is a ' +
    'Warning, as the driver may be installed.',
  fix: 'Each finding names what to use instead.',

  *check(input) {
    const { evidence, policy, workloads } = input;
    const { cluster, csiDrivers } = evidence;
    const today = cluster?.release ?? 0;
    for (const { subject, field } of [...evidence.fieldUses, ...usesOfUntemplatedPods(evidence, workloads)]) {
      const entry = DEPRECATED_FIELDS.get(field);
      if (!entry || csiDrivers.includes(entry.csiDriver ?? '')) continue;
      // The release that the cluster has just reached, else the next that breaks the field, else the last that did.
      const stop = entry.stops.find((release) => release >= today) ?? entry.stops.at(-1);
      const gone = stop !== undefined && stop <= today;
      const [first = 0] = entry.stops;
      const since = first < (stop ?? 0) ? `has been off by default since ${formatRelease(first)} and ` : '';
      const removalClause =
        stop === undefined
          ? 'is deprecated'
          : `${since}${gone ? 'stopped' : stop > NEWEST_RELEASE ? 'is scheduled to stop' : 'stops'} working in ${formatRelease(stop)}`;
      const advice = isBuiltIn(subject, 'StorageClass')
        ? `${entry.instead} If no claim uses this class, delete it instead.`
        : entry.instead;
      yield {
        severity:
          stop !== undefined && (cluster || !entry.csiDriver) ? severityAt(stop, cluster, policy.target) : 'Warning',
        // The kubelet cannot mount such a volume. The other fields fail in silence.
        ...(field.startsWith('volume:') && seenFailure(subject, stop, ['Refused', 'Unready'], input)),
        subject,
        key: field,
        removedIn: stop === undefined ? undefined : formatRelease(stop),
        alreadyRemoved: gone || undefined,
        message: `Uses ${entry.what}, which ${removalClause}.`,
        ...(entry.csiDriver ? { fix: advice } : fixFor(subject, advice)),
      };
    }
  },
};

/** Pods of a workload are judged by its template, which is what the upgrade will recreate them from. */
function* usesOfUntemplatedPods(evidence: Evidence, workloads: WorkloadIndex): Generator<FieldUse> {
  for (const group of evidence.podGroups.filter(({ deprecatedFields }) => deprecatedFields.length > 0)) {
    const workload = workloads.ofPods(group);
    if (workload && !isBuiltIn(workload.subject, 'Job')) continue;
    for (const name of group.pods.keys()) {
      const { subject } = workload ?? workloadOfPods(group, name);
      for (const field of group.deprecatedFields) yield { subject, field };
    }
  }
}
