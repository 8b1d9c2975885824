import { describeObject } from '../../api/finding.js';
import { KARPENTER } from '../../catalog/drains.js';
import { groupBy } from '../../collections/group-by.js';
import { memoize } from '../../collections/memoize.js';
import type { NodeState } from '../../evidence/nodes.js';
import type { Pod, PodGroup } from '../../evidence/pods.js';
import type { Subject } from '../../evidence/subject.js';
import { listOf } from '../../text/prose.js';
import { karpenterHoldOn, karpenterPoolOf } from '../nodes/karpenter.js';
import { kubectl } from '../remedies.js';
import type { Draft, Rule } from '../rule.js';
import { keyOfBuild } from './builds.js';
import { holdsIn, podsToEvict, type HeldPod, type Hold } from './drains.js';
import type { Observed } from './follow.js';
import { hasLasted } from './history.js';
import { isDrainOfRoll } from './scene.js';
import { topControllerOf, type LiveWorkload } from './workloads.js';

/** The Pods of one workload that keep one node from emptying. */
interface Stall {
  readonly node: NodeState;
  readonly subject: Subject;
  readonly pods: readonly HeldPod[];
  readonly since: string;
  readonly isOfRoll: boolean;
  /** Until then, a budget that waits for a replacement is doing its job. */
  readonly isDue: boolean;
}

export const upgradeStalled: Rule = {
  name: 'upgrade-stalled',
  finds:
    'The Pods that keep a cordoned node from emptying, and the budget or webhook that holds them. Under Karpenter, why ' +
    'it leaves an old node behind.',
  why:
    'A drain waits for as long as an eviction is refused. EKS gives up after 15 minutes and AKS after 30, and GKE ' +
    'overrides the budget after an hour. Only the operator can tell, as it takes watching the nodes.',
  severity: [
    'Blocker, broken now, once neither the node nor the held workload has lost a Pod for settleTime.',
    '- Warning for a drain before any roll, which still holds `gate --roll`, and for a node that Karpenter passes over, which does not.',
    '- Not for a node that still has Pods which nothing holds: it is waiting for its turn, or was only cordoned.',
    '- A webhook that is up is taken to hold Pods only when those that nothing else holds are all of one namespace.',
    '- Not for a node that was cordoned before the roll, until no other old node is left.',
  ].join('\n'),
  fix: "Bring the workload's other Pods back to health, add a replica, or relax the budget. Repair a webhook that is down.",
  isDueAtOnce: true,

  *check({ following }) {
    if (following?.phase !== 'Observed') return;
    for (const { node, subject, pods, since, isOfRoll } of stallsIn(following).filter(({ isDue }) => isDue)) {
      const names = listOf(pods.map(({ pod }) => pod.name).sort(), 3);
      const { name } = node.subject;
      const draft = heldBy(pods[0]?.hold, `The node ${name} cannot empty: ${names} cannot be evicted`);
      yield {
        ...draft,
        subject,
        key: name,
        cause: 'held Pods',
        node: name,
        brokenNow: isOfRoll || undefined,
        brokenSince: since,
        failsRoll: true,
      };
    }
    yield* leftBehindByKarpenter(following);
  },

  *waits({ following }) {
    if (following?.phase !== 'Observed') return;
    for (const { node, subject, since, isDue } of stallsIn(following)) {
      const { name } = node.subject;
      if (!isDue)
        yield {
          subject,
          key: name,
          since: Date.parse(following.scene.drains.get(name)?.since ?? since),
          state: `its Pods may not be evicted from ${name} yet`,
        };
    }
  },
};

function heldBy(hold: Hold | undefined, what: string): Draft {
  const { by = [], because = '', advice = '' } = hold ?? {};
  return {
    severity: 'Warning',
    message: `${what}, as ${listOf(by.map(describeObject))} ${because}.`,
    fix: advice,
    fixBefore: 'none',
    commands: by.map((holder) => kubectl('describe', holder)),
  };
}

