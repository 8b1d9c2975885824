import type { Remedy } from '../api/fix.js';
import type { NotChecked, ObjectRef, SourceName, SourceStatus } from '../api/report.js';
import type { ApiId } from '../catalog/api-id.js';
import type { Release } from '../catalog/release.js';
import type * as calls from './calls.js';
import type { Cluster, ServedApi } from './cluster.js';
import type * as components from './components.js';
import type * as files from './files.js';
import type * as needs from './needs.js';
import type * as nodes from './nodes.js';
import type * as objects from './objects.js';
import * as pods from './pods.js';
import type * as rehearsal from './rehearsal.js';
import type { Subject } from './subject.js';

/** Something that a source could not read. */
export interface Gap extends Remedy {
  readonly source: SourceName;
  /** Names the gap from one audit to the next, such as `list cronjobs.batch`. */
  readonly key: string;
  /** Of the gaps that release 0.2 reported in its place, which waivers may still name. */
  readonly formerKeys?: readonly string[];
  readonly message: string;
  readonly api?: ApiId & { readonly kind?: string };
  readonly object?: ObjectRef;
  /** Set when what it could hide does not break before this release. */
  readonly breaksIn?: Release;
  /** Set when it could hide a Blocker only if the policy loses some version of `api`. */
  readonly onlyIfApiIsLost?: boolean;
}

// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- `Facts` is derived from this.
export const emptyFacts = () => ({
  gaps: [] as Gap[],
  notChecked: [] as NotChecked[],
  notices: [] as string[],
  calls: [] as calls.CallRecord[],
  traffic: [] as calls.Traffic[],
  announcements: [] as calls.Announcement[],
  coverage: [] as calls.Coverage[],
  webhookFailures: [] as calls.WebhookFailure[],
  cgroupV1Nodes: [] as calls.CgroupV1Node[],
  writtenObjects: [] as objects.WrittenObject[],
  removedKindObjects: [] as objects.RemovedKindObject[],
  references: [] as objects.Reference[],
  crds: [] as objects.Crd[],
  admissionMatches: [] as objects.AdmissionMatch[],
  webhooks: [] as objects.Webhook[],
  workloads: [] as objects.Workload[],
  services: [] as objects.Service[],
  apiServices: [] as objects.ApiService[],
  fieldUses: [] as objects.FieldUse[],
  csiDrivers: [] as string[],
  budgets: [] as objects.DisruptionBudget[],
  /** Only those with a team label. */
  namespaces: [] as Subject[],
  olmOperators: [] as objects.OlmOperator[],
  platformGates: [] as objects.PlatformGate[],
  helmReleases: [] as objects.HelmRelease[],
  /** Where releases were looked for. One with no namespace means everywhere. */
  helmScopes: [] as { readonly namespace?: string }[],
  helmOwnedKinds: [] as objects.HelmOwnedKind[],
  /** Those in files. */
  charts: [] as (objects.Chart & { readonly subject: Subject })[],
  refusals: [] as objects.Refusal[],
  namespaceLabels: [] as objects.NamespaceLabels[],
  pods: [] as pods.Pod[],
  endedPods: [] as pods.EndedPod[],
  podEvents: [] as pods.PodEvent[],
  /** Links of the chains of owners that no workload has: ReplicaSets outside Deployments, and custom resources. */
  controlled: [] as { readonly object: ObjectRef; readonly controller?: objects.Controller }[],
  /** By `keyOfNeeded`, each object of a kind that a Pod may need, unless it is being deleted. */
  present: [] as string[],
  /** The resources that were listed in full, so that what is not among them is known to be missing. */
  listed: [] as string[],
  placedVolumes: [] as needs.PlacedVolume[],
  nodePools: [] as needs.NodePool[],
  nodes: [] as nodes.Node[],
  nodeStates: [] as nodes.NodeState[],
  cgroupSamples: [] as nodes.CgroupSample[],
  /** Karpenter's EC2NodeClasses that launch Amazon Linux 2. */
  amazonLinux2Classes: [] as Subject[],
  staticPodReferences: [] as components.StaticPodReferences[],
  behaviourSigns: [] as components.BehaviourSign[],
  components: [] as components.ComponentConfig[],
  etcds: [] as components.Etcd[],
  staleTargets: [] as files.StaleTarget[],
  remoteCharts: [] as files.RemoteChart[],
  manifests: [] as files.Manifest[],
  manifestProblems: [] as files.ManifestProblem[],
  bundles: [] as files.Bundle[],
  sourceUses: [] as files.SourceUse[],
  oldTooling: [] as files.OldTooling[],
  /** The release that a copy was upgraded to, if one was. */
  rehearsedTo: [] as Release[],
  refusedTrials: [] as rehearsal.RefusedTrial[],
  refusedToday: [] as rehearsal.RefusedToday[],
  refusedSettings: [] as rehearsal.RefusedSetting[],
  /** Built-in APIs that the cluster and its copy serve today, and the target does not. */
  lostApis: [] as ServedApi[],
});

/** Everything that sources find. Each fact is a list, so that readings merge by concatenation. */
export type Facts = Readonly<ReturnType<typeof emptyFacts>>;

/** What one source found. A gap that matters to a policy turns its state to Failed for that policy. */
export interface Reading {
  readonly source: SourceName;
  readonly state: SourceStatus['state'];
  /** What it read, and what it cannot see. */
  readonly message: string;
  readonly scope?: SourceStatus['scope'];
  readonly facts: Partial<Facts>;
}

/** What rules judge. There is no cluster when only files or logs were read. */
export type Evidence = Facts & { readonly cluster?: Cluster; readonly podGroups: readonly pods.PodGroup[] };

export function mergeFacts(parts: Iterable<Partial<Facts> | undefined>): Facts {
  const merged = emptyFacts();
  for (const part of parts) {
    for (const name of Object.keys(part ?? {}) as (keyof Facts)[]) {
      const list: unknown[] = merged[name];
      for (const item of part?.[name] ?? []) list.push(item);
    }
  }
  return merged;
}

export function mergeReadings(readings: readonly Reading[], cluster: Cluster | undefined): Evidence {
  const facts = mergeFacts(readings.map((reading) => reading.facts));
  return { ...facts, cluster, podGroups: pods.groupPods(facts.pods) };
}
