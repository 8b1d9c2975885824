import { KARPENTER } from '../../catalog/drains.js';
import { isBuiltIn } from '../../catalog/kinds.js';
import { groupBy } from '../../collections/group-by.js';
import type { NodeState } from '../../evidence/nodes.js';
import type { PodGroup } from '../../evidence/pods.js';
import type { RuleInput } from '../rule.js';
import { runningIn } from './movable.js';

type Scene = Pick<RuleInput, 'evidence' | 'workloads'>;

/** What Karpenter does about Pods that it may not evict. */
export interface KarpenterHold {
  /** It passes over some of their nodes, with no taint or eviction to show it. */
  readonly isEndless: boolean;
  /** None of them runs on a node that something else drains. */
  readonly isEverywhere: boolean;
  /** Ends a sentence, after "so". */
  readonly outcome: string;
}

export function karpenterPoolOf(node: NodeState | undefined): string | undefined {
  return KARPENTER.poolLabels.map((label) => node?.labels[label]).find(Boolean);
}

/** Undefined if none of these Pods runs on a node of Karpenter's. */
export function karpenterHoldOn(
  groups: readonly PodGroup[],
  { evidence, workloads }: Scene,
): KarpenterHold | undefined {
  const nodes = runningIn(groups).flatMap((pod) => workloads.nodeOf(pod) ?? []);
  const own = groupBy(nodes.filter(karpenterPoolOf), karpenterPoolOf);
  const deletions = [...own].map(([name, [{ labels }]]) => {
    const limit = evidence.nodePools.find(({ subject }) => subject.name === name)?.terminationGracePeriod;
    return labels['eks.amazonaws.com/compute-type'] === 'auto'
      ? `EKS Auto Mode deletes its Pods after ${limit ?? KARPENTER.autoModeGracePeriod}`
      : limit && `Karpenter deletes its Pods after ${limit}`;
  });
  if (deletions.length === 0) return undefined;
  const deletion = deletions.every(Boolean) ? deletions.sort()[0] : undefined;
  return {
    isEndless: deletion === undefined,
    isEverywhere: nodes.every(karpenterPoolOf),
    outcome: deletion ?? 'Karpenter leaves its nodes on the old release',
  };
}

/** What comes of a budget with no room. Ends a sentence, after "so". */
export function outcomeOfHold(hold: KarpenterHold | undefined): string {
  return hold?.isEverywhere ? hold.outcome : 'a node drain hangs';
}

/** Karpenter asks the budget of a DaemonSet's Pod too, unless the Pod tolerates its taint. */
export function isEvictedOnlyByKarpenter(group: PodGroup, { workloads }: Scene): boolean {
  const needs = isBuiltIn(group.controller, 'DaemonSet') ? workloads.controllerOf(group)?.needs : undefined;
  return needs !== undefined && !needs.toleratesKarpenter;
}
