import { BUILD_PARTS } from '../../api/enums.js';
import type { Build, KnownBuild } from '../../api/memory.js';
import type { Change } from '../../api/roll.js';
import { groupBy } from '../../collections/group-by.js';
import { memoize } from '../../collections/memoize.js';
import type { NodeState } from '../../evidence/nodes.js';
import { DAY, formatTime } from '../../text/duration.js';
import { isWithin } from './history.js';

/** A new pool is often made days before the old one is drained. */
const CANDIDATE_TIME = 7 * DAY;
const REMEMBERED_WITHOUT_NODES = 100;

/** A build that is new to its pool, and those whose place it takes. */
export interface Arrival {
  readonly to: Build;
  readonly from: readonly Build[];
}

/** What one audit sees of the nodes. */
export interface NodeObservation {
  /** By the key of their build. */
  readonly nodes: ReadonlyMap<string, readonly [NodeState, ...NodeState[]]>;
  /** The nodes that had another build at the last audit. */
  readonly changed: readonly { readonly node: NodeState; readonly from: Build }[];
  /** Where drained Pods have gone. `from` is the key of a build. */
  readonly landings: readonly { readonly from: string; readonly to: Build }[];
}

export const keyOfBuild = memoize((build: Build) =>
  [build.pool, build.variant, ...BUILD_PARTS.map((part) => build[part])].join('|'),
);

/** A node says what it runs only once its kubelet has reached the runtime. */
export function hasBuild({ build: { kubelet, runtime } }: NodeState): boolean {
  return Boolean(kubelet) && !runtime?.endsWith('://Unknown');
}

/** Whether it has appeared lately with no roll, as a new pool's does. */
export function isCandidate({ candidateSince }: KnownBuild, now: number): boolean {
  return isWithin(candidateSince, CANDIDATE_TIME, now);
}

export function differ(left: Build, right: Build): boolean {
  return BUILD_PARTS.some((part) => left[part] !== right[part]);
}

function areComparable(left: Build, right: Build): boolean {
  return left.pool === right.pool && left.variant === right.variant;
}

export function arrivalsIn(seen: NodeObservation, known: readonly KnownBuild[], now: number): Arrival[] {
  const byKey = new Map(known.map((build) => [keyOfBuild(build), build]));
  const inPlace = seen.changed
    .filter(({ node }) => !byKey.get(keyOfBuild(node.build))?.role)
    .map(({ node, from }) => ({ to: node.build, from: [from] }));
  const joined = [...seen.nodes].flatMap(([key, [{ build }]]) => {
    if (byKey.has(key) || inPlace.some(({ to }) => keyOfBuild(to) === key)) return [];
    const earlier = known.filter((other) => areComparable(other, build));
    const inUse = earlier.filter((other) => other.role === 'new' || seen.nodes.has(keyOfBuild(other)));
    return earlier.length > 0 ? { to: build, from: inUse.length > 0 ? inUse : earlier.slice(-1) } : [];
  });
  const drainedInto = seen.landings.flatMap((landing) => {
    const [from, to] = [byKey.get(landing.from), byKey.get(keyOfBuild(landing.to))];
    if (!from || from.role || !to?.candidateSince || !differ(from, to)) return [];
    if (to.role !== 'new' && !isCandidate(to, now)) return [];
    // A build that still gets new nodes is not on its way out, and another architecture runs beside it.
    const since = Date.parse(to.candidateSince);
    const isStillInUse = seen.nodes.get(landing.from)?.some(({ createdAt = 0 }) => createdAt >= since);
    return isStillInUse || from.variant.split(' ')[0] !== to.variant.split(' ')[0] ? [] : { to, from: [from] };
  });
  return [...inPlace, ...joined, ...drainedInto];
}

/** Adds the builds that are seen for the first time, and gives the arrivals their roles. */
export function nextBuilds(
  known: readonly KnownBuild[] | undefined,
  seen: NodeObservation,
  arrivals: readonly Arrival[],
  now: number,
): KnownBuild[] {
  const builds = new Map(known?.map((build) => [keyOfBuild(build), build]));
  for (const [key, nodes] of seen.nodes) {
    if (builds.has(key)) continue;
    // The operator may have come in the middle of a roll.
    const since = known ? now : nodes.reduce((first, { createdAt = 0 }) => Math.min(first, createdAt), now);
    const isRecent = now - since < CANDIDATE_TIME && !arrivals.some(({ to }) => keyOfBuild(to) === key);
    builds.set(key, { ...nodes[0].build, candidateSince: isRecent ? formatTime(since) : undefined });
  }
  const setRole = (build: Build, role: KnownBuild['role']): unknown =>
    builds.set(keyOfBuild(build), { ...(builds.get(keyOfBuild(build)) ?? build), role });
  for (const { from } of arrivals) for (const build of from) setRole(build, 'old');
  for (const { to } of arrivals) setRole(to, 'new');
  const unused = [...builds].filter(([key, { role }]) => !role && !seen.nodes.has(key));
  for (const [key] of unused.slice(0, -REMEMBERED_WITHOUT_NODES)) builds.delete(key);
  return [...builds.values()];
}

/** What sets a new build apart from the old one that is most like it. */
export function changesTo(build: Build, builds: readonly KnownBuild[]): Change[] {
  const old = builds.filter(({ role }) => role === 'old');
  const earlier = old.find((one) => areComparable(one, build)) ?? old.find(({ pool }) => pool === build.pool) ?? old[0];
  return BUILD_PARTS.flatMap((what) => {
    const [from = '', to = ''] = [earlier?.[what], build[what]];
    return earlier && from !== to ? { what, from, to, pools: build.pool === undefined ? undefined : [build.pool] } : [];
  });
}

export function changesAmong(builds: readonly KnownBuild[]): Change[] {
  const all = builds.filter(({ role }) => role === 'new').flatMap((build) => changesTo(build, builds));
  return [...groupBy(all, ({ what, from, to }) => [what, from, to].join()).values()].map((same) => {
    const pools = [...new Set(same.flatMap((change) => change.pools ?? []))].sort();
    return { ...same[0], pools: pools.length > 0 ? pools : undefined };
  });
}
