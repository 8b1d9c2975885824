import { keyOfObject } from '../../api/finding.js';
import type { Drain, Memory, Move, Unhealthy } from '../../api/memory.js';
import type { Upgrade } from '../../api/roll.js';
import { formatRelease } from '../../catalog/release.js';
import { groupBy } from '../../collections/group-by.js';
import type { Cluster } from '../../evidence/cluster.js';
import type { NodeState } from '../../evidence/nodes.js';
import { attributionAmong, type DatedTrouble, type Troubled } from './attribution.js';
import { differ, hasBuild, keyOfBuild } from './builds.js';
import { caseOfApiService, caseOfNode, caseOfWorkload, type Case } from './cases.js';
import { nextDrains, type DrainState } from './drains.js';
import { ATTRIBUTION_WINDOW, couldNotList, type Moment, type RememberedReport } from './history.js';
import { assumedMove, creationErrorOf, displacementsSince, stillMoving, withDisplacements } from './moves.js';
import type { Departure, Displacement } from './moves.js';
import { nextProgress, type Observation, type Progress } from './progress.js';
import { isNewBuild, sceneOf, type Scene } from './scene.js';
import { missingStaticPods, nextTrace, type Trace } from './traces.js';
import { missingPods, troublesOf } from './troubles.js';
import { progressStoredBy03, upgradeOf } from './upgrade.js';
import { isReady, liveWorkloads, withoutPods, type LiveWorkload } from './workloads.js';

/** What the operator has, and every other command lacks. */
export interface History {
  readonly policyName: string;
  /** Missing in a policy's first audit. */
  readonly last?: RememberedReport;
  /** Missing in a leader's first audit too. */
  readonly previous?: Sighting;
}

/** The nodes and workloads as one audit saw them. */
export interface Sighting {
  readonly at: number;
  readonly nodes: ReadonlyMap<string, NodeState>;
  readonly traces: ReadonlyMap<string, Trace>;
}

export interface Observed {
  readonly phase: 'Observed';
  readonly scene: Scene;
  readonly workloads: ReadonlyMap<string, LiveWorkload>;
  readonly drains: readonly DrainState[];
  readonly cases: readonly Case[];
  readonly upgrade?: Upgrade;
  readonly sighting: Sighting;
}

/** Nothing is concluded while nodes, Pods or workloads cannot be listed, and nothing is forgotten. */
export type Following = Observed | { readonly phase: 'CannotObserve' };

