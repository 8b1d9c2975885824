import { keyOfObject } from '../../api/finding.js';
import type { Drain, Unhealthy } from '../../api/memory.js';
import { formatRelease } from '../../catalog/release.js';
import { memoize } from '../../collections/memoize.js';
import type { NodeState } from '../../evidence/nodes.js';
import type { ApiService } from '../../evidence/objects.js';
import type { Subject } from '../../evidence/subject.js';
import { DAY, formatTime } from '../../text/duration.js';
import { backendsOf } from '../admission/interception.js';
import { afterControlPlane, onNode, placementOf } from './attribution.js';
import type { DatedTrouble, Origin, Troubled } from './attribution.js';
import { isCandidate, keyOfBuild } from './builds.js';
import { ATTRIBUTION_WINDOW, hasLasted, isAttributed, isWithin, STEADY_SHARE } from './history.js';
import { arrivalOf, describeBuild, isDrainOfRoll, isNewBuild, type Scene } from './scene.js';
import { lastSuccessOf } from './troubles.js';
import { topControllerOf, type LiveWorkload } from './workloads.js';

/** A workload, node or APIService that is in trouble or was a moment ago, with what is remembered of it. */
export interface Case {
  readonly subject: Subject;
  readonly workload?: LiveWorkload;
  /** Those that the record is about, the one that it describes first. Empty while it recovers. */
  readonly troubles: readonly DatedTrouble[];
  readonly record: Unhealthy;
}

type Attributed = DatedTrouble & { readonly origin?: Origin };

export function caseOfWorkload(
  troubled: Troubled,
  originOf: (trouble: DatedTrouble, troubled: Troubled) => Origin | undefined,
  scene: Scene,
): Case | undefined {
  const { workload, record: known, lastGood } = troubled;
  const all = troubled.troubles.map((trouble): Attributed => ({ ...trouble, origin: originOf(trouble, troubled) }));
  const attributed = all.filter(({ origin }) => origin);
  // What has been reported stays so through a new template or a restart. So does what only an earlier leader could tell.
  const isSettled = known !== undefined && isAttributed(known) && (known.severity !== undefined || !lastGood);
  const hasMore = all.length > (known?.otherFailing ?? 0);
  const troubles = attributed.length > 0 ? attributed : isSettled && !hasMore ? [] : all;
  const [first] = troubles.sort(
    (left, right) =>
      Number(left.isInconclusive ?? false) - Number(right.isInconclusive ?? false) ||
      Number(right.node?.subject.name === known?.node) - Number(left.node?.subject.name === known?.node) ||
      left.since - right.since,
  );
  const otherFailing = attributed.length > 0 ? all.length - attributed.length || undefined : known?.otherFailing;
  const hasBecomeDue = first !== undefined && isDue(fromFirstRun(first, troubled), workload, scene);
  const record = first
    ? { ...inTrouble(workload.key, first, known, isSettled, hasBecomeDue, scene), otherFailing }
    : known &&
      (workload.type === 'job'
        ? untilItSucceeds(known, workload, scene)
        : recovering(known, hasRecovered(workload), workload.settleTime, scene));
  if (!record) return undefined;
  const subject = topControllerOf(workload, scene);
  const name =
    workload.type === 'static' && record.node !== undefined ? `${subject.name}-${record.node}` : subject.name;
  return { subject: { ...subject, name }, workload, troubles, record };
}

/** A CronJob keeps only its last failed run, which may never be old enough. The record dates the first. */
function fromFirstRun(trouble: Attributed, { workload, record }: Troubled): Attributed {
  if (trouble.kind !== 'Failed' || !record || (trouble.origin && !isAttributed(record))) return trouble;
  const since = Date.parse(record.since);
  return since > (lastSuccessOf(workload) ?? 0) ? { ...trouble, since: Math.min(since, trouble.since) } : trouble;
}

function isDue({ kind, since, isInconclusive, origin }: Attributed, workload: LiveWorkload, scene: Scene): boolean {
  const { controlPlane } = scene.progress;
  // Controllers exit whenever an API server restarts. Several such restarts must not add up to one long failure.
  const isOfServers = kind === 'Crashing' && controlPlane && afterControlPlane(since, workload.settleTime, scene);
  const start =
    isOfServers && controlPlane.mixedAt !== undefined ? Math.max(since, Date.parse(controlPlane.mixedAt)) : since;
  const isWorthSaying =
    origin !== undefined || (kind !== 'Missing' && (workload.type !== 'job' || lastSuccessOf(workload) !== undefined));
  return isWorthSaying && !isInconclusive && !isRetrying(workload) && scene.now - start >= workload.settleTime;
}

