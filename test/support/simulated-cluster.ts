import { parseSettings } from '../../src/api/settings.js';
import { judge, judgeWith } from '../../src/audit/judge.js';
import { splitApiVersion } from '../../src/catalog/api-id.js';
import { parseRelease } from '../../src/catalog/release.js';
import { Collector } from '../../src/evidence/collect/collector.js';
import { mergeFacts, type Facts } from '../../src/evidence/evidence.js';
import { eventsBetween } from '../../src/operator/status-writer.js';
import { isNews, nextStatus } from '../../src/operator/status.js';
import type { Sighting } from '../../src/rules/roll/follow.js';
import type { RememberedReport } from '../../src/rules/roll/history.js';
import { DAY, formatTime, MINUTE, SECOND } from '../../src/text/duration.js';
import { clusterAt, NOW } from './evidence.js';

// Controllers, a scheduler and kubelets in a few lines each, on a clock of their own, for rolls that take hours.
// Their objects go through the real reducers. test/cluster/following.test.ts has real controllers.

/** `restarts` is ready for 75 seconds between exits, and `stumbles` exits once. */
export type Fate =
  'ready' | 'crashes' | 'restarts' | 'stumbles' | 'unready' | 'sandbox' | 'no-network' | 'refused' | 'pending';

export interface App {
  name: string;
  /** A Rollout owns ReplicaSets, and a Kafka its Pods. Neither is read. */
  kind?: 'Deployment' | 'StatefulSet' | 'DaemonSet' | 'CronJob' | 'Rollout' | 'Kafka' | 'Static';
  replicas?: number;
  /** Asked when a Pod is made, and for a Pod that stays whenever the answer may have changed. */
  fate?: (node: SimulatedNode, app: App) => Fate;
  startsIn?: number;
  /** How often the Pods that have been there for long restarted at first. */
  earlyRestarts?: number;
  maxUnavailable?: number;
  revision?: number;
  image?: string;
  /** The controller cannot create Pods, for this reason. */
  refusal?: string;
  changedAt?: number;
  succeededAt?: number;
  podSpec?: object;
  annotations?: object;
  /** Only for the rules to read. `runsOn` decides where its Pods go. */
  nodeSelector?: object;
  runsOn?: (node: SimulatedNode) => boolean;
}

export interface SimulatedNode {
  name: string;
  pool?: string;
  kernel: string;
  kubelet: string;
  osImage: string;
  labels?: object;
  createdAt: number;
  /** It is Ready from then on. */
  readyAt: number;
  /** When it went down to reboot. */
  downAt?: number;
  lostAt?: number;
  isCordoned?: boolean;
  isDraining?: boolean;
}

interface SimulatedPod {
  name: string;
  app: App;
  template: { revision: number; image: string; annotations?: object };
  node?: SimulatedNode;
  createdAt: number;
  fate: Fate;
  fateSince: number;
}

const LONG_AGO = NOW - 90 * DAY;
const GROUPS = {
  Rollout: 'argoproj.io/v1alpha1',
  Kafka: 'kafka.strimzi.io/v1beta2',
  Node: 'v1',
  Job: 'batch/v1',
  CronJob: 'batch/v1',
};
const CLUSTERS = new Map<number, ReturnType<typeof clusterAt>>();

export class SimulatedCluster {
  now = NOW;
  step = 10 * SECOND;
  servers = ['v1.33.4'];
  spec: object = {};
  /** More facts, such as a gap. */
  facts: Partial<Facts> = {};
  /** More objects, such as an APIService. */
  objects: object[] = [];
  readonly nodes = new Map<string, SimulatedNode>();
  readonly apps = new Map<string, App>();
  pods: SimulatedPod[] = [];
  report!: RememberedReport;
  /** Every report since it was last emptied. */
  reports: RememberedReport[] = [];
  /** What the operator would have written. */
  status: ReturnType<typeof nextStatus> = {};
  writes = 0;
  readonly events: string[] = [];
  #sighting?: Sighting;
  #serial = 0;
  #reduced = new Map<string, Partial<Facts> | undefined>();
  readonly #collector = new Collector(() => false, ['team']);

  /** Nodes and apps that have been there for long. */
  constructor(nodes: (string | (Partial<SimulatedNode> & { name: string }))[], apps: App[] = []) {
    this.now = LONG_AGO;
    for (const node of nodes) this.addNode(...((typeof node === 'string' ? [node] : [node.name, node]) as [string]));
    for (const app of apps) this.addApp(app);
    this.now += MINUTE;
    this.reconcile();
    this.now = NOW;
  }

