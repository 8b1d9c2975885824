import type { Remedy } from '../../api/fix.js';
import { KARPENTER } from '../../catalog/drains.js';
import { isBuiltIn } from '../../catalog/kinds.js';
import type { DisruptionBudget } from '../../evidence/objects.js';
import type { Pod, PodGroup } from '../../evidence/pods.js';
import { count, listOf } from '../../text/prose.js';
import { UNTRIED } from '../label-index.js';
import { fixFor, kubectl } from '../remedies.js';
import type { Draft, Rule, RuleInput } from '../rule.js';
import { countPods, SELECTORS_PER_POD } from '../workload-index.js';
import { declaredPods, type DeclaredPods } from './declared-pods.js';
import { drainStalls } from './drain-stalls.js';
import { areAllUnready, BUDGETS_NAMED, budgetsByPods, budgetsBySelection } from './evictions.js';
import { heldPods } from './held-pods.js';
import { isEvictedOnlyByKarpenter, karpenterHoldOn, outcomeOfHold } from './karpenter.js';
import { isEvictedByDrain } from './movable.js';
import { adjustForOperatorManagedBudget, unjudgedBudgets } from './operator-budgets.js';

const ANY_NUMBER_OF_PODS = 1e6;

export const drainBlocked: Rule = {
  name: 'drain-blocked',
  finds: [
    'What stops a node drain, or keeps nodes from being replaced:',
    '- A PodDisruptionBudget that allows no eviction, overlaps another, or has a stale status.',
    '- A webhook on pods/eviction, or one that fails closed on evictions and is down.',
    '- A node of Karpenter, or a Pod on one, that is annotated against disruption.',
    '- Pods that tolerate a cordon, or take longer to stop than the provider waits.',
    '- A workload that selects a label which no node has.',
    '- A node that is not Ready, or a Karpenter NodePool that allows no drift.',
  ].join('\n'),
  why:
    'Upgrading a node starts with evicting its pods. A budget that leaves no room hangs the drain, and the server ' +
    'refuses to evict a pod that two budgets select. Static and pending pods are not held back, and those of a DaemonSet only under Karpenter.',
  severity: [
    'Blocker for a budget that can never allow an eviction, and for a kubeadm control plane node that is not Ready. Warning for all the rest. In files, replicas are counted from the workloads in the same input.',
    '- Nothing for the budget of a CloudNativePG or Zalando primary that has a ready replica, or of Strimzi with its Drain Cleaner: the operator moves those Pods itself. Under Karpenter it gets no cue to, which is a Warning.',
    "- Longhorn's and KubeVirt's own budgets go under notChecked, and Rook's is a Warning.",
  ].join('\n'),
  fix: 'Relax the budget, or run more replicas than a fixed minAvailable requires. Give each pod one budget at most.',
  isAboutDrains: true,

  *check(input) {
    const { workloads } = input;
    const budgetsOf = budgetsByPods(input);
    const declaredFor = declaredPods(input);
    for (const [pods, budgets] of budgetsBySelection(input)) {
      const evicted = pods.filter(isEvictedByDrain);
      if (pods.length > 0 && evicted.length === 0) {
        yield* daemonsHeld(budgets, pods, budgetsOf, input);
        continue;
      }
      const hold = karpenterHoldOn(evicted, input);
      const sharing = [...new Set(evicted.flatMap((group) => budgetsOf.get(group) ?? []))].slice(0, BUDGETS_NAMED);
      for (const budget of budgets) {
        const rivals = sharing.filter((other) => other !== budget);
        const tooTight =
          rivals.length > 0
            ? undefined
            : (lackOfRoom(budget, pods, outcomeOfHold(hold), input) ??
              (pods.length === 0 ? tooFewReplicas(budget, declaredFor(budget)) : undefined));
        const draft =
          rivals.length > 0
            ? overlap(budget, rivals)
            : tooTight && adjustForOperatorManagedBudget(tooTight, budget, hold, input);
        if (!draft) continue;
        const owner = budget.controller && { ...budget.controller, namespace: budget.subject.namespace };
        yield { ...draft, owner, workload: evicted[0] && workloads.ofPods(evicted[0])?.subject };
      }
    }
    yield* drainStalls(input);
    yield* heldPods(input);
  },

  *gaps(input) {
    const unjudged = budgetsBySelection(input).get(UNTRIED) ?? [];
    for (const namespace of new Set(unjudged.map(({ subject }) => subject.namespace))) {
      yield {
        source: 'objects',
        key: 'match budgets to Pods',
        object: { kind: 'Namespace', namespace, name: namespace ?? '' },
        message: `Not all of its budgets were judged, as more than the limit of ${SELECTORS_PER_POD} selectors may fit each Pod.`,
        fix: 'Delete the budgets that are not needed, or give each a label that only its own Pods have.',
      };
    }
  },

  notChecked: unjudgedBudgets,
};