/** The one step from what was last known, and what is seen now, to what is known next. */
export function follow(moment: Moment, cluster: Cluster, history: History | undefined): Following | undefined {
  const { evidence, now } = moment;
  // With no history, only a workload that fails on the newer kubelets and runs on the older can be told.
  if (!history && new Set(evidence.nodeStates.map(({ kubelet }) => kubelet)).size < 2) return undefined;
  if (couldNotList(evidence, 'nodes', 'pods', 'deployments.apps', 'statefulsets.apps', 'daemonsets.apps'))
    return { phase: 'CannotObserve' };

  const { last, previous } = history ?? {};
  const records = new Map(last?.memory?.unhealthy?.map((record) => [record.object, record]));
  const workloads = liveOrVanished(history, moment);
  const displaced = displacementsSince(previous?.traces, workloads, moment);
  const drained = [...displaced.values()].flat().filter(({ isDrained }) => isDrained);
  const drains = nextDrains(
    drainsIn(last?.memory, moment),
    new Set(drained.map(({ node }) => node.subject.name)),
    moment,
  );
  const moving = movesOf(workloads, displaced, records, drains, history, moment);

  const nodes = evidence.nodeStates.filter(hasBuild);
  const seen = history && observationOf(nodes, drained, moving, workloads, cluster, history, moment);
  const progress = seen ? nextProgress(progressIn(last, seen), seen) : {};
  const moves = new Map(
    moving.flatMap((move) => {
      const workload = workloads.get(move.workload);
      const unsettled = workload && stillMoving(move, workload, records.get(move.workload), moment);
      return unsettled ? [[move.workload, unsettled] as const] : [];
    }),
  );
  const byNode = new Map(drains.map(({ drain }) => [drain.node, drain]));
  const scene = sceneOf(moment, { progress, lastAuditAt: seen?.lastAuditAt ?? now, moves, drains: byNode });

  const traces = new Map<string, Trace>();
  const troubled: Troubled[] = [];
  for (const workload of workloads.values()) {
    const [trace, record] = [previous?.traces.get(workload.key), records.get(workload.key)];
    const troubles = datedTroublesOf(workload, trace, record, scene);
    traces.set(workload.key, nextTrace(workload, troubles, trace, scene));
    if (troubles.length > 0 || record) troubled.push({ workload, troubles, record, lastGood: trace?.lastGood });
  }
  const originOf = attributionAmong(troubled, scene);
  const ofWorkloads = troubled.flatMap((one) => caseOfWorkload(one, originOf, scene) ?? []);
  const cases = [
    ...ofWorkloads,
    ...evidence.nodeStates.flatMap((node) => caseOfNode(node, records.get(keyOfObject(node.subject)), scene) ?? []),
    ...evidence.apiServices.flatMap(
      (api) => caseOfApiService(api, records.get(keyOfObject(api.subject)), ofWorkloads, scene) ?? [],
    ),
  ];
  // A node that does not say what it runs for a moment keeps what it last said.
  const known = evidence.nodeStates.flatMap((node) =>
    hasBuild(node) ? node : (previous?.nodes.get(node.subject.name) ?? []),
  );
  const sighting = { at: now, nodes: new Map(known.map((node) => [node.subject.name, node])), traces };
  const upgrade = upgradeOf(progress, last, cluster, nodes, now);
  return { phase: 'Observed', scene, workloads, drains, cases, upgrade, sighting };
}

/** A workload whose kind is not read is seen only by its Pods, so it is kept for a while after the last has gone. */
function liveOrVanished(history: History | undefined, moment: Moment): Map<string, LiveWorkload> {
  const live = new Map(liveWorkloads(moment));
  const { moves = [], unhealthy = [] } = history?.last?.memory ?? {};
  const moving = new Set(moves.map(({ workload }) => workload));
  for (const [key, { workload, homes }] of history?.previous?.traces ?? []) {
    const isAwaited = homes
      ? homes.nodes.size + homes.pools.size > 0
      : workload.type === 'movable' && (workload.pods.length > 0 || moving.has(key));
    if (!live.has(key) && !workload.spec && isAwaited)
      live.set(key, withoutPods(workload.subject, workload.type, moment));
  }
  for (const { object, lacksPods } of unhealthy) {
    const [, namespace, name] = (lacksPods && /^Pod (.*)\/(.*)$/.exec(object)) || [];
    if (name && !live.has(object))
      live.set(object, withoutPods({ kind: 'Pod', resource: 'pods', namespace, name }, 'static', moment));
  }
  return live;
}

function drainsIn(memory: Memory | undefined, { evidence }: Moment): readonly Drain[] | undefined {
  if (!memory?.cordoned) return memory?.drains;
  // Release 0.3 named only the nodes that were cordoned before its upgrade, and dated one stall for all.
  const since = memory.drain?.since;
  return evidence.nodeStates.flatMap(({ subject: { name } }) =>
    memory.cordoned?.includes(name)
      ? { node: name }
      : since === undefined
        ? []
        : { node: name, since, heldSince: since },
  );
}

function progressIn(last: RememberedReport | undefined, seen: Observation): Progress {
  if (!last) return {};
  const { builds, servers, controlPlane, movedAt, changedNodes } = last.memory ?? {};
  return builds
    ? { roll: last.roll, builds, servers, controlPlane, movedAt, changedNodes }
    : progressStoredBy03(last, seen);
}

