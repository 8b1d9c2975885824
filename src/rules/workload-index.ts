import { keyOfObject, refOf, serviceAccountOf } from '../api/finding.js';
import type { ObjectRef, Owner } from '../api/report.js';
import { isBuiltIn } from '../catalog/kinds.js';
import { productOf, type CallRecord } from '../evidence/calls.js';
import type { Evidence } from '../evidence/evidence.js';
import type { NodeState } from '../evidence/nodes.js';
import type { ApiService, Controller, Labels, LabelSelector, Workload } from '../evidence/objects.js';
import type { Pod, PodEvent, PodGroup, PodTraits } from '../evidence/pods.js';
import type { Subject } from '../evidence/subject.js';
import { groupBy } from '../collections/group-by.js';
import { memoize } from '../collections/memoize.js';
import { sum } from '../collections/sum.js';
import { LabelIndex } from './label-index.js';

type CallerIdentity = Pick<CallRecord, 'username' | 'userAgent' | 'pods'>;

/** How many different selectors are tried on the average Pod of a namespace. A real one meets a handful. */
export const SELECTORS_PER_POD = 200;

const podIndexOf = memoize(
  (groups: readonly PodGroup[]) =>
    new LabelIndex(groups, ({ labels }) => labels, { triesEach: SELECTORS_PER_POD, costOf: ({ pods }) => pods.size }),
);
const templateIndexOf = memoize((all: readonly Workload[]) => new LabelIndex(all, ({ podLabels = {} }) => podLabels));
const podsByAccount = memoize((all: readonly PodGroup[]) => groupBy(all, ({ serviceAccount }) => serviceAccount));
const workloadsByName = memoize((all: readonly Workload[]) => groupBy(all, ({ subject }) => subject.name));
const workloadsByAccount = memoize((all: readonly Workload[]) => groupBy(all, ({ serviceAccount }) => serviceAccount));
const groupsByPod = memoize(
  (groups: readonly PodGroup[]) =>
    new Map(groups.flatMap((group) => [...group.pods.keys()].map((name) => [name, group]))),
);
/** Undefined for a program that several run. */
const workloadByProgram = memoize((all: readonly Workload[]) => {
  const byProgram = new Map<string | undefined, Workload | undefined>();
  for (const workload of all.filter(({ controller }) => !isBuiltIn(controller, 'CronJob')))
    for (const program of programsOf(workload)) byProgram.set(program, byProgram.has(program) ? undefined : workload);
  return byProgram;
});

/** Follows pods, service accounts and field managers to the workload that someone owns. */
export class WorkloadIndex {
  readonly #all: readonly Workload[];
  readonly #workloads: Map<string | undefined, Workload[]>;
  readonly #podGroups: Map<string | undefined, PodGroup[]>;
  readonly #services: Map<string, Labels>;
  readonly #nodes: Map<string | undefined, NodeState>;
  readonly #events: Map<string, PodEvent>;
  readonly #controllers: Map<string, Controller | undefined>;
  #controlled?: Map<Workload | undefined, PodGroup[]>;
  #firstStarts?: Map<Workload | undefined, number>;

