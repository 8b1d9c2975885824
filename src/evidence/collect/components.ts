import * as z from 'zod';
import { CONFIG_KINDS } from '../../catalog/components/config-kinds.js';
import { imageName, imageTag, invocationOf, settingsOf } from './command-line.js';
import { collectConfigFile, collectConfigMap } from './config-files.js';
import { reduceNode } from './nodes.js';
import { reducer, type Intake, type KindReducer, type Reducer } from './reducer.js';
import { controllerOf } from './references.js';
import { arrayOf, optional, text, textMap } from './schema.js';

// Files have numbers among their arguments, and whether a server takes those is not the question here.
const words = z
  .unknown()
  .optional()
  .transform((given) => (Array.isArray(given) ? given.map(String) : []));
const podSchema = z.object({
  spec: optional(z.object({ containers: arrayOf(z.object({ image: text, command: words, args: words })) })),
});

function collectContainers(pod: z.output<typeof podSchema> | undefined, intake: Intake, followsCluster: boolean): void {
  const { subject, facts } = intake;
  for (const { image = '', command, args } of pod?.spec?.containers ?? []) {
    if (followsCluster && subject.kind === 'Pod' && imageName(image) === 'etcd') {
      facts.etcds.push({ subject, version: imageTag(image) ?? '', pinned: false });
    }
    const invocation = invocationOf({ image, command, args });
    if (!invocation) continue;
    const { program, flags, isIncomplete } = invocation;
    const settings = settingsOf(program, flags);
    const version = imageTag(image);
    facts.components.push({ subject, program, from: 'commandLine', settings, followsCluster, version, isIncomplete });
    if (flags.some(([name, value]) => name === 'proxy-mode' && value === 'ipvs')) {
      facts.fieldUses.push({ subject, field: 'ipvs' });
    }
  }
}

const reduceStaticPod = reducer(podSchema, (pod, intake) => collectContainers(pod, intake, true));

/** Any other Pod is judged by its workload. In a file, a static Pod is known by its namespace, or by having none. */
const reducePod: Reducer = (object, intake) => {
  const { subject, metadata } = intake;
  const isStatic = subject.location
    ? (subject.namespace ?? 'kube-system') === 'kube-system' &&
      !metadata.ownerReferences.some(({ kind }) => kind !== 'Node')
    : 'kubernetes.io/config.mirror' in metadata.annotations || controllerOf(metadata)?.kind === 'Node';
  if (isStatic) reduceStaticPod(object, intake);
};

/** A DaemonSet in kube-system moves with the cluster. Any other workload has an image of somebody's own choosing. */
const reduceWorkload = reducer(
  z.object({ spec: optional(z.object({ template: optional(podSchema) })) }),
  ({ spec }, intake) => {
    const { kind, namespace = 'kube-system' } = intake.subject;
    collectContainers(spec?.template, intake, kind === 'DaemonSet' && namespace === 'kube-system');
  },
);

const reduceConfigFile: Reducer = (object, { subject, facts }) => collectConfigFile(object, subject, facts);

export const COMPONENT_REDUCERS: readonly KindReducer[] = [
  ['Node.', reduceNode],
  ['Pod.', reducePod],
  ['DaemonSet.apps', reduceWorkload],
  ['Deployment.apps', reduceWorkload],
  ['StatefulSet.apps', reduceWorkload],
  ...[...CONFIG_KINDS].flatMap(([kind, { groups }]) =>
    groups.map((group): KindReducer => [`${kind}.${group}`, reduceConfigFile]),
  ),
];

/** Only for files: as a reducer of its kind, it would have every ConfigMap of a cluster listed whole. */
export const reduceConfigMap: Reducer = reducer(
  z.object({ data: optional(textMap).catch(undefined) }),
  ({ data = {} }, { subject, facts }) => collectConfigMap(data, subject, facts),
);
