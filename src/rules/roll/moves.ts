import type { Move, Template, Unhealthy } from '../../api/memory.js';
import { isBuiltIn } from '../../catalog/kinds.js';
import { memoize } from '../../collections/memoize.js';
import type { NodeState } from '../../evidence/nodes.js';
import type { CreationError } from '../../evidence/pods.js';
import { formatTime } from '../../text/duration.js';
import { keyOfBuild } from './builds.js';
import { ATTRIBUTION_WINDOW, hasLasted, isLoneCrash, type Moment } from './history.js';
import type { Trace } from './traces.js';
import { isReady, isSameTemplate, isSettled, templateOf, type LiveWorkload, type PodState } from './workloads.js';

const MAX_TEMPLATES = 3;

/** A Pod that has left a node which was cordoned, changed or removed. */
export interface Displacement {
  readonly from: PodState;
  readonly node: NodeState;
  readonly isDrained: boolean;
}

/** By workload, the Pods that have left a node since the last audit. */
export function displacementsSince(
  traces: ReadonlyMap<string, Trace> | undefined,
  workloads: ReadonlyMap<string, LiveWorkload>,
  moment: Moment,
): Map<string, Displacement[]> {
  const departureFrom = memoize((earlier: NodeState) => departureOf(earlier, moment));
  // A StatefulSet's new Pod has the name of the old.
  const identityOf = ({ pod }: PodState): string => `${pod.name} ${pod.node ?? ''} ${pod.startedAt}`;
  const displaced = new Map<string, Displacement[]>();
  for (const [key, { workload: before }] of traces ?? []) {
    if (before.type !== 'movable' || !before.pods.some(({ node }) => node && departureFrom(node))) continue;
    const staying = new Set(workloads.get(key)?.pods.map(identityOf));
    const left = before.pods.flatMap((from) => {
      const departure = from.node && departureFrom(from.node);
      return departure && !staying.has(identityOf(from)) ? { from, ...departure } : [];
    });
    if (left.length > 0) displaced.set(key, left);
  }
  return displaced;
}

/** Undefined unless the node is cordoned, or has been changed or removed. */
function departureOf(earlier: NodeState, { workloads }: Moment): Omit<Displacement, 'from'> | undefined {
  const node = workloads.nodeOf({ node: earlier.subject.name });
  if (earlier.isPreempted || node?.isPreempted) return undefined;
  const isDrained = Boolean(earlier.isCordoned || node?.isCordoned);
  // A quick drain is over between two audits. A node that is lost is seen as not Ready before it is deleted.
  const isReplaced = node ? keyOfBuild(node.build) !== keyOfBuild(earlier.build) : !earlier.notReady;
  return isDrained || isReplaced ? { node: earlier, isDrained } : undefined;
}

/** Begins a move, or adds to the one under way. A Pod that was not well before leaves nothing to wait for. */
export function withDisplacements(
  move: Move | undefined,
  displaced: readonly Displacement[],
  before: LiveWorkload,
  record: Unhealthy | undefined,
  { lastAuditAt, now }: { lastAuditAt: number; now: number },
): Move | undefined {
  const troubleSince = record && !record.lacksPods && !isLoneCrash(record) ? Date.parse(record.since) : Infinity;
  // Beside a replica that is always sick, a Pod is well once it has stayed ready.
  const readyBy = Math.max(troubleSince, now - before.settleTime);
  const hasOnlyStumbled = ({ pod: { crash, startedAt }, state }: PodState): boolean =>
    state === 'restarted' && crash !== undefined && crash.at - startedAt >= before.settleTime;
  const wasWell = (one: PodState): boolean =>
    (isReady(one) || hasOnlyStumbled(one)) && (one.pod.readySince ?? 0) < readyBy;
  const last = displaced.findLast(({ from }) => move ?? wasWell(from));
  if (!last) return move;
  const well = before.pods.filter(wasWell);
  return {
    workload: before.key,
    since: move?.since ?? formatTime(lastAuditAt),
    latest: formatTime(now),
    node: last.node.subject.name,
    build: keyOfBuild(last.node.build),
    drained: move?.drained ?? (displaced.some(({ isDrained }) => isDrained) || undefined),
    ready: Math.max(move?.ready ?? 0, well.length),
    templates: move?.templates ?? templatesOf(well),
  };
}