  addNode(name: string, options: Partial<SimulatedNode> = {}): SimulatedNode {
    const build = { pool: 'general', kernel: '6.1.140', kubelet: 'v1.33.4', osImage: 'Amazon Linux 2023.6' };
    const node = { name, ...build, createdAt: this.now, readyAt: this.now + 30 * SECOND, ...options };
    this.nodes.set(name, node);
    return node;
  }

  addApp(app: App): void {
    this.apps.set(app.name, {
      kind: 'Deployment',
      replicas: 1,
      revision: 1,
      image: `${app.name}:1`,
      changedAt: this.now,
      ...app,
    });
  }

  /** A write to the workload. With another image, it is a deploy. */
  update(name: string, change: Partial<App>): void {
    const app = this.apps.get(name)!;
    const isNewTemplate = change.image !== undefined || change.annotations !== undefined;
    Object.assign(app, change, { changedAt: this.now, revision: app.revision! + Number(isNewTemplate) });
  }

  node(name: string): SimulatedNode {
    return this.nodes.get(name)!;
  }

  startDrain(name: string): void {
    Object.assign(this.node(name), { isCordoned: true, isDraining: true });
  }

  /** Runs until the node is empty, or for this long at most. */
  drain(name: string, timeout = 30 * MINUTE): this {
    this.startDrain(name);
    return this.runUntil(() => !this.pods.some((pod) => pod.node?.name === name && this.#isEvictable(pod)), timeout);
  }

  removeNode(name: string): void {
    this.nodes.delete(name);
    this.pods = this.pods.filter(({ node }) => node?.name !== name);
  }

  /** As a managed pool does it. */
  replace(name: string, successor: string, options: Partial<SimulatedNode> = {}): this {
    const node = this.addNode(successor, { pool: this.node(name).pool, ...options });
    this.runUntil(() => this.now > node.readyAt, 2 * MINUTE)
      .drain(name)
      .removeNode(name);
    return this.run();
  }

  /** A run of a CronJob, which ends within the next step. */
  runJob(name: string, on: string): void {
    const app = this.apps.get(name)!;
    const { fate } = this.#createPod(app, this.node(on));
    if (fate === 'ready') app.succeededAt = this.now + SECOND;
  }

  /** The next leader knows only what the last one stored. */
  changeLeader(): void {
    this.#sighting = undefined;
    this.report = JSON.parse(JSON.stringify(this.status));
  }

  run(duration = this.step, step = this.step): this {
    for (const end = this.now + duration; this.now < end;) {
      this.now += step;
      this.reconcile();
      this.#audit();
    }
    return this;
  }

  runUntil(isDone: (report: RememberedReport) => boolean, timeout = 30 * MINUTE): this {
    const end = this.now + timeout;
    do this.run();
    while (!isDone(this.report) && this.now < end);
    return this;
  }

  /** What `gate --roll` waits for. */
  settle(): string | undefined {
    return this.runUntil(({ rollHealth }) => rollHealth?.health !== 'Settling').report.rollHealth?.health;
  }

  scan() {
    return judge(this.evidence());
  }

  evidence() {
    const reduced = new Map<string, Partial<Facts> | undefined>();
    for (const object of this.#objects()) {
      const key = JSON.stringify(object);
      if (!this.#reduced.has(key)) {
        const { apiVersion, kind } = object as { apiVersion: string; kind: string };
        const listing = { ...splitApiVersion(apiVersion), resource: `${kind.toLowerCase()}s`, kind, ending: false };
        this.#collector.addFromCluster([JSON.parse(key)], listing);
        this.#reduced.set(key, this.#collector.takeFacts());
      }
      reduced.set(key, this.#reduced.get(key));
    }
    this.#reduced = reduced;
    const podEvents = this.pods
      .filter(({ fate }) => fate === 'sandbox' || fate === 'no-network')
      .map(({ name, fate }) => ({
        object: { kind: 'Pod', namespace: 'shop', name },
        reason: 'FailedCreatePodSandBox',
        message:
          fate === 'sandbox' ? 'no runtime for "sandboxed" is configured' : 'failed to setup network for sandbox',
        isNodeFault: true,
        isPluginFault: fate === 'no-network',
      }));
    const coverage = [
      { source: 'auditLog', since: LONG_AGO, until: this.now, namesCallers: true, seesReads: true } as const,
    ];
    const releases = this.servers.map((version) => parseRelease(version.split(' ').at(-1)!)!);
    const release = Math.min(...releases);
    if (!CLUSTERS.has(release)) CLUSTERS.set(release, clusterAt(release));
    return {
      readings: [
        { source: 'auditLog', state: 'Ok', message: '', facts: { coverage } } as const,
        {
          source: 'objects',
          state: 'Ok',
          message: '',
          facts: mergeFacts([...reduced.values(), { podEvents }, this.facts]),
        } as const,
      ],
      cluster: { ...CLUSTERS.get(release)!, newestRelease: Math.max(...releases), servers: this.servers },
      settings: parseSettings({ teamLabel: 'team', ...this.spec }, 'spec'),
      now: this.now,
    };
  }

  #audit(): void {
    const [history, audit] = [{ policyName: 'main', last: this.report, previous: this.#sighting }, this.evidence()];
    const { report, sighting } = judgeWith(history, audit, audit);
    [this.report, this.#sighting] = [report, sighting];
    this.reports.push(report);
    const policy = { name: 'main', uid: '1', generation: 1, spec: { problem: '' }, changedAt: 0 };
    const status = nextStatus(
      policy,
      this.status,
      { reason: 'Succeeded', report, hasOwnReport: () => false },
      this.now,
    );
    if (!isNews(this.status, status)) return;
    this.events.push(...[...eventsBetween(this.status, status)].map(({ reason }) => reason));
    this.status = status;
    this.writes++;
  }

  /** One turn of every controller. */
  reconcile(): void {
    for (const pod of this.pods.filter((one) => one.node?.isDraining && this.#isEvictable(one))) {
      if (this.#disruptionsAllowed(pod.app) > 0 || !this.#isReady(pod))
        this.pods = this.pods.filter((other) => other !== pod);
    }
    for (const pod of this.pods.filter(({ app }) => app.kind !== 'CronJob')) {
      if (!pod.node) Object.assign(pod, { node: this.#schedule(pod.app), fateSince: this.now });
      const fate = this.#fateOf(pod);
      if (pod.fate !== 'refused' && fate !== pod.fate) Object.assign(pod, { fate, fateSince: this.now });
    }
    for (const app of this.apps.values()) {
      const own = this.pods.filter((pod) => pod.app === app && pod.fate !== 'refused');
      if (app.kind === 'CronJob' || app.refusal) continue;
      if (app.kind === 'DaemonSet' || app.kind === 'Static') {
        const nodes = [...this.nodes.values()].filter(app.runsOn ?? (() => true));
        this.pods = this.pods.filter((pod) => pod.app !== app || nodes.includes(pod.node!));
        for (const node of nodes) if (!own.some((pod) => pod.node === node)) this.#createPod(app, node);
        continue;
      }
      const [current, old] = [
        own.filter((pod) => pod.template.revision === app.revision),
        own.filter((pod) => pod.template.revision !== app.revision),
      ];
      // A rolling update, one Pod at a time.
      const wanted =
        old.length > 0
          ? Math.min(app.replicas!, current.filter((pod) => this.#isReady(pod)).length + 1)
          : app.replicas!;
      for (let count = current.length; count < wanted; count++) this.#createPod(app, this.#schedule(app));
      const surplus = [
        ...old.slice(Math.max(0, app.replicas! - current.filter((pod) => this.#isReady(pod)).length)),
        ...current.slice(app.replicas),
      ];
      this.pods = this.pods.filter((pod) => !surplus.includes(pod));
    }
  }

  #createPod(app: App, node: SimulatedNode | undefined): SimulatedPod {
    const name = app.kind === 'Static' ? `${app.name}-${node?.name}` : `${app.name}-${++this.#serial}`;
    const template = { revision: app.revision!, image: app.image!, annotations: app.annotations };
    const pod: SimulatedPod = { name, app, template, node, createdAt: this.now, fate: 'ready', fateSince: this.now };
    pod.fate = this.#fateOf(pod);
    this.pods.push(pod);
    return pod;
  }

  #fateOf({ app, node, template }: SimulatedPod): Fate {
    return node ? (app.fate?.(node, { ...app, ...template }) ?? 'ready') : 'pending';
  }

  #schedule(app: App): SimulatedNode | undefined {
    const load = (node: SimulatedNode) =>
      this.pods.filter((pod) => pod.node === node && pod.app === app && pod.fate !== 'refused').length;
    return [...this.nodes.values()]
      .filter((node) => !node.isCordoned && !node.lostAt && node.readyAt <= this.now && (app.runsOn?.(node) ?? true))
      .sort((left, right) => load(left) - load(right) || right.createdAt - left.createdAt)[0];
  }

  #isEvictable({ app, fate }: SimulatedPod): boolean {
    return !['DaemonSet', 'Static', 'CronJob'].includes(app.kind!) && fate !== 'refused';
  }

  #isReady(pod: SimulatedPod): boolean {
    return this.#statusOf(pod).conditions?.[0].status === 'True';
  }

  #disruptionsAllowed(app: App): number {
    const ready = this.pods.filter((pod) => pod.app === app && this.#isReady(pod)).length;
    return Math.max(0, ready - app.replicas! + (app.maxUnavailable ?? Infinity));
  }

  #statusOf({ app, node, fate, fateSince, createdAt }: SimulatedPod) {
    const startTime = node && formatTime(createdAt);
    const condition = (holds: boolean, since: number, type = 'Ready', more = {}) => [
      { type, status: holds ? 'True' : 'False', lastTransitionTime: formatTime(since), ...more },
    ];
    const exit = (at: number) => ({ terminated: { exitCode: 1, reason: 'Error', finishedAt: formatTime(at) } });
    const status = (holds: boolean, since: number, container = {}, phase = 'Running') => ({
      phase,
      startTime,
      conditions: condition(holds, since),
      containerStatuses: [container],
    });
    if (!node)
      return { phase: 'Pending', conditions: condition(false, createdAt, 'PodScheduled', { reason: 'Unschedulable' }) };
    if (fate === 'refused')
      return { phase: 'Failed', startTime, reason: 'SysctlForbidden', message: 'Pod was rejected: forbidden sysctl' };
    if (app.kind === 'CronJob')
      return status(
        false,
        createdAt,
        fate === 'ready' ? {} : { state: exit(createdAt) },
        fate === 'ready' ? 'Succeeded' : 'Failed',
      );
    if (node.lostAt) return status(false, node.lostAt);
    const isNewPod = fateSince === createdAt || node.readyAt > fateSince;
    const began = Math.max(fateSince, node.readyAt) + (isNewPod ? (app.startsIn ?? 15 * SECOND) : 0);
    const age = this.now - began;
    if (age < 0 || fate === 'sandbox' || fate === 'no-network')
      return status(false, fateSince, { state: { waiting: { reason: 'ContainerCreating' } } }, 'Pending');
    if (fate === 'unready') return status(false, fateSince);
    const period = fate === 'restarts' ? 75 * SECOND : 40 * SECOND;
    const restartCount =
      (createdAt < NOW ? (app.earlyRestarts ?? 0) : 0) +
      (fate === 'ready' ? 0 : fate === 'stumbles' ? 1 : Math.floor(age / period) + Number(fate === 'crashes'));
    const crashedAt = fate === 'ready' || fate === 'stumbles' ? began : this.now - (age % period);
    if (restartCount === 0) return status(true, began);
    const backingOff = fate === 'crashes' && { state: { waiting: { reason: 'CrashLoopBackOff' } } };
    return status(!backingOff, backingOff ? began : crashedAt, {
      restartCount,
      lastState: exit(crashedAt),
      ...backingOff,
    });
  }

  *#objects(): Generator<object> {
    yield* this.objects;
    for (const node of this.nodes.values()) {
      const { name, pool, kernel, kubelet, osImage, labels, createdAt, readyAt, lostAt } = node;
      const [status, since] = lostAt
        ? ['Unknown', lostAt]
        : this.now >= readyAt
          ? ['True', readyAt]
          : ['False', node.downAt ?? createdAt];
      yield {
        apiVersion: 'v1',
        kind: 'Node',
        metadata: {
          name,
          creationTimestamp: formatTime(createdAt),
          labels: { ...(pool && { 'eks.amazonaws.com/nodegroup': pool }), ...labels },
        },
        spec: { unschedulable: node.isCordoned },
        status: {
          nodeInfo: {
            kubeletVersion: kubelet,
            kernelVersion: kernel,
            osImage,
            containerRuntimeVersion: 'containerd://2.1.0',
          },
          conditions: [
            {
              type: 'Ready',
              status,
              lastTransitionTime: formatTime(since),
              reason: status === 'False' ? 'KubeletNotReady' : undefined,
            },
          ],
        },
      };
    }
    for (const app of this.apps.values()) yield* this.#objectsOf(app);
    for (const pod of this.pods) {
      const { name, app, node, template } = pod;
      const owner =
        { Deployment: 'ReplicaSet', Rollout: 'ReplicaSet', CronJob: 'Job', Static: 'Node' }[app.kind as string] ??
        app.kind!;
      const ownerName =
        owner === 'Node'
          ? node!.name
          : owner === 'ReplicaSet' || owner === 'Job'
            ? `${app.name}-r${template.revision}`
            : app.name;
      const hash =
        owner === 'StatefulSet' || owner === 'DaemonSet' ? { 'controller-revision-hash': `r${template.revision}` } : {};
      yield {
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: {
          ...metadataOf(name, owner, ownerName),
          creationTimestamp: formatTime(pod.createdAt),
          labels: { app: app.name, team: 'shop', ...hash },
          annotations: template.annotations,
        },
        spec: {
          nodeName: node?.name,
          restartPolicy: owner === 'Job' ? 'Never' : 'Always',
          containers: [{ name: 'app', image: template.image }],
          ...app.podSpec,
        },
        status: this.#statusOf(pod),
      };
    }
  }

  *#objectsOf(app: App): Generator<object> {
    const { name, kind, replicas, revision, image, maxUnavailable, refusal } = app;
    const template = {
      metadata: { labels: { app: name }, annotations: app.annotations },
      spec: { containers: [{ name: 'app', image }], nodeSelector: app.nodeSelector },
    };
    const managedFields = [
      { time: formatTime(app.changedAt!), fieldsV1: { 'f:spec': { 'f:template': { 'f:spec': {} } } } },
    ];
    const metadata = {
      ...metadataOf(name),
      labels: { team: 'shop' },
      managedFields,
      annotations: { 'deployment.kubernetes.io/revision': `${revision}` },
    };
    if (kind === 'Deployment' || kind === 'StatefulSet' || kind === 'DaemonSet') {
      const conditions = refusal && [{ type: 'ReplicaFailure', status: 'True', message: refusal }];
      const desiredNumberScheduled = [...this.nodes.values()].filter(app.runsOn ?? (() => true)).length;
      yield {
        apiVersion: 'apps/v1',
        kind,
        metadata,
        spec: { replicas, template },
        status: { observedGeneration: 1, conditions, desiredNumberScheduled },
      };
    }
    for (let one = 1; one <= revision! && kind === 'Rollout'; one++)
      yield { apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata: metadataOf(`${name}-r${one}`, kind, name) };
    if (kind === 'CronJob') {
      const status = { lastSuccessfulTime: app.succeededAt && formatTime(app.succeededAt) };
      yield { apiVersion: 'batch/v1', kind, metadata, spec: { jobTemplate: { spec: { template } } }, status };
      for (let one = 1; one <= revision!; one++)
        yield {
          apiVersion: 'batch/v1',
          kind: 'Job',
          metadata: metadataOf(`${name}-r${one}`, kind, name),
          spec: { template },
        };
    }
    if (maxUnavailable === undefined) return;
    const status = {
      expectedPods: replicas,
      desiredHealthy: replicas! - maxUnavailable,
      disruptionsAllowed: this.#disruptionsAllowed(app),
    };
    yield {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: metadataOf(name),
      spec: { maxUnavailable, selector: { matchLabels: { app: name } } },
      status,
    };
  }
}

function metadataOf(name: string, kind?: string, owner?: string) {
  return {
    namespace: 'shop',
    name,
    ownerReferences: kind && [{ apiVersion: GROUPS[kind] ?? 'apps/v1', kind, name: owner, controller: true }],
  };
}

export const NEW_KERNEL = { kernel: '6.12.40' };

/** A fate that only the new kernel brings. */
export const onNewKernel =
  (fate: Fate) =>
  ({ kernel }: SimulatedNode): Fate =>
    kernel === NEW_KERNEL.kernel ? fate : 'ready';

/** What is broken now, as `Kind name`. */
export function brokenIn({ findings }: RememberedReport): string[] {
  return findings.flatMap(({ brokenNow, waiver, object }) =>
    brokenNow && !waiver ? `${object?.kind} ${object?.name}` : [],
  );
}
