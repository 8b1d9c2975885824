import { keyOfObject } from '../../api/finding.js';
import type { Template } from '../../api/memory.js';
import { isBuiltIn } from '../../catalog/kinds.js';
import { memoize, memoizeBy } from '../../collections/memoize.js';
import type { NodeState } from '../../evidence/nodes.js';
import type { Workload } from '../../evidence/objects.js';
import type { EndedPod, Pod, PodTraits } from '../../evidence/pods.js';
import type { Subject } from '../../evidence/subject.js';
import { HOUR, SECOND } from '../../text/duration.js';
import { workloadOfPods } from '../workload-index.js';
import { STEADY_SHARE, type Moment } from './history.js';

/** A workload of any kind, with its Pods as they are now. */
export interface LiveWorkload {
  readonly key: string;
  readonly subject: Subject;
  /** Missing for the kinds that are not read. */
  readonly spec?: Workload;
  /** Only the Pods of a `movable` one are replaced on another node. All the static Pods of one name are one workload. */
  readonly type: 'movable' | 'daemon' | 'static' | 'job' | 'bare';
  /** Without those that are terminating. */
  readonly pods: PodState[];
  readonly ended: EndedPod[];
  /** The policy's, lengthened by what the workload says of itself. */
  settleTime: number;
}

export interface PodState {
  readonly pod: Pod;
  readonly node?: NodeState;
  /** A Pod that is `restarted` is ready, but has crashed within `settleTime`. */
  readonly state: 'ready' | 'restarted' | 'starting' | 'failing';
}

/** By key. Policies share them, as each keeps them until its next audit. */
export const liveWorkloads = memoizeBy(({ evidence, policy, now }) => [evidence, policy.settleTime, now], fromPods);

function fromPods(moment: Moment): ReadonlyMap<string, LiveWorkload> {
  const { evidence } = moment;
  const live = new Map<string, LiveWorkload>();
  const add = (workload: LiveWorkload): LiveWorkload => {
    const known = live.get(workload.key) ?? workload;
    live.set(known.key, known);
    return known;
  };
  const byTraits = new Map<PodTraits, LiveWorkload>();
  const of = (pod: Pod | EndedPod): LiveWorkload => {
    const workload = byTraits.get(pod.traits) ?? add(workloadOf(pod, moment));
    if (workload.type !== 'bare' && workload.type !== 'static') byTraits.set(pod.traits, workload);
    return workload;
  };
  for (const pod of evidence.pods) addPod(of(pod), pod, moment);
  for (const pod of evidence.endedPods) of(pod).ended.push(pod);
  for (const spec of evidence.workloads) {
    const isCronJob = isBuiltIn(spec.subject, 'CronJob');
    if (isCronJob || spec.desiredPods)
      add(withoutPods(spec.subject, isCronJob ? 'job' : typeOf(spec.subject), moment, spec));
  }
  return live;
}

/** One workload or Pod alone, for a rule that has predicted its failure. */
export function liveWorkloadAt(subject: Subject, moment: Moment): LiveWorkload {
  const spec = moment.workloads.at(subject);
  const workload = withoutPods(subject, spec ? typeOf(subject) : 'bare', moment, spec);
  const pods = spec
    ? moment.workloads.podsControlledBy(spec).flatMap((group) => [...group.pods.values()])
    : [moment.workloads.groupOf(subject)?.pods.get(subject.name) ?? []].flat();
  if (spec ?? isBuiltIn(subject, 'Pod')) for (const pod of pods) addPod(workload, pod, moment);
  return workload;
}

export function withoutPods(
  subject: Subject,
  type: LiveWorkload['type'],
  { policy }: Moment,
  spec?: Workload,
): LiveWorkload {
  return { key: keyOfObject(subject), subject, spec, type, pods: [], ended: [], settleTime: policy.settleTime };
}

