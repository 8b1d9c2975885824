import { memoize, memoizeBy } from '../../collections/memoize.js';
import type { DisruptionBudget, Webhook } from '../../evidence/objects.js';
import { groupBy } from '../../collections/group-by.js';
import type { PodGroup } from '../../evidence/pods.js';
import { backendsOf, intercepts, NEW_POD, rulesOf, selectorIn, type Request } from '../admission/interception.js';
import type { Moment } from '../roll/history.js';

const EVICTION: Request = { ...NEW_POD, resource: 'pods/eviction' };

/** Two on one Pod already refuse its eviction, and a finding names no more than these. */
export const BUDGETS_NAMED = 5;

/** Budgets that select the same Pods in the same words come together, so that those Pods are looked at once. */
export function budgetsBySelection({ evidence, workloads }: Moment): Map<readonly PodGroup[], DisruptionBudget[]> {
  return groupBy(evidence.budgets, ({ subject, selector }) =>
    workloads.podGroupsSelectedBy(subject.namespace, selector),
  );
}

/** The first few budgets that select each group of Pods. */
export function budgetsByPods(moment: Moment): Map<PodGroup, DisruptionBudget[]> {
  const byPods = new Map<PodGroup, DisruptionBudget[]>();
  for (const [groups, budgets] of budgetsBySelection(moment)) {
    const first = budgets.slice(0, BUDGETS_NAMED);
    for (const group of groups) byPods.set(group, [...(byPods.get(group) ?? []), ...first].slice(0, BUDGETS_NAMED));
  }
  return byPods;
}

/** A webhook that may well refuse an eviction. */
export interface EvictionWebhook {
  readonly webhook: Webhook;
  /** It fails closed and has nothing to answer, so it refuses every one. */
  readonly isDown: boolean;
  covers(namespace: string | undefined): boolean;
}

/** Those made for evictions alone, and those that are down. A policy engine that sees every request and is up is neither. */
export const evictionWebhooks = memoize((input: Moment): readonly EvictionWebhook[] => {
  const isSelected = selectorIn(input.evidence);
  return input.evidence.webhooks.flatMap((webhook) => {
    const rules = rulesOf(webhook, input.evidence);
    // Its objectSelector is tried on the Eviction, which has no labels, and not on the Pod.
    if (!intercepts(rules, EVICTION) || !isSelected(webhook, undefined, {})) return [];
    const isDedicated = rules.every(({ resources }) => resources.every((resource) => resource === EVICTION.resource));
    const isDown = webhook.failsClosed === true && cannotAnswer(webhook, input);
    return isDedicated || isDown
      ? { webhook, isDown, covers: (namespace = '') => isSelected(webhook, namespace, {}) }
      : [];
  });
});

export const evictionWebhooksIn = memoizeBy(
  (namespace: string | undefined, moment: Moment) => [moment, namespace],
  (namespace, moment) => evictionWebhooks(moment).filter((one) => one.covers(namespace)),
);

export const areAllUnready = memoize((groups: readonly PodGroup[]) =>
  groups.every(({ pods }) => [...pods.values()].every(({ unready }) => unready)),
);

function cannotAnswer(webhook: Webhook, input: Moment): boolean {
  const { evidence, policy, now } = input;
  const backends = evidence.cluster && backendsOf(webhook, input);
  if (backends) return areAllUnready(backends);
  return evidence.webhookFailures.some(
    (failure) =>
      failure.webhook === webhook.name &&
      failure.rises.some(({ by }) => now - by < policy.interval + policy.settleTime),
  );
}
