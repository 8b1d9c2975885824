import { CONFIG_KINDS } from '../../catalog/components/config-kinds.js';
import { reduceAdmissionPolicy, reduceWebhooks } from './admission.js';
import { reduceComponentWorkload, reduceConfigFile, reduceStaticPod } from './components.js';
import { reduceCrd } from './crds.js';
import * as infrastructure from './infrastructure.js';
import { reduceEc2NodeClass, reduceNode } from './nodes.js';
import { reduceClusterVersion, reduceOlmOperator } from './openshift.js';
import { reduceNodeState } from './placement.js';
import { reducePod } from './pods.js';
import { reduceExecProbes } from './probes.js';
import type { Reducer } from './reducer.js';
import { reduceAutoscaler } from './references.js';
import * as workloads from './workloads.js';

/** The built-in kinds that rules look inside, by `Kind.group`. Of all others, the metadata is enough. */
export const BUILT_IN_REDUCERS = {
  'Node.': [reduceNode, reduceNodeState],
  'Pod.': [reduceStaticPod, reducePod],
  'ReplicationController.': [workloads.reduceReplicationController],
  'Deployment.apps': [reduceComponentWorkload, workloads.reduceDeployment, reduceExecProbes],
  'StatefulSet.apps': [reduceComponentWorkload, workloads.reduceStatefulSet, reduceExecProbes],
  'DaemonSet.apps': [reduceComponentWorkload, workloads.reduceDaemonSet, reduceExecProbes],
  'Job.batch': [workloads.reduceWorkload],
  'CronJob.batch': [workloads.reduceCronJob],
  'Service.': [infrastructure.reduceService],
  'APIService.apiregistration.k8s.io': [infrastructure.reduceApiService],
  'PersistentVolume.': [infrastructure.reducePersistentVolume, infrastructure.reduceVolumePlacement],
  'StorageClass.storage.k8s.io': [infrastructure.reduceStorageClass],
  'CSIDriver.storage.k8s.io': [infrastructure.reduceCsiDriver],
  'PodDisruptionBudget.policy': [infrastructure.reduceBudget],
  'HorizontalPodAutoscaler.autoscaling': [reduceAutoscaler],
  'CustomResourceDefinition.apiextensions.k8s.io': [reduceCrd],
  'MutatingWebhookConfiguration.admissionregistration.k8s.io': [reduceWebhooks],
  'ValidatingWebhookConfiguration.admissionregistration.k8s.io': [reduceWebhooks],
  'MutatingAdmissionPolicy.admissionregistration.k8s.io': [reduceAdmissionPolicy],
  'MutatingAdmissionPolicyBinding.admissionregistration.k8s.io': [reduceAdmissionPolicy],
  'ValidatingAdmissionPolicy.admissionregistration.k8s.io': [reduceAdmissionPolicy],
  'ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io': [reduceAdmissionPolicy],
} as const;

/** With custom resources, and the kinds of configuration files. */
export const REDUCERS = new Map<string, readonly Reducer[]>([
  ...Object.entries(BUILT_IN_REDUCERS),
  ['ClusterServiceVersion.operators.coreos.com', [reduceOlmOperator]],
  ['NodePool.karpenter.sh', [infrastructure.reduceNodePool]],
  ['EC2NodeClass.karpenter.k8s.aws', [reduceEc2NodeClass]],
  ['DeviceClass.resource.k8s.io', [infrastructure.reduceDeviceClass]],
  ['ClusterVersion.config.openshift.io', [reduceClusterVersion]],
  ...[...CONFIG_KINDS].flatMap(([kind, { groups }]) =>
    groups.map((group) => [`${kind}.${group}`, [reduceConfigFile]] as const),
  ),
]);

export function needsWholeObject({ group, kind }: { group: string; kind: string }): boolean {
  // Of the other kinds with tightened validation, Endpoints and their slices are many, and written by controllers.
  return REDUCERS.has(`${kind}.${group}`) || (kind === 'NetworkPolicy' && group === 'networking.k8s.io');
}
