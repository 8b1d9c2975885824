import { memoize } from '../../collections/memoize.js';
import type { NodeState } from '../../evidence/nodes.js';
import type { CreationError, EndedPod, Pod } from '../../evidence/pods.js';
import { count } from '../../text/prose.js';
import type { Moment } from './history.js';
import { isReady, unreadySince, type LiveWorkload, type PodState } from './workloads.js';

/** Fewer restarts than this may be a start-up that waited for a database, or a controller that lost its lease. */
const REPEATED_CRASHES = 3;

/** One way in which a workload fails, whatever the cause. */
export interface Trouble {
  /** `Refused` and `Missing` both mean that it lacks Pods, with and without a reason from the cluster. */
  readonly kind: 'Refused' | 'Missing' | 'Crashing' | 'Unready' | 'Failed';
  /** A clause such as "its Pods keep crashing", with the cluster's own reason. */
  readonly description: string;
  /** Missing where the cluster does not say. */
  readonly since?: number;
  readonly pod?: Pod | EndedPod;
  readonly node?: NodeState;
  /** A Pod that has restarted once or twice may yet be fine. */
  readonly isInconclusive?: boolean;
  /** Names a reason that is the node's own, and so may be shared by unrelated workloads. */
  readonly nodeFault?: string;
  /** It waits for its network or a volume's driver. */
  readonly isPluginFault?: boolean;
}

/** What the last audit knew of a workload's crashes. */
export interface Crashes {
  readonly workload: LiveWorkload;
  readonly seenAt: number;
  /** By name, since when its Pods had been crashing. */
  readonly crashingSince: ReadonlyMap<string, number>;
}

export function troublesOf(workload: LiveWorkload, moment: Moment, earlier?: Crashes): Trouble[] {
  const ofPods = workload.pods
    .filter(({ state }) => state === 'failing' || state === 'restarted')
    .map((one) => troubleOfPod(one, workload, moment, earlier));
  const other = workload.type === 'job' ? failedRun(workload, moment) : lackOfPods(workload, moment);
  return other ? [other, ...ofPods] : ofPods;
}

const crashCountsOf = memoize(({ pods }: LiveWorkload) => new Map(pods.map(({ pod }) => [pod.name, pod.crash?.count])));

function troubleOfPod(
  { pod, node }: PodState,
  { settleTime }: LiveWorkload,
  { workloads, now }: Moment,
  earlier: Crashes | undefined,
): Trouble {
  const { unready, crash, traits } = pod;
  const isBackingOff = traits.trouble === 'CrashLoopBackOff';
  if (isBackingOff || (crash && now - crash.at < settleTime)) {
    // The cluster dates only the latest crash. The others may go back to the last audit, or to the Pod's start.
    const latest = crash?.at ?? unreadySince(pod, node);
    const countBefore = (earlier && crashCountsOf(earlier.workload).get(pod.name)) ?? 0;
    const since =
      earlier?.crashingSince.get(pod.name) ??
      (crash && crash.count <= countBefore + 1 ? latest : Math.max(pod.startedAt, earlier?.seenAt ?? 0));
    const isRepeated = crash !== undefined && crash.count >= REPEATED_CRASHES && crash.at - since >= settleTime;
    const reason = (isBackingOff ? unready?.reason : crash?.reason) ?? 'CrashLoopBackOff';
    const description = `its Pods keep crashing: ${reason}`;
    return { kind: 'Crashing', description, since, pod, node, isInconclusive: !isBackingOff && !isRepeated };
  }
  const event = unready?.stage === 'Creating' ? workloads.eventOn({ ...traits.subject, name: pod.name }) : undefined;
  const reason = event ? `${event.reason}, ${event.message}` : (unready?.reason ?? traits.trouble);
  const what = node?.notReady
    ? 'are down with their node'
    : !node
      ? 'stay Pending'
      : traits.pending
        ? 'do not start'
        : 'stay unready';
  return {
    kind: 'Unready',
    description: `its Pods ${what}${reason === undefined ? '' : `: ${reason}`}`,
    since: unreadySince(pod, node),
    pod,
    node,
    nodeFault: event?.isNodeFault ? event.reason : undefined,
    isPluginFault: event?.isPluginFault,
  };
}

function lackOfPods(workload: LiveWorkload, { workloads }: Moment): Trouble | undefined {
  const { spec, pods, ended } = workload;
  if (spec?.refusal) return refused(spec.refusal);
  const desired = spec?.desiredPods;
  const last = ended.filter(({ outcome }) => outcome === 'Refused').sort(latestFirst)[0];
  // Refused Pods stay for long after the repair, so they count only while no Pod has come up in their place.
  const isReplaced = (refusal: EndedPod): boolean =>
    desired === undefined
      ? pods.some((one) => isReady(one) && one.pod.startedAt >= refusal.startedAt)
      : pods.filter(isReady).length >= desired ||
        pods.some((one) => one.pod.startedAt > refusal.startedAt + workload.settleTime);
  if (last && !isReplaced(last)) {
    const description = `the kubelet refuses its Pods: ${last.reason ?? ''}`;
    return { kind: 'Refused', description, pod: last, node: workloads.nodeOf(last), nodeFault: 'Refused' };
  }
  // A StatefulSet creates its next Pod only when the others are ready.
  return workload.type === 'daemon' || pods.every(isReady)
    ? missingPods((desired ?? 0) - pods.length, workloads.eventOn(workload.subject))
    : undefined;
}

export function missingPods(missing: number, failure: CreationError | undefined): Trouble | undefined {
  if (missing <= 0) return undefined;
  return failure
    ? refused({ message: failure.message })
    : { kind: 'Missing', description: `it lacks ${count(missing, 'Pod')}` };
}

function refused({ message, since }: CreationError): Trouble {
  return { kind: 'Refused', description: `its Pods are refused: ${message}`, since };
}

/** Its earliest run that has failed since the last one that succeeded. */
function failedRun(workload: LiveWorkload, { workloads }: Moment): Trouble | undefined {
  const succeededAt = lastSuccessOf(workload) ?? 0;
  const pod = workload.ended
    .filter(({ startedAt }) => startedAt > succeededAt)
    .sort(latestFirst)
    .at(-1);
  if (!pod) return undefined;
  const description = `its runs fail${pod.reason === undefined ? '' : `: ${pod.reason}`}`;
  const nodeFault = pod.outcome === 'Refused' ? pod.outcome : undefined;
  return { kind: 'Failed', description, since: pod.startedAt, pod, node: workloads.nodeOf(pod), nodeFault };
}

export const lastSuccessOf = memoize(({ spec, ended }: LiveWorkload): number | undefined => {
  const times = ended.flatMap(({ outcome, startedAt }) => (outcome === 'Succeeded' ? startedAt : []));
  return times.reduce((latest, time) => Math.max(latest, time), spec?.succeededAt ?? 0) || undefined;
});

export function latestFirst(left: { startedAt: number }, right: { startedAt: number }): number {
  return right.startedAt - left.startedAt;
}
