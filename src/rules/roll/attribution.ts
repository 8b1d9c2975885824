import type { Template, Unhealthy } from '../../api/memory.js';
import { groupBy } from '../../collections/group-by.js';
import { memoize } from '../../collections/memoize.js';
import type { NodeState } from '../../evidence/nodes.js';
import type { Workload } from '../../evidence/objects.js';
import { meets } from '../nodes/placement.js';
import { keyOfBuild } from './builds.js';
import { ATTRIBUTION_WINDOW, isAttributed, isLoneCrash, isWithin } from './history.js';
import { arrivalOf, describeBuild, isDrainOfRoll, isNewBuild, type Scene } from './scene.js';
import type { LastGood } from './traces.js';
import { lastSuccessOf, type Trouble } from './troubles.js';
import { isReady, isSameTemplate, readyPodsOf, type LiveWorkload, type PodState } from './workloads.js';

/** The change that a trouble belongs to. */
export interface Origin {
  /** False for a drain before any roll. */
  readonly isRoll: boolean;
  /** Begins a sentence. */
  readonly context: string;
}

export type DatedTrouble = Trouble & { readonly since: number };

/** A workload in trouble, with what is known of its past. */
export interface Troubled {
  readonly workload: LiveWorkload;
  readonly troubles: readonly DatedTrouble[];
  readonly record?: Unhealthy;
  readonly lastGood?: LastGood;
}

/** Gives the function that attributes one trouble. Whatever it cannot tie to a change has no origin. */
export function attributionAmong(
  candidates: readonly Troubled[],
  scene: Scene,
): (trouble: DatedTrouble, troubled: Troubled) => Origin | undefined {
  const shared = sharedNodeFaults(candidates, scene);
  const siblingsIn = memoize<LiveWorkload, Map<string, Siblings>>(() => new Map());
  return (trouble, troubled) => {
    const { node, pod, nodeFault = '' } = trouble;
    const [siblings, key] = [siblingsIn(troubled.workload), [pod?.traits.revision, pod?.traits.image].join()];
    const alike =
      siblings.get(key) ??
      (siblings.size < MAX_TEMPLATES ? siblingsOf(troubled.workload, pod?.traits, scene) : NO_SIBLINGS);
    siblings.set(key, alike);
    if (node && isNewBuild(node.build, scene)) {
      const isShared = shared.has(nodeFault) && !wasUnwellBefore(placementOf(trouble.pod, node, scene), troubled);
      const follows =
        troubled.workload.type === 'job'
          ? failsAtFirstRun(trouble, node, troubled, scene)
          : failsOnNewBuild(trouble, node, troubled, alike, scene);
      if (isShared || follows) return onNode(node, scene);
    }
    return (
      ofMove(trouble, troubled, alike, scene) ??
      ofDaemonSet(trouble, troubled, scene) ??
      ofControlPlane(trouble, troubled, scene)
    );
  };
}

export function onNode(node: NodeState, scene: Scene): Origin {
  return { isRoll: true, context: `On the node ${node.subject.name}, which has the new ${describeBuild(node, scene)}` };
}

/** How the Pods of one template do on the old build and on the new. Those that are starting say nothing yet. */
interface Siblings {
  readonly runOnOld: boolean;
  readonly failOnOld: boolean;
  readonly allFailOnNew: boolean;
  /** The builds on which one has been ready for too long for the build to be at fault. */
  readonly provenBuilds: ReadonlySet<string>;
}

/** Each template is compared with every Pod of its workload. Past so many, a Pod is judged by itself. */
const MAX_TEMPLATES = 50;
const NO_SIBLINGS: Siblings = { runOnOld: false, failOnOld: false, allFailOnNew: false, provenBuilds: new Set() };

const firstUnreadyStartOf = memoize(({ pods }: LiveWorkload) =>
  pods.reduce((first, one) => (isReady(one) ? first : Math.min(first, one.pod.startedAt)), Infinity),
);
const firstFailedRunOf = memoize(({ ended }: LiveWorkload) =>
  ended.reduce(
    (first, { outcome, startedAt }) => (outcome === 'Failed' ? Math.min(first, startedAt) : first),
    Infinity,
  ),
);