function isRetrying({ type, pods }: LiveWorkload): boolean {
  return type === 'job' && pods.some(({ state }) => state === 'ready');
}

/** A DaemonSet on many nodes always has a Pod that is starting. */
function hasRecovered({ type, pods }: LiveWorkload): boolean {
  return type !== 'movable' || pods.every(({ state }) => state !== 'starting');
}

function inTrouble(
  object: string,
  trouble: Attributed,
  known: Unhealthy | undefined,
  keepsOrigin: boolean,
  isDue: boolean,
  scene: Scene,
): Unhealthy {
  const { kind, origin, node, pod } = trouble;
  const { cluster } = scene.evidence;
  const release = formatRelease(cluster?.newestRelease ?? cluster?.release ?? 0);
  const kept = keepsOrigin ? known : undefined;
  const afterUpgradeTo = kept?.afterUpgradeTo ?? (origin?.isRoll ? release : undefined);
  const afterDrain = afterUpgradeTo === undefined && (origin !== undefined || kept?.afterDrain) ? true : undefined;
  // Its own time replaces that of an older fault once it is attributed.
  const isSame = known !== undefined && (!origin || isAttributed(known));
  const since = isSame ? known.since : formatTime(trouble.since);
  const isReported = isDue || (isSame && known.severity !== undefined);
  const isKnownCrash =
    kind === 'Crashing' && isSame && known.severity !== undefined && pod?.traits.trouble === undefined;
  const nodeName = node?.subject.name ?? pod?.node;
  // A bad build is old once its repair arrives, and is still what the workload fails on.
  const isOnReplacedBuild =
    kept?.afterUpgradeTo !== undefined && kept.node === nodeName && !isNewBuild(node?.build, scene);
  const hasNewContext = origin && !isOnReplacedBuild && (origin.isRoll || afterUpgradeTo === undefined);
  return {
    object,
    since,
    lacksPods: (kind === 'Missing' && (!known || known.lacksPods)) || undefined,
    afterUpgradeTo,
    afterDrain,
    context: hasNewContext ? origin.context : kept?.context,
    node: nodeName,
    // A Pod that crashes says so in other words at each turn.
    reason: (isKnownCrash ? known.reason : undefined) ?? trouble.description,
    severity: !isReported
      ? undefined
      : afterUpgradeTo !== undefined
        ? 'Blocker'
        : afterDrain || isNearRoll(since, scene)
          ? 'Warning'
          : undefined,
    // It counts from the last crash, though the Pod is ready again.
    healthySince: trouble.isInconclusive && pod && 'crash' in pod && pod.crash ? formatTime(pod.crash.at) : undefined,
  };
}

function isNearRoll(since: string, { progress: { roll, movedAt } }: Scene): boolean {
  return roll !== undefined && since >= roll.startedAt && !hasLasted(movedAt, DAY, Date.parse(since));
}

/** A workload that was reported has to stay healthy for long enough that it is known not to crash again. */
function recovering(known: Unhealthy, isHealthy: boolean, settleTime: number, { now }: Scene): Unhealthy | undefined {
  // A drain leaves a StatefulSet short of a Pod for a moment, time and again.
  if (known.lacksPods && !known.severity) return undefined;
  const isSuspect = isAttributed(known) && !known.severity;
  const healthySince = known.healthySince ?? (isHealthy ? formatTime(now) : undefined);
  const isOver = isHealthy && hasLasted(healthySince, isSuspect ? settleTime * STEADY_SHARE : settleTime, now);
  return isOver ? undefined : { ...known, healthySince };
}

/** The Pods of a run that failed are often deleted. */
function untilItSucceeds(known: Unhealthy, workload: LiveWorkload, { now }: Scene): Unhealthy | undefined {
  if ((lastSuccessOf(workload) ?? 0) >= Date.parse(known.since)) return undefined;
  const isDue =
    known.afterUpgradeTo !== undefined && !isRetrying(workload) && hasLasted(known.since, workload.settleTime, now);
  return isDue ? { ...known, severity: 'Blocker' } : known;
}

