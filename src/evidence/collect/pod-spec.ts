import * as z from 'zod';
import { ADD_ONS } from '../../catalog/add-ons/support-table.js';
import { DEPRECATED_FIELDS } from '../../catalog/fields.js';
import { valueAt } from '../../catalog/validation/field-pattern.js';
import type { Labels } from '../objects.js';
import { arrayOf, flag, lenient, nodeSelector, nodeTerm, opaque, optional, scalarText, text } from './schema.js';

export const WORKAROUNDS = new Set(
  ADD_ONS.flatMap(({ breaks = [] }) => breaks.flatMap(({ unlessEnv }) => unlessEnv ?? [])),
);

export const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

const PROFILE_ANNOTATION = /(seccomp|apparmor)\.security\./;
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';

const securityContext = optional(z.object({ seccompProfile: optional(opaque), appArmorProfile: optional(opaque) }));
const reference = lenient({ name: scalarText, optional: flag });
const valueFrom = lenient({ configMapKeyRef: reference, secretKeyRef: reference });
const env = arrayOf(z.object({ name: scalarText, valueFrom })).catch([]);
const envFrom = arrayOf(z.object({ configMapRef: reference, secretRef: reference })).catch([]);
const tolerations = arrayOf(z.object({ key: scalarText, operator: text, effect: text })).catch([]);
const volume = z.looseObject({
  configMap: reference,
  secret: lenient({ secretName: scalarText, optional: flag }),
  persistentVolumeClaim: lenient({ claimName: scalarText }),
  projected: lenient({ sources: arrayOf(z.object({ configMap: reference, secret: reference })) }),
});
const whole = optional(z.number());
const startupProbe = lenient({ initialDelaySeconds: whole, periodSeconds: whole, failureThreshold: whole });
const readinessProbe = lenient({ initialDelaySeconds: whole });
const containers = arrayOf(
  z.object({ name: text, image: text, securityContext, env, envFrom, startupProbe, readinessProbe }),
);
const podTerm = z.object({ topologyKey: text });
const podAffinity = optional(
  z.object({
    [REQUIRED]: arrayOf(podTerm),
    [PREFERRED]: arrayOf(z.object({ podAffinityTerm: optional(podTerm) })),
  }),
);
const nodeAffinity = z.object({
  [REQUIRED]: nodeSelector,
  [PREFERRED]: arrayOf(z.object({ preference: optional(nodeTerm) })),
});

export const podSpecSchema = z.object({
  serviceAccountName: text,
  containers,
  initContainers: containers,
  securityContext,
  volumes: arrayOf(volume),
  restartPolicy: scalarText,
  nodeName: scalarText,
  priorityClassName: scalarText,
  runtimeClassName: scalarText,
  terminationGracePeriodSeconds: scalarText,
  tolerations,
  nodeSelector: optional(opaque),
  topologySpreadConstraints: arrayOf(podTerm),
  affinity: optional(z.object({ nodeAffinity: optional(nodeAffinity), podAffinity, podAntiAffinity: podAffinity })),
});

export type PodSpec = z.output<typeof podSpecSchema>;
export type Reference = z.output<typeof reference>;

/** Keys of the table of deprecated fields that a pod or a template uses. */
export function deprecatedFieldsOf(spec: PodSpec, annotations: Labels): string[] {
  const used = new Set<string>();
  for (const volume of spec.volumes) for (const field of deprecatedSourcesOf(volume)) used.add(field);
  for (const label of nodeLabelsOf(spec)) {
    const field = `label:${label ?? ''}`;
    if (DEPRECATED_FIELDS.has(field)) used.add(field);
  }
  if (Object.keys(annotations).some((key) => PROFILE_ANNOTATION.test(key)))
    for (const field of profileAnnotationsOf(spec, annotations)) used.add(field);
  return [...used];
}

export function deprecatedSourcesOf(volume: object): string[] {
  return Object.keys(volume)
    .filter((key) => DEPRECATED_FIELDS.has(`volume:${key}`) && valueAt(volume, key) !== undefined)
    .map((key) => `volume:${key}`);
}

function nodeLabelsOf({ nodeSelector, affinity, topologySpreadConstraints }: PodSpec): (string | undefined)[] {
  const labels: (string | undefined)[] = Object.keys(nodeSelector ?? {});
  for (const { topologyKey } of topologySpreadConstraints) labels.push(topologyKey);
  const nodes = affinity?.nodeAffinity;
  for (const term of nodes?.[REQUIRED]?.nodeSelectorTerms ?? []) {
    for (const { key } of term.matchExpressions) labels.push(key);
  }
  for (const { preference } of nodes?.[PREFERRED] ?? []) {
    for (const { key } of preference?.matchExpressions ?? []) labels.push(key);
  }
  for (const pods of [affinity?.podAffinity, affinity?.podAntiAffinity]) {
    for (const { topologyKey } of pods?.[REQUIRED] ?? []) labels.push(topologyKey);
    for (const { podAffinityTerm } of pods?.[PREFERRED] ?? []) labels.push(podAffinityTerm?.topologyKey);
  }
  return labels;
}

/** An annotation beside its field does no harm: charts set both to support old clusters. */
function* profileAnnotationsOf(spec: PodSpec, annotations: Labels): Generator<string> {
  const pod = spec.securityContext;
  for (const { name = '', securityContext: own } of [...spec.containers, ...spec.initContainers]) {
    const podSeccomp = 'seccomp.security.alpha.kubernetes.io/pod' in annotations && !pod?.seccompProfile;
    const ownSeccomp = `container.seccomp.security.alpha.kubernetes.io/${name}` in annotations;
    if ((podSeccomp || ownSeccomp) && !own?.seccompProfile) yield 'seccomp';
    const appArmor = `container.apparmor.security.beta.kubernetes.io/${name}` in annotations;
    if (appArmor && !own?.appArmorProfile && !pod?.appArmorProfile) yield 'appArmor';
  }
}

/** The images of a pod, with that of the container named after the application first. */
export function imagesOf({ containers: all }: PodSpec, applicationNames: readonly (string | undefined)[]): string[] {
  const main = all.find(({ name, image = '' }) =>
    applicationNames.some((application) => application && (application === name || image.includes(`/${application}:`))),
  );
  const ordered = main ? [main, ...all.filter((container) => container !== main)] : all;
  return ordered.map(({ image }) => image ?? '');
}

export function workaroundsOf({ containers: all }: PodSpec): string[] | undefined {
  const set = [...WORKAROUNDS].filter((wanted) => all.some(({ env }) => env.some(({ name }) => name === wanted)));
  return set.length > 0 ? set : undefined;
}
