import { itemsOf, textOf, valueAt } from '../catalog/validation/field-pattern.js';
import { isObject, parseJson } from '../text/json.js';

export type Manifest = Readonly<Record<string, unknown>>;
type Fields = Record<string, unknown>;

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const KEPT_METADATA = ['name', 'namespace', 'labels', 'annotations', 'finalizers'];
const JOB_LABELS = ['controller-uid', 'batch.kubernetes.io/controller-uid'];

/** By `Kind.group`: takes out what the cluster assigned, which a copy would refuse, and whatever names an address. */
const CLEANERS: Readonly<Record<string, (spec: Fields) => void>> = {
  'Service.'(spec) {
    if (spec.clusterIP !== 'None') remove(spec, 'clusterIP', 'clusterIPs');
    remove(spec, 'ipFamilies', 'ipFamilyPolicy', 'healthCheckNodePort');
    for (const port of itemsOf(spec.ports)) remove(port, 'nodePort');
  },
  'Pod.'(spec) {
    remove(spec, 'nodeName', 'ephemeralContainers');
  },
  'Job.batch'(spec) {
    if (spec.manualSelector === true) return;
    remove(spec, 'selector');
    remove(valueAt(spec, 'template', 'metadata', 'labels'), ...JOB_LABELS);
  },
  'CustomResourceDefinition.apiextensions.k8s.io'(spec) {
    remove(spec, 'conversion');
  },
};

/** An object as a backup would restore it elsewhere. The given one is changed. */
export function manifestOf(object: Manifest, apiVersion: string, kind: string, group: string): Manifest {
  const { status, metadata, ...content } = object;
  const kept = Object.fromEntries(KEPT_METADATA.map((field) => [field, valueAt(metadata, field)]));
  remove(kept.annotations, LAST_APPLIED);
  if (isObject(content.spec)) CLEANERS[`${kind}.${group}`]?.(content.spec);
  return { ...content, apiVersion, kind, metadata: kept };
}

/** What `kubectl apply` last sent, if in this apiVersion. It can hold fields that today's server drops unread. */
export function lastAppliedOf(object: Manifest, apiVersion: string): Manifest | undefined {
  const applied = parseJson(textOf(valueAt(object, 'metadata', 'annotations', LAST_APPLIED)) ?? '');
  const isOfThisObject = valueAt(applied, 'metadata', 'name') === valueAt(object, 'metadata', 'name');
  return isObject(applied) && applied.apiVersion === apiVersion && isOfThisObject ? applied : undefined;
}

/** The Pod that a built-in workload's controller would create. */
export function podOf({ kind, metadata, spec }: Manifest): Manifest | undefined {
  const template = valueAt(kind === 'CronJob' ? valueAt(spec, 'jobTemplate', 'spec') : spec, 'template');
  const podSpec = valueAt(template, 'spec');
  if (!isObject(podSpec) || podSpec.containers === undefined) return undefined;
  const claimed = itemsOf(valueAt(spec, 'volumeClaimTemplates')).map((claim) => valueAt(claim, 'metadata', 'name'));
  const volumes = [
    ...claimed.map((name) => ({ name, persistentVolumeClaim: { claimName: name } })),
    ...itemsOf(podSpec.volumes).filter((volume) => !claimed.includes(valueAt(volume, 'name'))),
  ];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      // Not a generated name: a policy could judge two of those differently.
      name: valueAt(metadata, 'name'),
      namespace: valueAt(metadata, 'namespace'),
      labels: valueAt(template, 'metadata', 'labels'),
      annotations: valueAt(template, 'metadata', 'annotations'),
    },
    spec: { ...podSpec, volumes },
  };
}

function remove(object: unknown, ...keys: string[]): void {
  if (isObject(object)) for (const key of keys) Reflect.deleteProperty(object, key);
}
