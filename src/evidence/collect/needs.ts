import type * as z from 'zod';
import { KARPENTER } from '../../catalog/drains.js';
import { textOf } from '../../catalog/validation/field-pattern.js';
import { InputError } from '../../errors.js';
import { keyOfNeeded, NEEDED_RESOURCES, NODE_NAME } from '../needs.js';
import type { LabelRequirement, NeededKind, NodeTerms, PodNeeds } from '../needs.js';
import type { Intake } from './reducer.js';
import type { PodSpec, Reference } from './pod-spec.js';
import type { nodeSelector } from './schema.js';

const DEFAULT_GRACE_SECONDS = 30;
/** Each term of an affinity repeats the node selector. */
const MAX_REQUIREMENTS = 10_000;
const CORDON_TAINT = 'node.kubernetes.io/unschedulable';

/** A Pod's `nodeName` is the scheduler's choice, and only a template's ties it to that node. */
export function needsOf(spec: PodSpec, isTemplate: boolean): PodNeeds {
  const selected: LabelRequirement[] = Object.entries(spec.nodeSelector ?? {}).map(([key, value]) => ({
    key,
    values: [textOf(value) ?? ''],
  }));
  if (isTemplate && spec.nodeName) selected.push({ key: NODE_NAME, values: [spec.nodeName] });
  const required = termsOf(spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution);
  if (selected.length * (required?.length ?? 1) > MAX_REQUIREMENTS)
    throw new InputError(`it selects nodes by more than the limit of ${MAX_REQUIREMENTS} requirements`);
  const grace = Number(spec.terminationGracePeriodSeconds);
  return {
    // The selector holds beside each term of the affinity.
    nodeTerms: required?.map((term) => [...selected, ...term]) ?? (selected.length > 0 ? [selected] : undefined),
    objects: neededObjectsOf(spec),
    toleratesCordon: tolerates(spec, CORDON_TAINT) || undefined,
    toleratesKarpenter: tolerates(spec, KARPENTER.taint) || undefined,
    graceSeconds: grace > DEFAULT_GRACE_SECONDS ? grace : undefined,
  };
}

function tolerates({ tolerations }: PodSpec, taint: string): boolean {
  return tolerations.some(
    ({ key, operator, effect }) =>
      (key ? key === taint : operator === 'Exists') && (!effect || effect === 'NoSchedule'),
  );
}

export function termsOf(selector: z.output<typeof nodeSelector>): NodeTerms | undefined {
  return selector?.nodeSelectorTerms.map(({ matchExpressions, matchFields }) =>
    [...matchExpressions, ...matchFields]
      .filter(({ operator }) => operator !== 'NotIn' && operator !== 'DoesNotExist')
      .map(({ key, operator, values }) => ({
        key,
        values: operator === 'In' ? values.map((value) => value ?? '') : undefined,
      })),
  );
}

function neededObjectsOf(spec: PodSpec): PodNeeds['objects'] {
  const objects = new Map<string, { kind: NeededKind; name: string }>();
  const add = (kind: NeededKind, name: string | undefined, isOptional = false): void => {
    if (name && !isOptional) objects.set(`${kind} ${name}`, { kind, name });
  };
  const addEither = (configMap: Reference, secret: Reference): void => {
    // A controller puts this one back in every namespace.
    if (configMap?.name !== 'kube-root-ca.crt') add('ConfigMap', configMap?.name, configMap?.optional);
    add('Secret', secret?.name, secret?.optional);
  };
  add('PriorityClass', spec.priorityClassName);
  add('RuntimeClass', spec.runtimeClassName);
  if (spec.serviceAccountName !== 'default') add('ServiceAccount', spec.serviceAccountName);
  for (const { env, envFrom } of [...spec.initContainers, ...spec.containers]) {
    for (const { valueFrom } of env) addEither(valueFrom?.configMapKeyRef, valueFrom?.secretKeyRef);
    for (const { configMapRef, secretRef } of envFrom) addEither(configMapRef, secretRef);
  }
  for (const { configMap, secret, persistentVolumeClaim, projected } of spec.volumes) {
    addEither(configMap, secret && { name: secret.secretName, optional: secret.optional });
    add('PersistentVolumeClaim', persistentVolumeClaim?.claimName);
    for (const source of projected?.sources ?? []) addEither(source.configMap, source.secret);
  }
  return objects.size > 0 ? [...objects.values()] : undefined;
}

const RESOURCES = new Set<string | undefined>(Object.values(NEEDED_RESOURCES));

/** A claim that is being deleted stays only for as long as its Pod does. */
export function collectPresence({ subject: { kind, resource, namespace, name }, metadata, facts }: Intake): void {
  if (RESOURCES.has(resource) && metadata.deletionTimestamp === undefined)
    facts.present.push(keyOfNeeded(kind, namespace, name));
}
