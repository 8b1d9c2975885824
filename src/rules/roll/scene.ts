import type { Build, Drain, KnownBuild, Move } from '../../api/memory.js';
import { describeChanges, type Change } from '../../api/roll.js';
import type { NodeState } from '../../evidence/nodes.js';
import { changesTo, keyOfBuild } from './builds.js';
import { ATTRIBUTION_WINDOW, type Moment } from './history.js';
import { isOpen, type Progress } from './progress.js';

/** A moment, with where the roll stands in it. Troubles are attributed against this. */
export interface Scene extends Moment {
  readonly progress: Progress;
  readonly isRolling: boolean;
  readonly lastAuditAt: number;
  /** By workload. */
  readonly moves: ReadonlyMap<string, Move>;
  /** By node. */
  readonly drains: ReadonlyMap<string, Drain>;
  /** By key. */
  readonly roles: ReadonlyMap<string, KnownBuild['role']>;
}

export function sceneOf(moment: Moment, seen: Pick<Scene, 'progress' | 'lastAuditAt' | 'moves' | 'drains'>): Scene {
  const { evidence, policy, now } = moment;
  const isRolling = isOpen(seen.progress.roll, policy.settleTime, now);
  const roles = new Map(seen.progress.builds?.map((build) => [keyOfBuild(build), build.role]));
  const releases = new Set(evidence.nodeStates.flatMap(({ kubelet }) => kubelet ?? []));
  // With no roll to go by, as in a scan, the newest kubelets are still known to be the newer build.
  if (!isRolling && releases.size > 1) {
    const newest = Math.max(...releases);
    for (const { build, kubelet } of evidence.nodeStates)
      roles.set(keyOfBuild(build), kubelet === newest ? 'new' : 'old');
  }
  return { ...moment, ...seen, isRolling, roles };
}

export function isNewBuild(build: Build | undefined, { roles }: Scene): boolean {
  return build !== undefined && roles.get(keyOfBuild(build)) === 'new';
}

/** When a node got its build. */
export function arrivalOf({ subject, createdAt = 0 }: NodeState, { progress }: Scene): number {
  const changedAt = progress.changedNodes?.[subject.name];
  return changedAt === undefined ? createdAt : Date.parse(changedAt);
}

/** Whether a drain is the roll's own, and not one that was left standing before it. */
export function isDrainOfRoll(
  build: string,
  since: string | undefined,
  { isRolling, roles, progress, policy }: Scene,
): boolean {
  const earliest = Date.parse(progress.roll?.startedAt ?? '') - ATTRIBUTION_WINDOW * policy.settleTime;
  return isRolling && roles.get(build) !== undefined && since !== undefined && Date.parse(since) >= earliest;
}

/** `kernel 6.12.40`. */
export function describeBuild({ build }: NodeState, { progress }: Scene): string {
  const changes: Pick<Change, 'what' | 'to'>[] = changesTo(build, progress.builds ?? []);
  return describeChanges(changes.length > 0 ? changes : [{ what: 'kubelet', to: build.kubelet ?? '' }]);
}