/** The node that Pods may have left. */
export type Departure = Pick<Move, 'node' | 'build' | 'drained'>;

/** For a leader that has just taken over during a drain: Pods may have moved since the last one stored anything. */
export function assumedMove(workload: LiveWorkload, from: Departure, storedAt: number, now: number): Move | undefined {
  const { key, type, spec, pods } = workload;
  const ready = spec?.desiredPods ?? pods.length;
  const hasMoved = pods.length < ready || pods.some(({ pod }) => pod.startedAt >= storedAt);
  if (type !== 'movable' || !hasMoved || (spec?.specChangedAt ?? 0) >= storedAt) return undefined;
  return {
    workload: key,
    since: formatTime(storedAt),
    latest: formatTime(now),
    ...from,
    drained: spec && from.drained,
    ready,
    templates: templatesOf(pods),
  };
}

/** Undefined once it has settled, or a deploy has taken over. */
export function stillMoving(
  move: Move,
  workload: LiveWorkload,
  record: Unhealthy | undefined,
  moment: Moment,
): Move | undefined {
  const { pods, spec, settleTime } = workload;
  const isOfDeploy = ({ pod }: PodState): boolean =>
    pod.startedAt >= Date.parse(move.since) && !move.templates.some((template) => isSameTemplate(template, pod.traits));
  const ready = Math.min(
    move.ready,
    spec?.desiredPods ?? (wasScaledDown(move, workload, moment) ? pods.length : Infinity),
  );
  // The Pods of a later scale-up do not stand in for a replacement.
  const isAwaited = (one: PodState): boolean =>
    one.node !== undefined &&
    one.pod.startedAt >= Date.parse(move.since) &&
    one.pod.startedAt <= Date.parse(move.latest) &&
    one.state !== 'failing' &&
    !isSettled(one, workload, moment);
  // With no replica count, only the move knows that a Blocker still lacks Pods.
  const isStillShort = !spec && record?.severity === 'Blocker' && pods.length > 0 && pods.length < ready;
  const isOver =
    (pods.filter((one) => isSettled(one, workload, moment)).length >= ready && !pods.some(isAwaited)) ||
    (move.templates.length > 0 && pods.some(isOfDeploy)) ||
    (hasLasted(move.latest, ATTRIBUTION_WINDOW * settleTime, moment.now) && !isStillShort);
  return isOver ? undefined : { ...move, ready };
}

/** For a kind whose replica count is not read: its Pods were all replaced, or its ReplicaSet has no trouble making more. */
function wasScaledDown(move: Move, workload: LiveWorkload, moment: Moment): boolean {
  const { pods, settleTime } = workload;
  if (!hasLasted(move.latest, settleTime / 10, moment.now) || creationErrorOf(move, workload, moment)) return false;
  const isOfReplicaSet = pods.some(({ pod }) => isBuiltIn(pod.traits.controller, 'ReplicaSet'));
  return isOfReplicaSet || pods.some(({ pod }) => pod.startedAt >= Date.parse(move.latest));
}

export function creationErrorOf(
  { templates }: Move,
  { subject }: LiveWorkload,
  { workloads }: Moment,
): CreationError | undefined {
  const replicaSets = templates.map(({ revision = '' }) => ({
    kind: 'ReplicaSet',
    namespace: subject.namespace,
    name: revision,
  }));
  return [subject, ...replicaSets].map((object) => workloads.eventOn(object)).find(Boolean);
}

function templatesOf(pods: readonly PodState[]): Template[] {
  const templates = new Map(pods.map(({ pod }) => [JSON.stringify(templateOf(pod.traits)), templateOf(pod.traits)]));
  return [...templates.values()].slice(0, MAX_TEMPLATES);
}
