import { OPERATOR_BUDGETS, type OperatorBudget } from '../../catalog/drains.js';
import { groupBy } from '../../collections/group-by.js';
import type { DisruptionBudget } from '../../evidence/objects.js';
import { count } from '../../text/prose.js';
import type { Draft, RuleInput, Unchecked } from '../rule.js';
import { evictionWebhooksIn } from './evictions.js';
import { outcomeOfHold, type KarpenterHold } from './karpenter.js';

/** Corrects the finding on a budget with no room, if its operator keeps it so on purpose. Undefined if all is well. */
export function adjustForOperatorManagedBudget(
  draft: Draft,
  budget: DisruptionBudget,
  hold: KarpenterHold | undefined,
  input: RuleInput,
): Draft | undefined {
  const { operator = '', liftedBy } = rowOf(budget) ?? {};
  if (!liftedBy || !input.evidence.cluster) return draft;
  const instead = (severity: Draft['severity'], message: string, fix: string): Draft => ({
    severity,
    subject: budget.subject,
    message,
    fix,
  });
  const onceLifted = hold?.isEndless
    ? instead(
        'Warning',
        `Allows no eviction until ${operator} sees a drain. Karpenter starts none on such a node, and leaves it on the old release.`,
        'Drain those nodes by hand. For later ones, set terminationGracePeriod in their NodePool.',
      )
    : undefined;
  if ('unless' in liftedBy) return onceLifted;
  if ('recoveryOf' in liftedBy) {
    return instead(
      'Warning',
      `Allows no eviction. ${operator} does that during a drain, or while ${liftedBy.recoveryOf}.`,
      'Wait until the storage cluster is healthy.',
    );
  }
  if ('evictionWebhook' in liftedBy) {
    const isLifted = evictionWebhooksIn(budget.subject.namespace, input).some(({ webhook }) =>
      [webhook.name, webhook.subject.name].some((name) => name.includes(liftedBy.evictionWebhook)),
    );
    return isLifted ? onceLifted : draft;
  }
  const { [liftedBy.failoverFrom]: primary, ...matchLabels } = budget.selector?.matchLabels ?? {};
  const replicas = input.workloads
    .podGroupsSelectedBy(budget.subject.namespace, { matchLabels, matchExpressions: [] })
    .filter(({ labels }) => labels[liftedBy.failoverFrom] !== primary)
    .flatMap(({ pods }) => [...pods.values()]);
  if (replicas.some(({ unready }) => !unready)) return onceLifted;
  const holds = `Holds the primary of a database until ${operator} has failed over`;
  return replicas.length > 0
    ? instead('Warning', `${holds}, and no replica is ready.`, 'Bring a replica back to health.')
    : instead(
        draft.severity,
        `${holds}, and there is no replica, so ${outcomeOfHold(hold)}.`,
        'Run a second instance, or have the operator make no budget if the database may be down for a while.',
      );
}

export function* unjudgedBudgets({ evidence: { budgets, cluster } }: RuleInput): Generator<Unchecked> {
  for (const [row, { length }] of groupBy(cluster ? budgets : [], rowOf)) {
    if (!row || !('unless' in row.liftedBy)) continue;
    yield {
      area: `budgets of ${row.operator}`,
      reason: `${row.operator} lifts its ${count(length, 'budget')} for a drain, unless ${row.liftedBy.unless}. That is not read.`,
      fix: `Check it in ${row.operator} before the nodes are drained.`,
    };
  }
}

function rowOf({ selector, controller }: DisruptionBudget): OperatorBudget | undefined {
  const labels = selector?.matchLabels ?? {};
  return OPERATOR_BUDGETS.find((row) =>
    row.selector
      ? Object.entries(row.selector).every(([key, value]) => key in labels && [labels[key], '*'].includes(value))
      : row.controller === controller?.kind,
  );
}