function* daemonsHeld(
  budgets: readonly DisruptionBudget[],
  pods: readonly PodGroup[],
  budgetsOf: ReadonlyMap<PodGroup, readonly DisruptionBudget[]>,
  input: RuleInput,
): Generator<Draft> {
  const daemons = pods.filter((group) => isEvictedOnlyByKarpenter(group, input));
  const hold = karpenterHoldOn(daemons, input);
  const overlaps = daemons.some((group) => (budgetsOf.get(group)?.length ?? 0) > 1);
  for (const budget of budgets) {
    if (!hold || !(overlaps || lackOfRoom(budget, pods, hold.outcome, input))) continue;
    yield {
      severity: 'Warning',
      subject: budget.subject,
      cause: 'budget of a DaemonSet',
      message: `Allows no eviction of a DaemonSet's Pods, so ${hold.outcome}.`,
      ...fixFor(budget.subject, `Delete the budget, or have the DaemonSet tolerate the taint ${KARPENTER.taint}.`),
    };
  }
}

function overlap({ subject }: DisruptionBudget, rivals: readonly DisruptionBudget[]): Draft {
  const names = listOf(rivals.map((rival) => rival.subject.name));
  return {
    severity: 'Blocker',
    subject,
    cause: 'overlapping budgets',
    message: 'Selects pods that another budget selects too, and the server refuses to evict such a pod.',
    ...fixFor(subject, `Narrow the selectors, or delete either this budget or ${names}.`),
  };
}

function lackOfRoom(
  budget: DisruptionBudget,
  pods: readonly PodGroup[],
  outcome: string,
  input: RuleInput,
): Draft | undefined {
  const { subject, status, minAvailable } = budget;
  const expected = status?.expectedPods || countPods(pods);
  // A file has no pods to count, so only a budget that leaves no room at any size is judged.
  if (expected === 0 && !subject.location) return undefined;
  const never = (when: string): Draft => ({
    severity: 'Blocker',
    subject,
    cause: 'tight budget',
    message: `With ${limitOf(budget)} it allows no eviction ${when}, so ${outcome}.`,
    ...relax(budget, pods),
  });
  if (allowedWhenHealthy(budget, expected || ANY_NUMBER_OF_PODS) <= 0) return never('even when every pod is healthy');
  if (typeof minAvailable !== 'number' && status?.expectedPods === 0 && !pods.every(hasReplicaCount)) {
    return never('of pods whose controller has no replica count');
  }
  if (budget.isStale && !subject.location) {
    return {
      severity: 'Warning',
      subject,
      cause: 'stale budget',
      message:
        'Its status is out of date or could not be worked out, and until it is, the server refuses every eviction.',
      fix: 'Check that the controller manager runs, and what the condition DisruptionAllowed says.',
      commands: [kubectl('describe', subject)],
    };
  }
  if (status?.disruptionsAllowed !== 0 || isAwaitingReplacement(pods, status.expectedPods, input)) return undefined;
  if (budget.unhealthyPodEvictionPolicy === 'AlwaysAllow' && pods.length > 0 && areAllUnready(pods)) return undefined;
  return {
    severity: 'Warning',
    subject,
    cause: 'unhealthy Pods',
    message: 'Allows no eviction at the moment, so a node drain would wait.',
    fix: 'Bring its pods back to health. The budget says what it lacks.',
    commands: [kubectl('describe', subject)],
  };
}