function movesOf(
  workloads: ReadonlyMap<string, LiveWorkload>,
  displaced: ReadonlyMap<string, readonly Displacement[]>,
  records: ReadonlyMap<string, Unhealthy>,
  drains: readonly DrainState[],
  history: History | undefined,
  { evidence, now }: Moment,
): Move[] {
  const { last, previous } = history ?? {};
  const moves = new Map<string, Move | undefined>(last?.memory?.moves?.map((move) => [move.workload, move]));
  for (const [key, left] of displaced) {
    const before = previous?.traces.get(key)?.workload;
    if (previous && before)
      moves.set(
        key,
        withDisplacements(moves.get(key), left, before, records.get(key), { lastAuditAt: previous.at, now }),
      );
  }
  const departure = last && !previous ? departureSince(last, drains, evidence.nodeStates) : undefined;
  if (last && departure) {
    for (const [key, workload] of workloads) {
      if (!moves.has(key) && !records.has(key))
        moves.set(key, assumedMove(workload, departure, Date.parse(last.generatedAt), now));
    }
  }
  return [...moves.values()].filter((move) => move !== undefined);
}

/** What a new leader may have missed: a drain that is under way, or one whose node is already gone or upgraded. */
function departureSince(
  { roll, memory }: RememberedReport,
  drains: readonly DrainState[],
  nodes: readonly NodeState[],
): Departure | undefined {
  const draining = drains.find(({ node, drain }) => node.isCordoned && drain.since !== undefined)?.node;
  if (draining) return { node: draining.subject.name, build: keyOfBuild(draining.build), drained: true };
  const old = memory?.builds?.filter(({ role }) => role === 'old').map(keyOfBuild) ?? [];
  const left = nodes.filter(({ build }) => old.includes(keyOfBuild(build))).length;
  const [build] = old;
  return roll && build !== undefined && left < roll.nodes.total - roll.nodes.done ? { build } : undefined;
}

function observationOf(
  nodes: readonly NodeState[],
  drained: readonly Displacement[],
  moves: readonly Move[],
  workloads: ReadonlyMap<string, LiveWorkload>,
  cluster: Cluster,
  { policyName, last, previous }: History,
  { policy: { settleTime }, now }: Moment,
): Observation {
  const changed = nodes.flatMap((node) => {
    const from = previous?.nodes.get(node.subject.name)?.build;
    return from && differ(from, node.build) ? { node, from } : [];
  });
  const landings = moves.flatMap(({ workload, since, build }) =>
    (workloads.get(workload)?.pods ?? []).flatMap(({ pod, node }) =>
      node && pod.startedAt >= Date.parse(since) ? { from: build, to: node.build } : [],
    ),
  );
  return {
    policyName,
    settleTime,
    servers: cluster.servers ?? [formatRelease(cluster.release)],
    nodes: groupBy(nodes, ({ build }) => keyOfBuild(build)),
    changed,
    landings,
    drained: new Set(drained.map(({ node }) => keyOfBuild(node.build))),
    // However long the operator was away, what failed long ago does not belong to a change that it sees now.
    lastAuditAt: Math.max(
      previous?.at ?? (last ? Date.parse(last.generatedAt) : now),
      now - ATTRIBUTION_WINDOW * settleTime,
    ),
    now,
  };
}

function datedTroublesOf(
  workload: LiveWorkload,
  trace: Trace | undefined,
  record: Unhealthy | undefined,
  scene: Scene,
): DatedTrouble[] {
  const { spec, pods } = workload;
  const move = spec ? undefined : scene.moves.get(workload.key);
  // With no replica count, it lacks what it had. With no Pod at all and no reason given, it may as well have been deleted.
  const failure = move && creationErrorOf(move, workload, scene);
  const lack =
    move && (failure ?? pods.length > 0) && pods.every(isReady)
      ? missingPods(move.ready - pods.length, failure)
      : undefined;
  const all = [
    ...troublesOf(workload, scene, trace),
    ...missingStaticPods(workload, trace, record, scene),
    ...(lack ? [lack] : []),
  ];
  // On any other node that is down, every Pod is unready through no fault of its own or of the roll.
  return all
    .filter(({ node }) => !node?.notReady || isNewBuild(node.build, scene))
    .map((trouble) => ({ ...trouble, since: trouble.since ?? (record ? Date.parse(record.since) : scene.now) }));
}
