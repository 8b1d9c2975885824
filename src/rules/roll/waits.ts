import type { NodeState } from '../../evidence/nodes.js';
import { count } from '../../text/prose.js';
import type { Wait } from '../rule.js';
import type { Observed } from './follow.js';
import { ATTRIBUTION_WINDOW, isAttributed, isWithin, STEADY_SHARE } from './history.js';
import { arrivalOf, isNewBuild, type Scene } from './scene.js';
import { isSettled, topControllerOf, type LiveWorkload } from './workloads.js';

/** What has yet to show whether it survives the roll. */
export function* waitsOf({ scene, workloads, cases, sighting }: Observed): Generator<Wait> {
  const { evidence, policy, progress, now } = scene;
  const steadyTime = policy.settleTime * STEADY_SHARE;
  const records = new Map(cases.map(({ record }) => [record.object, record]));
  for (const { subject, workload, record } of cases) {
    if (!isAttributed(record) || record.severity || workload?.type === 'bare') continue;
    // A node is not Ready while it boots, nor an APIService available while its Pod moves.
    const hasFailed = workload !== undefined && record.afterUpgradeTo !== undefined && !record.lacksPods;
    // Whenever a gate was asked, it waits for what has visibly failed.
    const began = hasFailed
      ? progress.roll?.startedAt
      : (scene.moves.get(record.object) ?? scene.drains.get(subject.name))?.since;
    const since = Math.min(Date.parse(record.since), Date.parse(began ?? record.since));
    yield { subject, since, hasFailed, isJob: workload?.type === 'job', state: record.reason ?? 'it has failed' };
  }
  for (const [key, move] of scene.moves) {
    const workload = workloads.get(key);
    const record = records.get(key);
    const isDecided =
      record &&
      (record.severity !== undefined || !isAttributed(record)) &&
      !isWithin(move.latest, workload?.settleTime ?? 0, now);
    if (!workload || isDecided) continue;
    const settled = workload.pods.filter((pod) => isSettled(pod, workload, scene)).length;
    const state = `${settled} of ${count(move.ready, 'Pod')} settled after leaving ${move.node ?? 'an old node'}`;
    yield { subject: topControllerOf(workload, scene), since: Date.parse(move.since), state };
  }
  if (!scene.isRolling) return;
  for (const node of evidence.nodeStates) {
    const since = arrivalOf(node, scene);
    const isFresh =
      isNewBuild(node.build, scene) && !node.notReady && now - Math.max(since, node.readiness?.since ?? 0) < steadyTime;
    if (isFresh && now - since < ATTRIBUTION_WINDOW * policy.settleTime)
      yield { subject: node.subject, since: turnOf(node, scene), state: 'it has only just become Ready' };
  }
  for (const workload of workloads.values()) {
    const record = records.get(workload.key);
    const wasUnwell =
      record !== undefined &&
      !record.lacksPods &&
      !isAttributed(record) &&
      !sighting.traces.get(workload.key)?.lastGood;
    if (!wasUnwell) yield* podsOnNewNodes(workload, scene);
  }
  const { controlPlane } = progress;
  if (controlPlane && progress.roll?.phase !== 'ControlPlane' && isWithin(controlPlane.by, steadyTime, now)) {
    yield { since: Date.parse(controlPlane.after), state: 'the control plane has only just changed' };
  }
}

/** The Pods that a new node starts by itself, and those that stayed on a node while it changed. */
function* podsOnNewNodes(workload: LiveWorkload, scene: Scene): Generator<Wait> {
  if (workload.type === 'job' || workload.type === 'bare') return;
  for (const one of workload.pods) {
    const { pod, node, state } = one;
    if (!node || node.isPreempted || state === 'failing' || state === 'restarted' || !isNewBuild(node.build, scene))
      continue;
    const since = arrivalOf(node, scene);
    const readySince = Math.max(since, node.readiness?.since ?? 0);
    const cameWithNode =
      pod.startedAt <= (workload.type === 'movable' ? since : readySince + scene.policy.settleTime * STEADY_SHARE);
    if (
      !cameWithNode ||
      scene.now - since > ATTRIBUTION_WINDOW * workload.settleTime ||
      isSettled(one, workload, scene)
    )
      continue;
    if (workload.type === 'movable' && since === node.createdAt) continue;
    yield {
      subject: topControllerOf(workload, scene),
      since: turnOf(node, scene),
      state: `its Pod on ${node.subject.name} is starting`,
    };
  }
}

/** A node that changes in place begins its turn when it is drained. */
function turnOf(node: NodeState, scene: Scene): number {
  const drainedAt = scene.drains.get(node.subject.name)?.since;
  return Math.min(arrivalOf(node, scene), drainedAt === undefined ? Infinity : Date.parse(drainedAt));
}
