import * as z from 'zod';
import { count, listOf } from '../text/prose.js';
import { BUILD_PARTS, ROLL_HEALTHS, ROLL_PHASES, UPGRADE_PHASES } from './enums.js';
import { amount, list, text } from './fields.js';

const health = z
  .enum(ROLL_HEALTHS)
  .describe('Whether a roll may go on. Settling while moved Pods or new nodes start; Unknown if they cannot be seen.');
const progress = { done: amount('Nodes of the new build.'), total: amount('Those, and the nodes of the old.') };

const changeSchema = z.object({
  what: z.enum(['controlPlane', ...BUILD_PARTS]).describe('What changes.'),
  from: text('Its old version.'),
  to: text('Its new version.'),
  pools: list(z.string(), 'The pools in which it does, where nodes name theirs.').optional(),
});

export const rollSchema = z.object({
  name: text('Name of its ApiAuditRoll.'),
  phase: z
    .enum(ROLL_PHASES)
    .describe('Paused after a day with no move. Done once no node of the old build is left, healthy or not.'),
  health,
  changes: list(changeSchema, 'What it changes.'),
  nodes: z.object(progress).describe('How far the nodes have come.'),
  pools: list(z.object({ name: text('Empty for nodes in no pool.'), ...progress }), 'The same for each pool.'),
  workloads: z
    .object({
      ready: amount('Workloads with a ready Pod there.'),
      daemonSets: amount('Those of them that run on every node.'),
    })
    .describe('What has run on the new build.'),
  startedAt: text('When the operator saw the first sign of it.'),
  endedAt: text('When it was Done or RolledBack.').optional(),
  recoveredAt: text('When it last stopped Failing.').optional(),
});

export const rollHealthSchema = z.object({
  health,
  reason: text('What broke, or what it waits for.'),
  waitingSince: text('When the oldest of the things that it waits for began.').optional(),
});

export const upgradeSchema = z.object({
  from: text('The release that the cluster was on.'),
  to: text('The release that it is moving to.'),
  startedAt: text('When the operator saw the first sign of it.'),
  phase: z
    .enum(UPGRADE_PHASES)
    .describe('Done means that every API server and node has the release, whether or not they are healthy.'),
  nodes: z
    .object({ upgraded: amount('Nodes whose kubelet has the release.'), total: amount('All nodes.') })
    .describe('How far the nodes have come.'),
});

export type Roll = z.infer<typeof rollSchema>;
export type Change = z.infer<typeof changeSchema>;
export type RollHealth = z.infer<typeof rollHealthSchema>;
export type Upgrade = z.infer<typeof upgradeSchema>;

const PARTS: Record<Change['what'], string> = {
  controlPlane: 'control plane',
  nodeImage: 'node image',
  osImage: 'OS',
  kernel: 'kernel',
  runtime: 'runtime',
  kubelet: 'kubelet',
};
const STATES: Record<Roll['phase'], string> = {
  ControlPlane: 'has not reached every API server',
  Nodes: 'is under way',
  Stalled: 'is stalled',
  Paused: 'is paused',
  Done: 'is done',
  RolledBack: 'was rolled back',
};

/** `kernel 6.12.40 and runtime containerd://2.1.0`. */
export function describeChanges(changes: readonly Pick<Change, 'what' | 'to'>[]): string {
  return listOf([...new Set(changes.map(({ what, to }) => `${PARTS[what]} ${to}`))], 3) || 'a new build';
}

export function describeRoll({ phase, changes, nodes }: Pick<Roll, 'phase' | 'changes' | 'nodes'>): string {
  const progress =
    nodes.total > 0 && phase !== 'RolledBack' ? `; ${nodes.done} of ${count(nodes.total, 'node')} done` : '';
  return `The roll to ${describeChanges(changes)} ${STATES[phase]}${progress}.`;
}

/** A sentence on an upgrade that is under way. */
export function describeUpgradeState(upgrade: Upgrade | undefined): string | undefined {
  if (!upgrade || upgrade.phase === 'Done') return undefined;
  const { from, to, phase, nodes } = upgrade;
  return `The upgrade from ${from} to ${to} ${STATES[phase]}; ${nodes.upgraded} of ${count(nodes.total, 'node')} upgraded.`;
}

export function hasEnded({ phase }: Pick<Roll, 'phase'>): boolean {
  return phase === 'Done' || phase === 'RolledBack';
}

/** A new build that has run only DaemonSets has shown little. */
export function describeRollSoFar(roll: Roll): string {
  const { ready, daemonSets } = roll.workloads;
  if (roll.nodes.done === 0) return describeRoll(roll);
  const proof =
    ready > daemonSets
      ? `${count(ready, 'workload has', 'workloads have')} run on the new build.`
      : `${ready > 0 ? 'Only DaemonSets have' : 'No workload has'} run on the new build so far.`;
  return `${describeRoll(roll)} ${proof}`;
}