function workloadOf({ name, node = '', traits }: Pod | EndedPod, moment: Moment): LiveWorkload {
  const { workloads } = moment;
  if (traits.isBare) return withoutPods({ ...traits.subject, name }, 'bare', moment);
  if (isBuiltIn(traits.controller, 'Node')) {
    const shared = name.endsWith(`-${node}`) ? name.slice(0, -node.length - 1) : name;
    return withoutPods({ ...traits.subject, name: shared }, 'static', moment);
  }
  const spec = workloads.ofPods(traits);
  const { subject } = spec ?? workloadOfPods(traits, name);
  // Whatever controls a ReplicaSet replaces it with each new template, so that is what has a history.
  const lasting = (isBuiltIn(subject, 'ReplicaSet') && workloads.parentOf(subject)) || subject;
  return withoutPods(lasting, traits.runsOnce ? 'job' : typeOf(subject), moment, spec);
}

/** OpenKruise's DaemonSet has the same name, and its Pods stay on their nodes too. */
function typeOf({ kind }: Subject): LiveWorkload['type'] {
  return isBuiltIn({ kind }, 'DaemonSet') ? 'daemon' : 'movable';
}

function addPod(workload: LiveWorkload, pod: Pod, { workloads, policy, now }: Moment): void {
  const { startTime = 0, needs } = pod.traits;
  // A StatefulSet replaces a Pod only once it has stopped.
  const stopTime = pod.isTerminating ? (needs?.graceSeconds ?? 0) * SECOND : 0;
  const own = policy.settleTime + startTime + stopTime + (workload.spec?.minReadyTime ?? 0);
  workload.settleTime = Math.max(workload.settleTime, Math.min(own, HOUR));
  if (pod.isTerminating) return;
  const node = workloads.nodeOf(pod);
  // Containers that stop while their node restarts have not crashed.
  const crashedAt = pod.crash?.at ?? -Infinity;
  const hasCrashed = now - crashedAt < workload.settleTime && crashedAt > (node?.readiness?.since ?? 0);
  const hasFailed = hasCrashed || pod.unready?.stage === 'Failed' || pod.traits.trouble !== undefined;
  const isOverdue = now - unreadySince(pod, node) >= workload.settleTime;
  const ifUnready = (hasFailed || isOverdue) && !node?.isPreempted ? 'failing' : 'starting';
  workload.pods.push({ pod, node, state: pod.unready ? ifUnready : hasCrashed ? 'restarted' : 'ready' });
}

/** A Pod gets its full time from when its node is Ready. */
export function unreadySince({ unready, startedAt }: Pod, node: NodeState | undefined): number {
  return Math.max(unready?.since ?? startedAt, node?.readiness?.since ?? 0);
}

export function isReady({ state }: PodState): boolean {
  return state === 'ready';
}

export const readyPodsOf = memoize(({ pods }: LiveWorkload) => pods.filter(isReady).length);

export function isSettled({ pod, state }: PodState, { spec }: LiveWorkload, { policy, now }: Moment): boolean {
  const steadyTime = Math.max(policy.settleTime * STEADY_SHARE, spec?.minReadyTime ?? 0);
  return state === 'ready' && now - (pod.readySince ?? pod.startedAt) >= steadyTime;
}

/** The top of its chain of controllers, which is what its team deploys. */
export function topControllerOf({ subject }: LiveWorkload, { workloads }: Moment): Subject {
  // Owner references can form a circle.
  const chain = [subject];
  for (let parent = workloads.parentOf(subject); parent && chain.length < 5; parent = workloads.parentOf(parent))
    chain.push(parent);
  return chain.at(-1) ?? subject;
}

export function templateOf({ revision, restartedAt, image }: Template): Template {
  return { revision, restartedAt, image };
}

/** A restart makes a new revision, but is no change. */
export function isSameTemplate(left: Template, right: Template): boolean {
  return left.image === right.image && (left.revision === right.revision || left.restartedAt !== right.restartedAt);
}