export function caseOfNode(node: NodeState, known: Unhealthy | undefined, scene: Scene): Case | undefined {
  const { subject, build, readiness } = node;
  if (!node.notReady || node.isPreempted) return caseOfObject(subject, undefined, known, scene);
  const since = readiness?.since ?? (known ? Date.parse(known.since) : scene.now);
  const [{ roll }, { settleTime }] = [scene.progress, scene.policy];
  const drainedAt = scene.drains.get(subject.name)?.since;
  const originOf = (): Origin | undefined => {
    // Long after its roll, a build is just today's.
    const isNew = roll && isNewBuild(build, scene) && !hasLasted(roll.endedAt, DAY, since);
    if (isNew && since - arrivalOf(node, scene) <= ATTRIBUTION_WINDOW * settleTime)
      return { isRoll: true, context: `With the new ${describeBuild(node, scene)}` };
    // A node that was lost first is cordoned only to be taken away.
    const wasUpAt = (time: string): boolean =>
      since >= Math.min(Date.parse(time), scene.lastAuditAt) - STEADY_SHARE * settleTime;
    if (drainedAt !== undefined && (known !== undefined || wasUpAt(drainedAt)))
      return { isRoll: isDrainOfRoll(keyOfBuild(build), drainedAt, scene), context: 'Since it was drained' };
    if (known) return { isRoll: !known.afterDrain, context: known.context ?? '' };
    return scene.now - since < DAY && unreadyNewPools(scene).has(keyOfBuild(build))
      ? { isRoll: false, context: 'While other nodes are drained, and no node of its new pool is Ready' }
      : undefined;
  };
  const description = `it is not Ready${readiness?.reason ? `: ${readiness.reason}` : ''}`;
  return caseOfObject(subject, { kind: 'Unready', description, since, node, origin: originOf() }, known, scene);
}

/** During a drain, the builds of new pools that cannot take its Pods. No Pod lands there, so no roll would ever begin. */
const unreadyNewPools = memoize(({ evidence, policy, progress, drains, moves, now }: Scene): Set<string> => {
  const isRecent = ({ since }: Drain): boolean => isWithin(since, ATTRIBUTION_WINDOW * policy.settleTime, now);
  if (moves.size === 0 && ![...drains.values()].some(isRecent)) return new Set();
  const builds = new Set(progress.builds?.filter((build) => !build.role && isCandidate(build, now)).map(keyOfBuild));
  for (const { build, notReady } of evidence.nodeStates) if (!notReady) builds.delete(keyOfBuild(build));
  return builds;
});

export function caseOfApiService(
  api: ApiService,
  known: Unhealthy | undefined,
  cases: readonly Case[],
  scene: Scene,
): Case | undefined {
  if (!api.unavailable) return caseOfObject(api.subject, undefined, known, scene);
  const { since = scene.now, reason = 'no reason is given' } = api.unavailable;
  const { settleTime } = scene.policy;
  const backends = backendsOf(api, scene) ?? [];
  const pods = backends.flatMap((group) => [...group.pods.values()]);
  const serving = new Set<DatedTrouble['pod']>(pods);
  const ofBackend = cases.find(({ troubles }) => troubles.some(({ pod }) => serving.has(pod)))?.record;
  const originOf = (): Origin | undefined => {
    if (ofBackend)
      return isAttributed(ofBackend) ? { isRoll: !ofBackend.afterDrain, context: ofBackend.context ?? '' } : undefined;
    // A backend that is only starting has a case of its own once it is overdue.
    if (pods.length > 0 && pods.every(({ unready }) => unready)) return undefined;
    const isUnchanged = (time: number): boolean =>
      backends.every((group) => (scene.workloads.controllerOf(group)?.templateChangedAt ?? 0) <= time);
    const [moved] = pods.flatMap((pod) => {
      const node = scene.workloads.nodeOf(pod);
      if (!node || !isNewBuild(node.build, scene)) return [];
      return Math.abs(since - placementOf(pod, node, scene)) <= ATTRIBUTION_WINDOW * settleTime ? node : [];
    });
    const { roll } = scene.progress;
    if (!roll || !isUnchanged(Date.parse(roll.startedAt))) return undefined;
    return moved && !hasLasted(roll.endedAt, settleTime, since)
      ? onNode(moved, scene)
      : afterControlPlane(since, settleTime, scene);
  };
  const trouble = {
    kind: 'Unready',
    description: `it is not available: ${reason}`,
    since,
    origin: originOf(),
  } as const;
  return caseOfObject(api.subject, trouble, known, scene);
}

/** A node or an APIService is followed only once its trouble is attributed. */
function caseOfObject(
  subject: Subject,
  trouble: Attributed | undefined,
  known: Unhealthy | undefined,
  scene: Scene,
): Case | undefined {
  const { settleTime } = scene.policy;
  const isReported = known?.severity !== undefined;
  if (!trouble) {
    const record = known && isReported ? recovering(known, true, settleTime, scene) : undefined;
    return record && { subject, troubles: [], record };
  }
  if (!trouble.origin && !isReported) return undefined;
  const hasBecomeDue = scene.now - trouble.since >= settleTime;
  const record = inTrouble(keyOfObject(subject), trouble, known, isReported, hasBecomeDue, scene);
  return { subject, troubles: [trouble], record };
}
