import { describeObject, failsRoll, isBrokenNow, nameAll } from '../api/finding.js';
import type { Finding } from '../api/report.js';
import { describeRollSoFar, hasEnded, type Roll, type RollHealth } from '../api/roll.js';
import { formatRelease } from '../catalog/release.js';
import type { Following, History, Observed } from '../rules/roll/follow.js';
import { ATTRIBUTION_WINDOW, isAttributed, isWithin, type RememberedReport } from '../rules/roll/history.js';
import { isNewBuild } from '../rules/roll/scene.js';
import { upgradeStalled } from '../rules/roll/upgrade-stalled.js';
import { isReady } from '../rules/roll/workloads.js';
import type { Wait } from '../rules/rule.js';
import { compareText } from '../text/compare.js';
import { formatTime } from '../text/duration.js';
import { listOf } from '../text/prose.js';

type Account = Pick<RememberedReport, 'upgrade' | 'roll' | 'rollHealth' | 'kubeletVersions' | 'memory'>;

/** What the operator adds to a report: how far the roll has come, whether it may go on, and what the next audit needs. */
export function accountOf(
  following: Following,
  findings: readonly Finding[],
  waits: readonly Wait[],
  { last }: History,
): Account {
  if (following.phase === 'CannotObserve') {
    const rollHealth = { health: 'Unknown', reason: 'Nodes, Pods or workloads cannot be listed.' } as const;
    const { upgrade, roll, memory } = last ?? {};
    return { upgrade, roll: roll && { ...roll, health: rollHealth.health }, rollHealth, memory };
  }
  const { scene, drains, cases, upgrade } = following;
  const { roll: progress, ...remembered } = scene.progress;
  const isStalled = findings.some((finding) => finding.rule === upgradeStalled.name && isBrokenNow(finding));
  const { health, ...details } = healthOf(findings, waits);
  const earlier = last?.roll?.name === progress?.name ? last?.roll : undefined;
  const roll = progress && {
    ...progress,
    phase: isStalled && !hasEnded(progress) ? 'Stalled' : progress.phase,
    health,
    workloads: scene.isRolling || !earlier ? onNewBuild(following) : earlier.workloads,
    recoveredAt: earlier?.health === 'Failing' && health !== 'Failing' ? formatTime(scene.now) : earlier?.recoveredAt,
  };
  const releases = new Set(scene.evidence.nodeStates.flatMap(({ kubelet }) => kubelet ?? []));
  return {
    upgrade: upgrade && isStalled && upgrade.phase !== 'Done' ? { ...upgrade, phase: 'Stalled' } : upgrade,
    roll,
    rollHealth: { health, ...details, reason: details.reason ?? describeHealthy(roll, scene.isRolling) },
    kubeletVersions: [...releases].sort((left, right) => left - right).map(formatRelease),
    memory: {
      ...remembered,
      drains: drains.map(({ drain }) => drain),
      moves: [...scene.moves.values()],
      unhealthy: cases.map(({ record }) => record).sort((left, right) => compareText(left.object, right.object)),
    },
  };
}

/** The one rule for whether a roll may go on. It ignores what a later release will break. */
function healthOf(
  findings: readonly Finding[],
  waits: readonly Wait[],
): Omit<RollHealth, 'reason'> & { reason?: string } {
  const failing = findings.filter(failsRoll);
  if (failing.length > 0) {
    const nameOf = ({ object, caller }: Finding): string =>
      object ? describeObject(object) : (caller?.username ?? 'A client');
    const shown = failing.slice(0, 2).map((one) => `${nameOf(one)}: ${one.message}`);
    const rest = failing.length > shown.length ? ` Also ${nameAll(failing.slice(shown.length))}.` : '';
    return { health: 'Failing', reason: shown.join(' ') + rest };
  }
  const oldestFirst = waits.filter(({ isJob }) => !isJob).sort((left, right) => left.since - right.since);
  if (!oldestFirst[0]) return { health: 'Healthy' };
  const byName = new Map(
    oldestFirst.toReversed().map(({ subject, state }) => [subject && describeObject(subject), state]),
  );
  const named = [...byName].reverse().map(([name, state]) => (name === undefined ? state : `${name} (${state})`));
  return {
    health: 'Settling',
    reason: `Waiting for ${listOf(named, 3)}.`,
    waitingSince: formatTime(oldestFirst[0].since),
  };
}

function onNewBuild({ scene, workloads }: Observed): Roll['workloads'] {
  const ready = [...workloads.values()].filter(({ pods }) =>
    pods.some((pod) => isReady(pod) && isNewBuild(pod.node?.build, scene)),
  );
  const lasting = ready.filter(({ type }) => type !== 'job' && type !== 'bare');
  return { ready: lasting.length, daemonSets: lasting.filter(({ type }) => type !== 'movable').length };
}

function describeHealthy(roll: Roll | undefined, isRolling: boolean): string {
  return roll && isRolling ? describeRollSoFar(roll) : 'No roll is under way, and no drained Pod is outstanding.';
}

/** Whether time alone may soon change the next audit, as `settleTime` runs out for a Pod, a drain or a recovery. */
export function isSettling(following: Following | undefined, waits: readonly Wait[]): boolean {
  if (following?.phase !== 'Observed') return false;
  const { progress, policy, now } = following.scene;
  return (
    waits.length > 0 ||
    progress.roll?.phase === 'ControlPlane' ||
    isWithin(progress.movedAt, (ATTRIBUTION_WINDOW + 1) * policy.settleTime, now) ||
    following.cases.some(
      ({ record }) => isAttributed(record) && (!record.severity || record.healthySince !== undefined),
    )
  );
}
