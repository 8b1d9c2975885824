import { z } from 'zod';
import { deprecatedFieldsOf, imagesOf, podSpecSchema } from './pod-spec.js';
import { reducer, type Intake, type Reducer } from './reducer.js';
import { controllerOf } from './references.js';
import { arrayOf, optional, text, textMap } from './schema.js';
import { specChangedAt } from './writers.js';

const VERSION_LABEL = 'app.kubernetes.io/version';
const TROUBLES = new Set(['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName', 'CrashLoopBackOff']);

const templateSchema = z.object({
  metadata: optional(z.object({ labels: textMap, annotations: textMap })),
  spec: optional(podSpecSchema),
});
const workloadSchema = z.object({ spec: optional(z.object({ template: optional(templateSchema) })) });

export const reduceWorkload: Reducer = reducer(workloadSchema, ({ spec }, intake) =>
  addWorkload(spec?.template, intake),
);

export const reduceCronJob: Reducer = reducer(
  z.object({ spec: optional(z.object({ jobTemplate: optional(workloadSchema) })) }),
  ({ spec }, intake) => addWorkload(spec?.jobTemplate?.spec?.template, intake),
);

function addWorkload(template: z.output<typeof templateSchema> | undefined, intake: Intake): void {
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
  });
  // A Job runs once, so in a cluster it is its CronJob or its unfinished pods that can still break.
  if (subject.kind === 'Job' && !subject.location) return;
  for (const field of deprecatedFieldsOf(template.spec, template.metadata?.annotations ?? {})) {
    facts.fieldUses.push({ subject, field });
  }
}

const containerStatuses = arrayOf(
  z.object({ state: optional(z.object({ waiting: optional(z.object({ reason: text })) })) }),
);
const podSchema = z.object({
  spec: optional(podSpecSchema),
  status: optional(
    z.object({ phase: text, startTime: text, containerStatuses, initContainerStatuses: containerStatuses }),
  ),
});

export const reducePod: Reducer = reducer(podSchema, ({ spec, status }, { subject, metadata, facts, podGroups }) => {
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
  };
  const key = JSON.stringify([subject.namespace, subject.location, subject.managedBy, shared]);
  let group = podGroups.get(key);
  if (!group) {
    group = { subject, ...shared, pods: new Map() };
    podGroups.set(key, group);
    facts.podGroups.push(group);
  }
  group.pods.set(subject.name, Date.parse(status?.startTime ?? metadata.creationTimestamp ?? ''));
});
