import * as z from 'zod';
import type { Labels, PodGroup } from '../objects.js';
import { deprecatedFieldsOf, imagesOf, nodeTermsOf, podSpecSchema, workaroundsOf } from './pod-spec.js';
import { reducer, type Intake, type Reducer } from './reducer.js';
import { controllerOf } from './references.js';
import { refusedFieldsOf } from './refusals.js';
import { arrayOf, optional, scalarText, text, textMap, timestamp } from './schema.js';
import { specChangedAt } from './writers.js';

const VERSION_LABEL = 'app.kubernetes.io/version';
const TROUBLES = new Set(['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName', 'CrashLoopBackOff']);
const KINDS_WITH_REPLICAS = new Set(['Deployment', 'StatefulSet', 'ReplicationController']);
const EVICTION_BANS = [
  ['karpenter.sh/do-not-disrupt', 'true', 'Karpenter'],
  ['karpenter.sh/do-not-evict', 'true', 'Karpenter before 1.0'],
  ['cluster-autoscaler.kubernetes.io/safe-to-evict', 'false', 'the cluster autoscaler'],
] as const;

const templateSchema = z.object({
  metadata: optional(z.object({ labels: textMap, annotations: textMap })),
  spec: optional(podSpecSchema),
});
const workloadSchema = z.object({
  spec: optional(z.object({ replicas: scalarText, template: optional(templateSchema) })),
});

export const reduceWorkload: Reducer = reducer(workloadSchema, ({ spec }, intake) => addWorkload(spec, intake));

export const reduceCronJob: Reducer = reducer(
  z.object({ spec: optional(z.object({ jobTemplate: optional(workloadSchema) })) }),
  ({ spec }, intake) => addWorkload(spec?.jobTemplate?.spec, intake),
);

function addWorkload(spec: z.output<typeof workloadSchema>['spec'], intake: Intake): void {
  const template = spec?.template;
  if (!template?.spec) return;
  const { subject, metadata, facts } = intake;
  const controller = controllerOf(metadata);
  facts.workloads.push({
    subject,
    controller,
    serviceAccount: template.spec.serviceAccountName ?? 'default',
    images: imagesOf(template.spec, [metadata.labels['app.kubernetes.io/name'], subject.name]),
    versionLabel: metadata.labels[VERSION_LABEL] ?? template.metadata?.labels[VERSION_LABEL],
    specChangedAt: specChangedAt(metadata),
    replicas: KINDS_WITH_REPLICAS.has(subject.kind) ? Number(spec?.replicas ?? 1) : undefined,
    podLabels: template.metadata?.labels,
    nodeTerms: nodeTermsOf(template.spec),
    providerManaged: isProviderManaged(metadata.labels),
    workarounds: workaroundsOf(template.spec),
  });
  // A Job runs once, so in a cluster it is its CronJob or its unfinished pods that can still break.
  if (subject.kind === 'Job' && !subject.location) return;
  for (const field of deprecatedFieldsOf(template.spec, template.metadata?.annotations ?? {})) {
    facts.fieldUses.push({ subject, field });
  }
}

/** GKE and AKS mark so what they install, and put back any change to it. */
function isProviderManaged(labels: Labels): boolean {
  return (
    labels['addonmanager.kubernetes.io/mode'] === 'Reconcile' || labels['kubernetes.azure.com/managedby'] === 'aks'
  );
}

function evictionBanOf(annotations: Labels): PodGroup['evictionBan'] {
  const ban = EVICTION_BANS.find(([key, value]) => annotations[key] === value);
  return ban && { annotation: `${ban[0]}: "${ban[1]}"`, honouredBy: ban[2] };
}

const containerStatuses = arrayOf(
  z.object({ state: optional(z.object({ waiting: optional(z.object({ reason: text })) })) }),
);
const podSchema = z.object({
  spec: optional(podSpecSchema),
  status: optional(
    z.object({ phase: text, startTime: timestamp, containerStatuses, initContainerStatuses: containerStatuses }),
  ),
});

export const reducePod: Reducer = reducer(podSchema, ({ spec, status }, intake, pod) => {
  const { subject, metadata, facts, podGroups } = intake;
  if (!spec || status?.phase === 'Succeeded' || status?.phase === 'Failed') return;
  const waiting = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  const shared = {
    controller: controllerOf(metadata),
    serviceAccount: spec.serviceAccountName ?? 'default',
    image: imagesOf(spec, [metadata.labels['app.kubernetes.io/name']])[0],
    labels: metadata.labels,
    pending: status?.phase === 'Pending',
    trouble: waiting.map(({ state }) => state?.waiting?.reason).find((reason) => TROUBLES.has(reason ?? '')),
    deprecatedFields: deprecatedFieldsOf(spec, metadata.annotations),
    refusedFields: refusedFieldsOf(pod, 'Pod.'),
    evictionBan: evictionBanOf(metadata.annotations),
  };
  const key = JSON.stringify([subject.namespace, subject.location, subject.managedBy, shared]);
  let group = podGroups.get(key);
  if (!group) {
    group = { subject, ...shared, pods: new Map() };
    podGroups.set(key, group);
    facts.podGroups.push(group);
  }
  group.pods.set(subject.name, status?.startTime ?? metadata.creationTimestamp ?? NaN);
});