function siblingsOf(workload: LiveWorkload, template: Template | undefined, scene: Scene): Siblings {
  const same = workload.pods.filter(
    ({ pod, node, state }) =>
      state !== 'starting' &&
      node &&
      !node.notReady &&
      (workload.type === 'static' || (template && isSameTemplate(template, pod.traits))),
  );
  const sides = groupBy(same, ({ node }) => isNewBuild(node?.build, scene));
  const [old = [], fresh = []] = [sides.get(false), sides.get(true)];
  const ready = old.filter(isReady).length;
  const hasProved = ({ pod, node }: PodState): boolean =>
    scene.now - Math.max(pod.readySince ?? pod.startedAt, node ? arrivalOf(node, scene) : 0) >
    ATTRIBUTION_WINDOW * workload.settleTime;
  return {
    runOnOld: ready > old.length / 2,
    failOnOld: ready < old.length / 2,
    allFailOnNew: fresh.length > 1 && !fresh.some(isReady),
    provenBuilds: new Set(
      fresh.flatMap((one) => (one.node && isReady(one) && hasProved(one) ? keyOfBuild(one.node.build) : [])),
    ),
  };
}

/** When a Pod came to its node's present build. */
export function placementOf(pod: Trouble['pod'], node: NodeState, scene: Scene): number {
  return Math.max(pod?.startedAt ?? 0, arrivalOf(node, scene));
}

function wasUnwellBefore(time: number, { workload, record, lastGood }: Troubled): boolean {
  if (!record || record.lacksPods || isAttributed(record)) return false;
  const since = Date.parse(record.since);
  const hadWorked = lastGood !== undefined && since - lastGood.since >= workload.settleTime;
  // A stored time is rounded down to the second.
  return since < time - 1000 && !(hadWorked && isLoneCrash(record));
}

function failsOnNewBuild(
  trouble: DatedTrouble,
  node: NodeState,
  troubled: Troubled,
  siblings: Siblings,
  scene: Scene,
): boolean {
  const { workload, lastGood } = troubled;
  if (siblings.runOnOld && siblings.allFailOnNew) return true;
  const placedAt = placementOf(trouble.pod, node, scene);
  const window = ATTRIBUTION_WINDOW * workload.settleTime;
  const isOnEveryNode = workload.type === 'daemon' || workload.type === 'static';
  const isProven =
    siblings.provenBuilds.has(keyOfBuild(node.build)) &&
    !(isOnEveryNode && isWithin(scene.progress.movedAt, window, scene.now));
  // A refused Pod is replaced at once, so the latest is younger than the trouble.
  const earliest = trouble.kind === 'Refused' ? arrivalOf(node, scene) : placedAt;
  if (trouble.since - placedAt > window || siblings.failOnOld || isProven) return false;
  if (siblings.runOnOld) return trouble.since >= arrivalOf(node, scene) - window;
  const ranOnOld = lastGood ? !isNewBuild(lastGood.build, scene) : isWithin(scene.progress.movedAt, window, scene.now);
  return (
    ranOnOld &&
    !wasUnwellBefore(earliest, troubled) &&
    isUnchanged(trouble, troubled, Date.parse(scene.progress.roll?.startedAt ?? ''))
  );
}

function failsAtFirstRun(trouble: DatedTrouble, node: NodeState, troubled: Troubled, scene: Scene): boolean {
  const { workload, lastGood } = troubled;
  const succeededAt = lastSuccessOf(workload);
  if (succeededAt === undefined || !scene.progress.roll || wasUnwellBefore(trouble.pod?.startedAt ?? 0, troubled))
    return false;
  const { endedAt } = scene.progress.roll;
  const ranOnOld = lastGood
    ? !isNewBuild(lastGood.build, scene)
    : endedAt === undefined || succeededAt < Date.parse(endedAt);
  const failsAnyway = firstFailedRunOf(workload) < succeededAt;
  const isSame =
    (workload.spec?.templateChangedAt ?? 0) <= succeededAt &&
    (!lastGood || lastGood.template.image === trouble.pod?.traits.image);
  return ranOnOld && isSame && !failsAnyway && (trouble.pod?.startedAt ?? 0) >= arrivalOf(node, scene);
}

/** Its displaced Pods were well, and what should replace them is not. */
function ofMove(trouble: DatedTrouble, troubled: Troubled, { failOnOld }: Siblings, scene: Scene): Origin | undefined {
  const { workload } = troubled;
  const { pod, node } = trouble;
  const move = scene.moves.get(workload.key);
  if (!move || readyPodsOf(workload) >= move.ready) return undefined;
  const since = Date.parse(move.since);
  // However young a template is, it found a node before the move.
  const hasLostItsPlace = pod && !node && move.templates.some((template) => isSameTemplate(template, pod.traits));
  const isReplacement =
    (!pod || pod.startedAt >= since) &&
    (hasLostItsPlace === true || (pod && !troubled.lastGood) || isUnchanged(trouble, troubled, since));
  // If the Pods that stayed fail as well, something else is wrong.
  const hasOtherCause = failOnOld && firstUnreadyStartOf(workload) < since;
  if (!isReplacement || hasOtherCause) return undefined;
  if (node && isNewBuild(node.build, scene) && scene.roles.get(move.build) !== 'new') return onNode(node, scene);
  const isRoll = isDrainOfRoll(move.build, move.latest, scene);
  if (!move.drained && !(isRoll && scene.roles.get(move.build) === 'old')) return undefined;
  return {
    isRoll,
    context: `Since ${move.node === undefined ? 'an old node' : `the node ${move.node}`} was ${move.drained ? 'drained' : 'replaced'}`,
  };
}