function workloadsByPod({ workloads }: Observed): Map<Pod, LiveWorkload> {
  const byPod = new Map<Pod, LiveWorkload>();
  for (const workload of workloads.values()) for (const { pod } of workload.pods) byPod.set(pod, workload);
  return byPod;
}

function stallsIn(following: Observed): Stall[] {
  const { scene, drains } = following;
  const stuck = drains.filter(({ held }) => held.length > 0);
  if (stuck.length === 0) return [];
  const workloadOf = workloadsByPod(following);
  const isOld = ({ build }: NodeState): boolean => scene.roles.get(keyOfBuild(build)) === 'old';
  const isOfRoll = ({ build, subject }: NodeState): boolean =>
    isDrainOfRoll(keyOfBuild(build), scene.drains.get(subject.name)?.since, scene);
  const hasOthersToDo =
    !scene.progress.roll?.nodes.done ||
    scene.evidence.nodeStates.some((node) => isOld(node) && (!node.isCordoned || isOfRoll(node)));
  return stuck.flatMap(({ node, drain, held }) => {
    const isLast = scene.isRolling && isOld(node) && !hasOthersToDo;
    const { heldSince } = drain;
    if (heldSince === undefined || (drain.since === undefined && !isLast)) return [];
    return [...groupBy(held, ({ pod }) => workloadOf.get(pod))].flatMap(([workload, pods]) => {
      if (!workload) return [];
      const movedAt = scene.moves.get(workload.key)?.latest ?? heldSince;
      const isDue = [heldSince, movedAt].every((time) => hasLasted(time, workload.settleTime, scene.now));
      return {
        node,
        subject: topControllerOf(workload, scene),
        pods,
        since: heldSince,
        isOfRoll: isLast || isOfRoll(node),
        isDue,
      };
    });
  });
}

/** Karpenter neither cordons nor taints a node that it may not empty, so nothing on the node says why it stays. */
function* leftBehindByKarpenter(following: Observed): Generator<Draft> {
  const { scene } = following;
  if (!scene.isRolling || !hasLasted(scene.progress.roll?.startedAt, scene.policy.settleTime, scene.now)) return;
  const nodes = scene.evidence.nodeStates.filter(
    (node) => karpenterPoolOf(node) && !node.isCordoned && scene.roles.get(keyOfBuild(node.build)) === 'old',
  );
  if (nodes.length === 0) return;
  const [podsOn, holdOf, workloadOf] = [podsToEvict(nodes, scene), holdsIn(scene), workloadsByPod(following)];
  const isHeldForEver = memoize((group: PodGroup) => karpenterHoldOn([group], scene)?.isEndless);
  const isStarting = memoize(({ pods }: LiveWorkload) => pods.some(({ state }) => state === 'starting'));
  const found = new Map<string, Draft>();
  for (const node of nodes) {
    const { name } = node.subject;
    const what = `Karpenter leaves the node ${name} on the old build`;
    const annotated = (subject: Subject, annotation: string): Draft => ({
      severity: 'Warning',
      message: `${what}, as this has ${annotation}.`,
      fix: 'Remove the annotation while nodes are replaced, or replace this one by hand.',
      subject,
    });
    if (node.forbidsDisruption)
      found.set(name, { ...annotated(node.subject, `${KARPENTER.doNotDisrupt}: "true"`), node: name });
    for (const { pod, group } of podsOn.get(name) ?? []) {
      const [workload, hold] = [workloadOf.get(pod), holdOf(group)];
      if (!workload || found.has(workload.key) || !isHeldForEver(group)) continue;
      const subject = topControllerOf(workload, scene);
      const isAtRest = !scene.moves.has(workload.key) && !isStarting(workload);
      if (group.evictionBan)
        found.set(workload.key, { ...annotated(subject, group.evictionBan.annotation), node: name });
      else if (hold && !hold.isUncertain && isAtRest)
        found.set(workload.key, { ...heldBy(hold, what), subject, node: name });
    }
  }
  for (const draft of found.values()) yield { ...draft, key: 'left behind' };
}