/** A budget that holds the next eviction back while a Pod is being replaced is doing its job. */
function isAwaitingReplacement(
  groups: readonly PodGroup[],
  expected: number,
  { following, policy, now }: RuleInput,
): boolean {
  const pods = groups.flatMap((group) => [...group.pods.values()]);
  const isDraining = following?.phase === 'Observed' && following.scene.moves.size > 0;
  // The budget's status may also lag behind a Pod that has just become ready.
  const isStarting = ({ startedAt, traits }: Pod): boolean =>
    traits.trouble === undefined && now - startedAt < policy.settleTime + (traits.startTime ?? 0);
  return pods.some((pod) => pod.isTerminating || isStarting(pod)) || (isDraining && pods.length < expected);
}

function tooFewReplicas(budget: DisruptionBudget, declared: DeclaredPods | undefined): Draft | undefined {
  if (!declared || !(allowedWhenHealthy(budget, declared.min) <= 0)) return undefined;
  const { min, max, patched, workloads } = declared;
  const canGrow = !(allowedWhenHealthy(budget, Math.min(max, ANY_NUMBER_OF_PODS)) <= 0);
  const unless = canGrow ? ' until it is scaled up' : patched ? ', unless an overlay changes that' : '';
  const names = listOf(workloads.map(({ kind, name }) => `${kind} ${name}`));
  return {
    severity: unless === '' ? 'Blocker' : 'Warning',
    subject: budget.subject,
    cause: 'tight budget',
    message: `With ${limitOf(budget)} it allows no eviction from the ${count(min, 'replica')} of ${names}, so a node drain hangs${unless}.`,
    fix: 'Run more replicas than it requires or, if one pod may be down for a while, set maxUnavailable: 1.',
  };
}

function limitOf({ minAvailable, maxUnavailable }: DisruptionBudget): string {
  if (minAvailable !== undefined) return `minAvailable: ${minAvailable}`;
  return maxUnavailable === undefined ? 'neither minAvailable nor maxUnavailable' : `maxUnavailable: ${maxUnavailable}`;
}

function relax(budget: DisruptionBudget, pods: readonly PodGroup[]): Remedy {
  const { subject, controller } = budget;
  if (controller) {
    return {
      fix:
        `${controller.kind} ${controller.name} maintains this budget, so change it there. If its operator moves the pods ` +
        'by itself when their node is cordoned, as some databases do, waive this.',
    };
  }
  // Only a whole number in minAvailable works without a replica count to reckon from.
  const spec = pods.every(hasReplicaCount)
    ? { minAvailable: null, maxUnavailable: 1 }
    : { minAvailable: countPods(pods) - 1, maxUnavailable: null };
  const moreWouldHelp =
    allowedWhenHealthy(budget, ANY_NUMBER_OF_PODS) > 0 &&
    (typeof budget.minAvailable === 'number' || pods.every(hasReplicaCount));
  return fixFor(
    subject,
    moreWouldHelp
      ? 'Run more replicas than it requires or, if one pod may be down for a while, allow that.'
      : 'Allow one pod to be down: as it stands, no number of replicas makes room.',
    kubectl('patch', subject, '--type=merge', '-p', JSON.stringify({ spec })),
  );
}

function hasReplicaCount({ controller }: PodGroup): boolean {
  return isBuiltIn(controller, 'ReplicaSet', 'StatefulSet', 'ReplicationController');
}

/** The disruption controller rounds percentages up, and allows nothing if it is given no number. */
function allowedWhenHealthy({ minAvailable, maxUnavailable, selector }: DisruptionBudget, pods: number): number {
  const scaled = (amount: number | string): number =>
    String(amount).endsWith('%') ? Math.ceil((Number.parseInt(String(amount)) * pods) / 100) : Number(amount);
  if (maxUnavailable !== undefined) return scaled(maxUnavailable);
  if (minAvailable !== undefined) return pods - scaled(minAvailable);
  // With no selector either, it is a patch, or selects nothing.
  return selector ? 0 : pods;
}
