import { describeObject, keyOfObject } from '../../api/finding.js';
import { DRAIN_LIMITS, KARPENTER } from '../../catalog/drains.js';
import { isBuiltIn } from '../../catalog/kinds.js';
import { groupBy } from '../../collections/group-by.js';
import { sum } from '../../collections/sum.js';
import { formatDuration, SECOND } from '../../text/duration.js';
import { listOf } from '../../text/prose.js';
import { clusterProvider } from '../platform/installer.js';
import { fixFor, kubectl } from '../remedies.js';
import type { Draft, RuleInput } from '../rule.js';
import { workloadOfPods } from '../workload-index.js';
import { evictionWebhooks } from './evictions.js';
import { karpenterHoldOn, karpenterPoolOf } from './karpenter.js';
import type { Movable } from './movable.js';

const WORKLOADS_NAMED = 8;

/** What keeps Pods on a node that is being drained, apart from budgets. */
export function* heldPods(input: RuleInput): Generator<Draft> {
  yield* webhooksOnEviction(input);
  yield* nodesThatForbidDisruption(input);
  yield* podsThatForbidEviction(input);
  for (const movable of input.movable) {
    if (movable.workload.providerManaged) continue;
    yield* podsThatComeBack(movable);
    yield* podsThatStopSlowly(movable, input);
  }
}

function* webhooksOnEviction(input: RuleInput): Generator<Draft> {
  const webhooks = evictionWebhooks(input);
  if (webhooks.length === 0) return;
  const byNamespace = [...groupBy(input.movable, ({ workload }) => workload.subject.namespace)];
  for (const one of webhooks) {
    const { subject, name } = one.webhook;
    const groups = byNamespace.filter(([namespace]) => one.covers(namespace)).map(([, all]) => all);
    const first = groups.slice(0, WORKLOADS_NAMED).flatMap((all) => all.slice(0, WORKLOADS_NAMED));
    const names = first.map(({ workload }) => describeObject(workload.subject));
    const covered = listOf(names, WORKLOADS_NAMED, sum(groups.map(({ length }) => length)));
    const effect = one.isDown
      ? 'fails closed on evictions and is down, so a node drain hangs'
      : 'can refuse an eviction, and the drain then waits until its provider gives up';
    yield {
      severity: 'Warning',
      subject,
      key: `evictions ${name}`,
      message: `The webhook ${name} ${effect}.${covered && ` It covers ${covered}.`}`,
      ...fixFor(
        subject,
        one.isDown
          ? 'Repair the webhook, or set failurePolicy: Ignore.'
          : 'Check that it is up, and that it lets its Pods go in time. Then waive this.',
      ),
    };
  }
}

function* nodesThatForbidDisruption({ evidence }: RuleInput): Generator<Draft> {
  for (const { subject } of evidence.nodeStates.filter((node) => node.forbidsDisruption && karpenterPoolOf(node))) {
    yield {
      severity: 'Warning',
      subject,
      key: 'forbids disruption',
      message: `Has ${KARPENTER.doNotDisrupt}: "true", so Karpenter leaves it on the old release.`,
      fix: 'Remove the annotation while nodes are upgraded, or plan to replace this node by hand.',
      commands: subject.location ? undefined : [kubectl('annotate', subject, `${KARPENTER.doNotDisrupt}-`)],
    };
  }
}

/** Only Karpenter reads such an annotation, and it does so on DaemonSet and static Pods too. A Job's Pods end by themselves. */
function* podsThatForbidEviction(input: RuleInput): Generator<Draft> {
  const annotated = input.evidence.podGroups
    .filter(({ evictionBan, controller }) => evictionBan && !isBuiltIn(controller, 'Job'))
    .flatMap((group) =>
      [...group.pods].map(([name, pod]) => {
        const own = group.isBare ? { ...group, controller: undefined } : group;
        const { subject } = input.workloads.controllerOf(own) ?? workloadOfPods(own, name);
        return { ...group, subject, pods: new Map([[name, pod]]) };
      }),
    );
  for (const groups of groupBy(annotated, ({ subject }) => keyOfObject(subject)).values()) {
    const [{ subject, evictionBan }] = groups;
    const hold = karpenterHoldOn(groups, input);
    if (!hold || !evictionBan) continue;
    yield {
      severity: 'Warning',
      subject,
      key: 'forbids eviction',
      message: `Forbids eviction with ${evictionBan.annotation}, so ${hold.outcome}.`,
      ...fixFor(subject, 'Remove the annotation while nodes are upgraded, or plan to move these pods by hand.'),
    };
  }
}

function* podsThatComeBack({ workload: { subject }, groups, needs }: Movable): Generator<Draft> {
  if (!needs.toleratesCordon || groups[0]?.isBare) return;
  yield {
    severity: 'Warning',
    subject,
    key: 'tolerates a cordon',
    message:
      'Tolerates the taint of a cordoned node, so an evicted Pod can be put straight back, and the node never empties.',
    ...fixFor(subject, 'Have it tolerate only the taints that it needs, by their keys.'),
  };
}

function* podsThatStopSlowly(
  { workload: { subject }, pods, needs }: Movable,
  { evidence, workloads }: RuleInput,
): Generator<Draft> {
  const grace = (needs.graceSeconds ?? 0) * SECOND;
  const provider = grace > 0 ? clusterProvider(evidence) : undefined;
  const drain = provider && DRAIN_LIMITS[provider];
  // Karpenter drains its own nodes, and waits for as long as it takes.
  if (!drain || grace <= drain.limit || pods.every((pod) => karpenterPoolOf(workloads.nodeOf(pod)))) return;
  yield {
    severity: 'Warning',
    subject,
    key: 'grace period',
    message: `May take ${formatDuration(grace)} to stop. After ${formatDuration(drain.limit)}, ${provider} ${drain.then}.`,
    ...fixFor(
      subject,
      'Lower terminationGracePeriodSeconds, or stop these Pods first. If they always stop sooner, waive this.',
    ),
  };
}