  constructor(evidence: Evidence) {
    this.#services = new Map(
      evidence.services.map(({ namespace, name, selector }) => [[namespace, name].join(), selector]),
    );
    this.#nodes = new Map(evidence.nodeStates.map((node) => [node.subject.name, node]));
    this.#events = new Map(evidence.podEvents.map((event) => [keyOfObject(event.object), event]));
    this.#controllers = new Map(evidence.controlled.map(({ object, controller }) => [keyOfObject(object), controller]));
    this.#all = evidence.workloads;
    this.#workloads = groupBy(evidence.workloads, ({ subject }) => subject.namespace);
    this.#podGroups = groupBy(evidence.podGroups, ({ subject }) => subject.namespace);
  }

  /** By the labels of their templates. */
  selectedBy(namespace: string | undefined, selector: Partial<LabelSelector>): readonly Workload[] {
    return templateIndexOf(this.#in(namespace)).select(selector);
  }

  at(subject: Subject): Workload | undefined {
    return this.#find(subject.namespace, subject);
  }

  nodeOf({ node }: Pick<Pod, 'node'>): NodeState | undefined {
    return this.#nodes.get(node);
  }

  /** The latest Event that says why a Pod does not start, or why a controller creates none. */
  eventOn(object: ObjectRef): PodEvent | undefined {
    return this.#events.size > 0 ? this.#events.get(keyOfObject(object)) : undefined;
  }

  /** What controls a workload, a ReplicaSet or a custom resource, as far as that was read. */
  parentOf(subject: Subject): Subject | undefined {
    const controller = this.at(subject)?.controller ?? this.#controllers.get(keyOfObject(subject));
    if (!controller) return undefined;
    const parent = { ...subject, group: undefined, resource: undefined, ...controller };
    return this.at(parent)?.subject ?? parent;
  }

  podsControlledBy(workload: Workload): readonly PodGroup[] {
    this.#controlled ??= groupBy([...this.#podGroups.values()].flat(), (group) => this.controllerOf(group));
    return this.#controlled.get(workload) ?? [];
  }

  /** When its oldest Pod started. */
  firstStartOf(workload: Workload): number {
    this.#firstStarts ??= new Map(
      [...this.#podGroups.values()]
        .flatMap((groups) => groups.flatMap((group) => [...group.pods.values()]))
        .sort((left, right) => right.startedAt - left.startedAt)
        .map(({ traits, startedAt }) => [this.ofPods(traits), startedAt]),
    );
    return this.#firstStarts.get(workload) ?? Infinity;
  }

  groupOf({ namespace, name }: Pick<ObjectRef, 'namespace' | 'name'>): PodGroup | undefined {
    return groupsByPod(this.#podGroupsIn(namespace)).get(name);
  }

  podGroupsSelectedBy(
    namespace: string | undefined,
    selector: Partial<LabelSelector> | undefined,
  ): readonly PodGroup[] {
    return selector ? podIndexOf(this.#podGroupsIn(namespace)).select(selector) : [];
  }

  /** Undefined for a Service that has none, or does not exist. */
  selectorOf(service: ApiService['service'] | undefined): Partial<LabelSelector> | undefined {
    const matchLabels = service && this.#services.get([service.namespace, service.name].join());
    return matchLabels && { matchLabels };
  }

  /** The workload that controls some pods directly; a ReplicaSet stands for its Deployment. */
  controllerOf({ subject: { namespace }, controller }: PodTraits): Workload | undefined {
    if (!controller || !isBuiltIn(controller, 'ReplicaSet')) return this.#find(namespace, controller);
    if (this.#controllers.size > 0 && this.#controllers.has(keyOfObject({ namespace, ...controller })))
      return undefined;
    return this.#find(namespace, { kind: 'Deployment', name: controller.name.replace(/-[^-]+$/, '') });
  }

  /** The workload at the top of some pods' chain: a Job gives way to its CronJob. */
  ofPods(group: PodTraits): Workload | undefined {
    const workload = this.controllerOf(group);
    return this.#find(group.subject.namespace, workload?.controller) ?? workload;
  }

  /** The pods that could have made a caller's calls, with when they started. */
  podsOf({ username, pods }: CallerIdentity): { group: PodGroup; name: string; startedAt: number }[] {
    const account = serviceAccountOf(username);
    if (!account) return [];
    return (podsByAccount(this.#podGroupsIn(account.namespace)).get(account.name) ?? [])
      .flatMap((group) => [...group.pods].map(([name, { startedAt }]) => ({ group, name, startedAt })))
      .filter(({ name }) => pods.length === 0 || pods.includes(name));
  }

  /** A caller's workload. When several share its service account and nothing tells them apart, it is not guessed. */
  ofCaller(caller: CallerIdentity): Workload | undefined {
    const account = serviceAccountOf(caller.username);
    if (!account) return undefined;
    const running = this.podsOf(caller);
    const [named] = caller.pods.length > 0 ? running : [];
    if (named) return this.ofPods(named.group) ?? workloadOfPods(named.group, named.name);

    const candidates = (workloadsByAccount(this.#in(account.namespace)).get(account.name) ?? []).filter(
      (workload) => !this.#find(account.namespace, workload.controller),
    );
    const byPodName = candidates
      .filter(({ subject }) => caller.pods.some((pod) => pod.startsWith(`${subject.name}-`)))
      .sort((left, right) => right.subject.name.length - left.subject.name.length);
    const byProgram = candidates.filter((workload) => programsOf(workload).has(productOf(caller.userAgent)));
    const alone = candidates.length === 0 ? only(running) : undefined;
    return byPodName[0] ?? only(candidates) ?? only(byProgram) ?? (alone && workloadOfPods(alone.group, alone.name));
  }

  /** The one workload that runs a program. A field manager is named after its program unless it chooses otherwise. */
  ofProgram(program: string): Workload | undefined {
    return workloadByProgram(this.#all).get(program);
  }

  #in(namespace: string | undefined): readonly Workload[] {
    return this.#workloads.get(namespace) ?? [];
  }

  #podGroupsIn(namespace: string | undefined): readonly PodGroup[] {
    return this.#podGroups.get(namespace) ?? [];
  }

  #find(namespace: string | undefined, controller: Controller | undefined): Workload | undefined {
    const namesakes = controller && workloadsByName(this.#in(namespace)).get(controller.name);
    return namesakes?.findLast(
      ({ subject }) => subject.kind === controller?.kind && subject.group === controller.group,
    );
  }
}

export const countPods = memoize((groups: readonly PodGroup[]) => sum(groups.map(({ pods }) => pods.size)));

export function ownerOf({ subject, images }: Workload): Owner {
  return { ...refOf(subject), image: images[0], ...subject.managedBy };
}

export function helmOwnerOf({ namespace, name }: Subject): Owner {
  return { kind: 'HelmRelease', namespace, name, helmRelease: name };
}

/** For Pods whose workload we do not read: names their controller, such as a custom resource, or else the Pod itself. */
export function workloadOfPods(group: PodTraits, podName: string): Workload {
  const { controller, serviceAccount, image } = group;
  const isOwn = !controller || isBuiltIn(controller, 'Node');
  const subject: Subject = {
    ...group.subject,
    ...(isOwn ? { name: podName } : { ...controller, resource: undefined }),
  };
  return { subject, serviceAccount, images: image === undefined ? [] : [image] };
}

function programsOf({ subject, images }: Workload): Set<string | undefined> {
  return new Set([
    subject.name,
    ...images.map((image) => /^[^:@]*/.exec(image.slice(image.lastIndexOf('/') + 1))?.[0]),
  ]);
}

function only<Item>(items: readonly Item[]): Item | undefined {
  return items.length === 1 ? items[0] : undefined;
}
