import { isAtLeast, isLeft, minorsBetween, parseVersion, rowOf, supports } from '../../catalog/add-ons/add-on.js';
import type { AddOn, KnownBreak, SupportRow, Version } from '../../catalog/add-ons/add-on.js';
import { UPGRADE_NOTES } from '../../catalog/add-ons/upgrade-notes.js';
import type { Release } from '../../catalog/release.js';
import type { Evidence } from '../../evidence/evidence.js';
import { migrationsOf, type Migration } from './api-migrations.js';

/** One upgrade of an add-on, and what has to be done just before it. */
export interface Step {
  readonly to: string;
  readonly migrations: readonly Migration[];
  readonly needs: readonly string[];
}

/** The steps that let the cluster make one hop. */
export interface Stage {
  readonly steps: readonly Step[];
  readonly hop: Release;
  /** The release on which to take them. It is the hop itself when no version supports both sides of it. */
  readonly on: Release;
}

export interface Plan {
  readonly stages: readonly Stage[];
  /** The first hop for which no version is known. */
  readonly deadEnd?: Release;
  /** Set when the last version is all that is needed, and can be installed today: why it is that one. */
  readonly reason?: 'hasFix' | 'supportsBoth' | 'isMaintained';
}

/** How to take an add-on from its version to one that supports the target, without leaving support on the way. */
export function planUpgrade(addOn: AddOn, installed: Version, evidence: Evidence, target: Release): Plan {
  const migrations = migrationsOf(addOn, installed, evidence);
  const stages: Stage[] = [];
  let version = installed;
  let row = rowOf(addOn, installed);
  // A version that is older than the table stays until the cluster can take the oldest that is known.
  const staysUntil = row ? row[2] : addOn.versions[0]?.[1];
  // Files do not say which release the cluster has. A plan from the end of this version's range is safe on any.
  const end = staysUntil ?? (row ?? addOn.versions[0])?.[2];
  const today = evidence.cluster?.release ?? Math.min(end ?? target, target - 1);
  let reached = Math.max(today, staysUntil ?? today);
  do {
    const hop = Math.min(reached + 1, target);
    const fitting = addOn.versions.filter((one) => !isAtLeast(version, one[0]) && supports(one, hop));
    const fittingBoth = fitting.filter((one) => supports(one, reached));
    const overlapping = choose(addOn, fittingBoth, target);
    row = overlapping ?? choose(addOn, fitting, target);
    if (!row) return { stages, deadEnd: hop };
    stages.push({ steps: stepsBetween(addOn, version, row[0], migrations), hop, on: overlapping ? reached : hop });
    reached = row[2] ?? Math.max(hop, releaseToMoveOn(addOn, row, target));
    if (stages.length === 1 && overlapping && supports(row, today) && reached >= target) {
      const isMaintained = addOn.maintainedFrom !== undefined && !isLeft(addOn, versionOf(row[0]));
      return { stages, reason: isMaintained ? 'isMaintained' : 'supportsBoth' };
    }
    version = versionOf(row[0]);
  } while (reached < target);
  return { stages };
}

/** A range with no end lasts to the target. But a version that its makers have left gives way once a maintained one fits. */
function releaseToMoveOn(addOn: AddOn, [name]: SupportRow, target: Release): Release {
  const maintained = addOn.versions.find((row) => !isLeft(addOn, versionOf(row[0])) && supports(row, target));
  return isLeft(addOn, versionOf(name)) ? (maintained?.[1] ?? target) : target;
}

/** For a known break, where the version with the fix is far enough. */
export function planFix(addOn: AddOn, installed: Version, evidence: Evidence, { versions, release }: KnownBreak): Plan {
  const steps = stepsBetween(addOn, installed, versions[1], migrationsOf(addOn, installed, evidence));
  return { stages: [{ steps, hop: release, on: release - 1 }], reason: 'hasFix' };
}

/**
 * The lowest of the versions that get nearest to the target. But simply the lowest if every minor has to be installed
 * anyway, or if it is not known how old a cluster the later ones can take. One that its makers have left is chosen
 * only if no other fits. Of a retired add-on they have left all, so it is the newest, which has the most fixes.
 */
function choose(addOn: AddOn, rows: readonly SupportRow[], target: Release): SupportRow | undefined {
  const safe = rows.filter(([, first], index) => index === 0 || first !== null);
  const from = (oldest = '0.0'): SupportRow[] => safe.filter(([name]) => isAtLeast(versionOf(name), oldest));
  const candidates = [from(addOn.maintainedFrom), from(addOn.recentFrom)].find(({ length }) => length > 0) ?? safe;
  if (UPGRADE_NOTES.get(addOn.name)?.stops === 'every minor') return candidates[0];
  const reach = ([, , last = target]: SupportRow): Release => Math.min(last, target);
  const best = Math.max(...candidates.map(reach));
  const furthest = candidates.filter((row) => reach(row) === best);
  return furthest.at(addOn.retired === undefined ? 0 : -1);
}

function stepsBetween(addOn: AddOn, from: Version, to: string, migrations: readonly Migration[]): Step[] {
  const { stops = [], needs = [] } = UPGRADE_NOTES.get(addOn.name) ?? {};
  const isStop = (minor: string): boolean =>
    stops === 'every minor' ||
    stops.includes(minor) ||
    migrations.some(({ servedBy, isInUse }) => isInUse && servedBy === minor);
  const path = [...minorsBetween(addOn, from, versionOf(to)).filter(isStop), to];
  return path.map((name, index) => {
    const previous = parseVersion(path[index - 1] ?? '') ?? from;
    const isCrossed = (version: string): boolean =>
      !isAtLeast(previous, version) && isAtLeast(versionOf(name), version);
    return {
      to: name,
      migrations: migrations.filter(({ droppedIn }) => isCrossed(droppedIn)),
      needs: needs.filter(([version]) => isCrossed(version)).map(([, action]) => action),
    };
  });
}

function versionOf(name: string): Version {
  const [major, minor, patch = 0] = parseVersion(name) ?? [0, 0];
  return [major, minor, patch];
}
