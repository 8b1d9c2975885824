import type { Build, Template, Unhealthy } from '../../api/memory.js';
import { groupBy } from '../../collections/group-by.js';
import { memoize } from '../../collections/memoize.js';
import type { NodeState } from '../../evidence/nodes.js';
import type { Workload } from '../../evidence/objects.js';
import { ATTRIBUTION_WINDOW } from './history.js';
import { arrivalOf, isNewBuild, type Scene } from './scene.js';
import { latestFirst, type Crashes, type Trouble } from './troubles.js';
import { isReady, isSameTemplate, type LiveWorkload } from './workloads.js';

/** What the last audit saw of a workload. There is too much of it to store, so a new leader does without. */
export interface Trace extends Crashes {
  readonly lastGood?: LastGood;
  /** The nodes that have had this static Pod, and the pools in which every node had. */
  readonly homes?: { readonly nodes: ReadonlySet<string>; readonly pools: ReadonlySet<string | undefined> };
}

/** The last template and build on which a workload was known to work. */
export interface LastGood {
  readonly template: Template;
  readonly build: Build;
  /** When that template first ran, and the workload as it was then. */
  readonly since: number;
  readonly spec?: Workload;
  /** How many Pods were ready when it last lacked none. */
  readonly ready: number;
}

const NONE = new Map<string, number>();

export function nextTrace(
  workload: LiveWorkload,
  troubles: readonly Trouble[],
  last: Trace | undefined,
  scene: Scene,
): Trace {
  const crashing = troubles.flatMap(({ kind, pod, since }) =>
    kind === 'Crashing' && pod && since !== undefined ? [[pod.name, since] as const] : [],
  );
  return {
    workload,
    seenAt: scene.now,
    lastGood: lastGoodOf(workload, troubles.length === 0, last?.lastGood, scene),
    crashingSince: crashing.length > 0 ? new Map(crashing) : NONE,
    homes: workload.type === 'static' ? homesOf(workload, last?.homes, scene) : undefined,
  };
}

function lastGoodOf(
  workload: LiveWorkload,
  isWhole: boolean,
  last: LastGood | undefined,
  scene: Scene,
): LastGood | undefined {
  const { type, spec, pods, ended, settleTime } = workload;
  const good =
    type === 'job'
      ? ended.filter(({ outcome }) => outcome === 'Succeeded')
      : pods.filter(isReady).map(({ pod }) => pod);
  const pod = good.sort(latestFirst).find((one) => {
    // A new template has shown that it works only once it has run for settleTime.
    const isYoung = type !== 'job' && scene.now - one.startedAt < settleTime;
    if (isYoung && last && !isSameTemplate(last.template, one.traits)) return false;
    const node = scene.workloads.nodeOf(one);
    if (!node || !isNewBuild(node.build, scene)) return node !== undefined;
    const arrival = arrivalOf(node, scene);
    // A new build has proved itself once it is too late to blame it.
    return type === 'job'
      ? one.startedAt >= arrival
      : scene.now - Math.max(one.startedAt, arrival) > ATTRIBUTION_WINDOW * settleTime;
  });
  const build = pod && scene.workloads.nodeOf(pod)?.build;
  if (!pod || !build) return last;
  const same = last && isSameTemplate(last.template, pod.traits) ? last : undefined;
  const ready = isWhole && good.length >= (spec?.desiredPods ?? 0) ? good.length : (last?.ready ?? good.length);
  const since =
    same?.since ?? good.findLast(({ traits }) => isSameTemplate(traits, pod.traits))?.startedAt ?? pod.startedAt;
  return {
    template: pod.traits,
    build,
    since,
    spec: same?.template.revision === pod.traits.revision ? (same?.spec ?? spec) : spec,
    ready,
  };
}

const readyNodesByPool = memoize((nodes: readonly NodeState[]) =>
  groupBy(
    nodes.filter(({ notReady }) => !notReady),
    ({ build }) => build.pool,
  ),
);

function homesOf({ pods }: LiveWorkload, last: Trace['homes'], scene: Scene): Trace['homes'] {
  const running = new Set(pods.flatMap(({ pod }) => pod.node ?? []));
  // Outside a roll, a static Pod that goes was taken away on purpose.
  const kept = scene.isRolling ? last : undefined;
  const nodes = [...running, ...(kept?.nodes ?? [])].filter((node) => scene.workloads.nodeOf({ node }));
  const ready = readyNodesByPool(scene.evidence.nodeStates);
  const pools = [...new Set(pods.flatMap(({ node }) => node?.build.pool ?? []))].filter((pool) =>
    (ready.get(pool) ?? []).every(({ subject }) => running.has(subject.name)),
  );
  return { nodes: new Set(nodes), pools: new Set([...pools, ...(kept?.pools ?? [])]) };
}

/** A static Pod has no controller to say that it is missing. */
export function missingStaticPods(
  { type, pods }: LiveWorkload,
  trace: Trace | undefined,
  record: Unhealthy | undefined,
  { evidence, workloads }: Scene,
): Trouble[] {
  if (type !== 'static') return [];
  const running = new Set(pods.map(({ pod }) => pod.node));
  const reportedOn = record?.afterUpgradeTo === undefined ? undefined : record.node;
  const expected = new Set([
    ...[reportedOn, ...(trace?.homes?.nodes ?? [])].flatMap((node) => workloads.nodeOf({ node }) ?? []),
    ...[...(trace?.homes?.pools ?? [])].flatMap((pool) => readyNodesByPool(evidence.nodeStates).get(pool) ?? []),
  ]);
  return [...expected]
    .filter(({ subject, notReady }) => !notReady && !running.has(subject.name))
    .map((node) => ({ kind: 'Missing', description: 'this static Pod is gone', node }));
}