const newNodesLatestFirst = memoize((scene: Scene) =>
  scene.evidence.nodeStates
    .filter(({ build }) => isNewBuild(build, scene))
    .sort((left, right) => arrivalOf(right, scene) - arrivalOf(left, scene)),
);

/** It gets no Pod on the new nodes that it selects. */
function ofDaemonSet(trouble: DatedTrouble, troubled: Troubled, scene: Scene): Origin | undefined {
  const { workload, record } = troubled;
  if (workload.type !== 'daemon' || trouble.pod || !scene.isRolling) return undefined;
  const covered = new Set(workload.pods.map(({ pod }) => pod.node));
  const node = newNodesLatestFirst(scene).find(
    (one) => !covered.has(one.subject.name) && meets(one, workload.spec?.needs?.nodeTerms),
  );
  if (!node) return undefined;
  const arrival = arrivalOf(node, scene);
  const follows = Math.abs(trouble.since - arrival) <= workload.settleTime || record?.afterUpgradeTo !== undefined;
  return follows && !wasUnwellBefore(arrival, troubled) && isUnchanged(trouble, troubled, arrival)
    ? onNode(node, scene)
    : undefined;
}

function ofControlPlane(trouble: DatedTrouble, troubled: Troubled, scene: Scene): Origin | undefined {
  const { workload, lastGood } = troubled;
  const origin = afterControlPlane(trouble.since, workload.settleTime, scene);
  const after = Date.parse(scene.progress.controlPlane?.after ?? '');
  if (!origin || wasUnwellBefore(after, troubled) || (workload.type === 'job' && lastSuccessOf(workload) === undefined))
    return undefined;
  const isOld =
    workload.type === 'static' || ((lastGood?.since ?? 0) <= after && isUnchanged(trouble, troubled, after));
  // A new Pod that finds no room, or is one too many for a quota, comes from a scale-up or a lost node.
  const hasLostPods = trouble.pod
    ? trouble.kind !== 'Unready' || trouble.pod.startedAt <= after
    : workload.type === 'static' || readyPodsOf(workload) < (lastGood?.ready ?? Infinity);
  return isOld && hasLostPods ? origin : undefined;
}

export function afterControlPlane(
  since: number,
  settleTime: number,
  { progress: { controlPlane } }: Scene,
): Origin | undefined {
  if (!controlPlane) return undefined;
  const { to, after, by } = controlPlane;
  const window = ATTRIBUTION_WINDOW * settleTime;
  const follows = since >= Date.parse(after) && since <= Date.parse(by) + window;
  return follows ? { isRoll: true, context: `Since the control plane changed to ${to}` } : undefined;
}

/** Whether it fails with the template that worked. With no memory of that, nobody may have written to it since `before`. */
function isUnchanged({ pod }: Trouble, { workload: { type, spec }, lastGood }: Troubled, before: number): boolean {
  if (type === 'static') return true;
  if (pod && lastGood) return isSameTemplate(lastGood.template, pod.traits);
  if (!pod && !spec) return true;
  const templateIn = ({ revision, restartedAt, images }: Workload): Template => ({
    revision,
    restartedAt,
    image: images.join(),
  });
  return spec && lastGood?.spec
    ? isSameTemplate(templateIn(lastGood.spec), templateIn(spec))
    : (spec?.templateChangedAt ?? Infinity) <= before;
}

/** The nodes' own faults that several workloads have on the new build, and fewer on any other. */
function sharedNodeFaults(candidates: readonly Troubled[], scene: Scene): Set<string> {
  if (!scene.isRolling) return new Set();
  const faults = candidates.flatMap(({ workload, troubles }) =>
    troubles.flatMap(({ nodeFault, node }) =>
      nodeFault === undefined ? [] : { nodeFault, key: workload.key, isNew: isNewBuild(node?.build, scene) },
    ),
  );
  const shared = [...groupBy(faults, ({ nodeFault }) => nodeFault)].filter(([, all]) => {
    const workloadsWhere = (wanted: boolean): number =>
      new Set(all.flatMap(({ key, isNew }) => (isNew === wanted ? key : []))).size;
    return workloadsWhere(true) > Math.max(1, workloadsWhere(false));
  });
  return new Set(shared.map(([fault]) => fault));
}
