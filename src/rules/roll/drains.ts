import type { Drain } from '../../api/memory.js';
import type { NodeState } from '../../evidence/nodes.js';
import type { Pod, PodGroup } from '../../evidence/pods.js';
import type { Subject } from '../../evidence/subject.js';
import { formatTime } from '../../text/duration.js';
import { budgetsByPods, evictionWebhooksIn } from '../nodes/evictions.js';
import { isEvictedByDrain } from '../nodes/movable.js';
import { isWithin, type Moment } from './history.js';

/** What refuses to let some Pods be evicted. */
export interface Hold {
  readonly by: readonly Subject[];
  /** Follows their names. */
  readonly because: string;
  readonly advice: string;
  /** A webhook that is up, and may or may not refuse. */
  readonly isUncertain?: boolean;
}

export interface HeldPod {
  readonly pod: Pod;
  readonly group: PodGroup;
  readonly hold: Hold;
}

/** A node that is cordoned, or just was. It has `held` Pods only if none that is left on it may be evicted. */
export interface DrainState {
  readonly node: NodeState;
  readonly drain: Drain;
  readonly held: readonly HeldPod[];
}

/** `last` is missing at the first sight of the cluster. `losing` names the nodes that a Pod has just left. */
export function nextDrains(
  last: readonly Drain[] | undefined,
  losing: ReadonlySet<string>,
  moment: Moment,
): DrainState[] {
  const { evidence, now } = moment;
  const cordoned = evidence.nodeStates.filter(({ isCordoned, isPreempted }) => isCordoned && !isPreempted);
  const ended = justUncordoned(last ?? [], moment);
  if (cordoned.length === 0) return ended;
  const known = new Map(last?.filter(({ uncordonedAt }) => !uncordonedAt).map((drain) => [drain.node, drain]));
  const [podsOn, holdOf] = [podsToEvict(cordoned, moment), holdsIn(moment)];
  const underWay = cordoned.map((node) => {
    const { name } = node.subject;
    const earlier = known.get(name);
    const since = earlier?.since ?? ((last && !earlier) || losing.has(name) ? formatTime(now) : undefined);
    const left = (podsOn.get(name) ?? []).map((one) => ({ ...one, hold: holdOf(one.group) }));
    // A drain evicts all that it can at once. Karpenter alone keeps the critical Pods back until the rest have gone.
    // A Pod that came after the cordon, or could have, says nothing of whether the drain has begun.
    const isAwaitingTurn = left.some(
      ({ pod, group, hold }) =>
        !hold &&
        !group.isCritical &&
        !group.needs?.toleratesCordon &&
        !(since !== undefined && pod.startedAt > Date.parse(since)),
    );
    const held = left.flatMap(({ hold, ...rest }) => (hold ? { ...rest, hold } : []));
    // A webhook often sees every eviction and guards one application, as Strimzi's does.
    const guarded = new Set(held.filter(({ hold }) => hold.isUncertain).map(({ group }) => group.subject.namespace));
    const isHeld = held.length > 0 && !isAwaitingTurn && guarded.size <= 1;
    const heldSince = isHeld ? ((losing.has(name) ? undefined : earlier?.heldSince) ?? formatTime(now)) : undefined;
    return { node, drain: { node: name, since, heldSince }, held: isHeld ? held : [] };
  });
  return [...underWay, ...ended];
}

/** A node stays Ready for most of a minute after its kubelet has died, so a script may uncordon one that is down. */
function justUncordoned(last: readonly Drain[], { workloads, policy, now }: Moment): DrainState[] {
  return last.flatMap(({ node: name, since, uncordonedAt = formatTime(now) }) => {
    const node = workloads.nodeOf({ node: name });
    return node && !node.isCordoned && since !== undefined && isWithin(uncordonedAt, policy.settleTime, now)
      ? { node, drain: { node: name, since, uncordonedAt }, held: [] }
      : [];
  });
}

/** By node. A Job's Pods end by themselves. */
export function podsToEvict(
  nodes: readonly NodeState[],
  { evidence }: Moment,
): Map<string | undefined, { pod: Pod; group: PodGroup }[]> {
  const byNode = new Map<string | undefined, { pod: Pod; group: PodGroup }[]>(
    nodes.map(({ subject }) => [subject.name, []]),
  );
  for (const group of evidence.podGroups.filter((one) => isEvictedByDrain(one) && !one.runsOnce))
    for (const pod of group.pods.values()) if (!pod.isTerminating) byNode.get(pod.node)?.push({ pod, group });
  return byNode;
}

export function holdsIn(moment: Moment): (group: PodGroup) => Hold | undefined {
  const budgetsOf = budgetsByPods(moment);
  return (group) => {
    const budgets = budgetsOf.get(group) ?? [];
    const by = budgets.map(({ subject }) => subject);
    if (budgets.length > 1)
      return { by, because: 'select the same Pods', advice: 'Narrow their selectors, or delete all but one.' };
    // The server also refuses while the controller has not worked a budget out.
    if (budgets.some(({ status }) => !status?.disruptionsAllowed)) {
      return {
        by,
        because: 'allows no eviction',
        advice: "Bring the workload's other Pods back to health, add a replica, or relax the budget.",
      };
    }
    const covering = evictionWebhooksIn(group.subject.namespace, moment);
    const { webhook, isDown } = covering.find((one) => one.isDown) ?? covering[0] ?? {};
    // The critical Pods that Karpenter keeps back are no sign that a working webhook has refused them.
    if (!webhook || (!isDown && group.isCritical)) return undefined;
    return {
      by: [webhook.subject],
      because: `intercepts evictions with the webhook ${webhook.name}`,
      advice: "Repair the webhook if it is down. If it is up, its log or the drain's output says why it refuses.",
      isUncertain: !isDown,
    };
  };
}
