import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { stringify } from 'yaml';
import { formatTime } from '../src/text/duration.js';
import type { ControlPlane } from '../test/support/control-plane.js';
import { crd, cronJob, deployment, pod } from '../test/support/objects.js';
import { labelsOf, podSpec, templateOf } from './typical-objects.js';

const NAMESPACES = 100;
const REVISIONS = 5;
const PODS_PER_WORKLOAD = 5;
const PODS_PER_NODE = 100;
const STALE_CRON_JOB_EVERY = 100;
const STALE_RELEASE_EVERY = 10;

export interface Size {
  /** That many Deployments, and as many CronJobs. */
  readonly workloads: number;
  readonly releases: number;
  readonly pods: number;
  readonly crds: number;
}

const namespaceOf = (index: number) => `team-${index % NAMESPACES}`;
const isReady = () => ({ type: 'Ready', status: 'True', lastTransitionTime: formatTime(Date.now()) });
const noise = (seed: string) => createHash('sha512').update(seed).digest('hex');

/** A 1.24 cluster that grows on request, with a few CronJobs and releases that 1.25 breaks. */
export class BigCluster {
  /** The names of what was planted, as `namespace/name`. */
  readonly stale = new Set<string>();
  readonly #plane: ControlPlane;
  readonly #hasNodes: boolean;
  #size?: Size;
  #moved = 0;
  #drain = Promise.resolve();

  /** With `hasNodes`, its Pods run on nodes and are ready. Otherwise all are Pending. */
  constructor(plane: ControlPlane, { hasNodes = false } = {}) {
    this.#plane = plane;
    this.#hasNodes = hasNodes;
  }

  async growTo(size: Size): Promise<void> {
    if (!this.#size) {
      await this.#each(0, NAMESPACES, (index) =>
        this.#post('/api/v1/namespaces', { metadata: { name: namespaceOf(index) } }),
      );
    }
    const from = this.#size ?? { workloads: 0, releases: 0, pods: 0, crds: 0 };
    await this.#each(from.workloads, size.workloads, (index) => this.#addWorkloads(index));
    await this.#each(from.releases, size.releases, (index) => this.#addRelease(index));
    const nodes = this.#hasNodes ? size.pods / PODS_PER_NODE : 0;
    await this.#each(from.pods / PODS_PER_NODE, nodes, (index) => this.#addNode(index, '6.1'));
    await this.#each(from.pods, size.pods, (index) =>
      this.#addPod(index, size.pods, nodes ? index % nodes : undefined),
    );
    await this.#each(from.crds, size.crds, (index) => this.#addCrd(index));
    this.#size = size;
  }

  /** Meanwhile every Deployment has a Warning, as its Pods could not start again. */
  async withoutConfigMaps<Result>(work: () => Promise<Result>): Promise<Result> {
    const pathOf = (index: number) => `/api/v1/namespaces/${namespaceOf(index)}/configmaps`;
    await this.#each(0, NAMESPACES, (index) => this.#plane.json('DELETE', pathOf(index)));
    const result = await work();
    await this.#each(0, this.#size?.workloads ?? 0, (index) =>
      this.#post(pathOf(index), { metadata: { name: `app-${index}` } }),
    );
    return result;
  }

  /** Moves the next Pod of a roll that replaces each node by one with a new kernel. That is three changes. */
  async movePod(): Promise<void> {
    const pods = this.#size?.pods ?? 0;
    const [nodes, move] = [pods / PODS_PER_NODE, this.#moved++];
    const node = Math.floor(move / PODS_PER_NODE);
    if (move % PODS_PER_NODE === 0) this.#drain = this.#drain.then(() => this.#beginDrain(node, nodes));
    await this.#drain;
    const old = node + (move % PODS_PER_NODE) * nodes;
    const { namespace, name } = this.#podAt(old, pods);
    await this.#plane.json('DELETE', `/api/v1/namespaces/${namespace}/pods/${name}?gracePeriodSeconds=0`);
    await this.#addPod(old + pods, pods, node + nodes);
  }

  async #beginDrain(node: number, nodes: number): Promise<void> {
    // The last Pods of the node before this one may still be on their way.
    if (node >= 2) await this.#plane.json('DELETE', `/api/v1/nodes/node-${node - 2}`);
    await this.#addNode(node + nodes, '6.12');
    await this.#plane.json('PATCH', `/api/v1/nodes/node-${node}`, { body: { spec: { unschedulable: true } } });
  }

  #addNode(index: number, kernelVersion: string) {
    const nodeInfo = { kernelVersion, kubeletVersion: 'v1.24.0', containerRuntimeVersion: 'containerd://1.7.0' };
    const status = { nodeInfo, conditions: [isReady()] };
    return this.#post('/api/v1/nodes', { metadata: { name: `node-${index}` }, status });
  }

  async #addWorkloads(index: number): Promise<void> {
    const namespace = namespaceOf(index);
    const isStale = index % STALE_CRON_JOB_EVERY === 0;
    const [app, job] = [`app-${index}`, `job-${index}`];
    if (isStale) this.stale.add(`${namespace}/${job}`);
    await this.#apply(deployment(app, { namespace, labels: labelsOf(app) }, podSpec(app)), 'deployments');
    await this.#apply(
      cronJob(job, isStale ? 'batch/v1beta1' : 'batch/v1', { namespace, labels: labelsOf(job) }, podSpec(job)),
      'cronjobs',
    );
    if (!this.#hasNodes) return;
    // Its Pods could not be running without these.
    for (const resource of ['configmaps', 'secrets'])
      await this.#post(`/api/v1/namespaces/${namespace}/${resource}`, { metadata: { name: app } });
  }

  /** As `kubectl apply` would, since the last-applied annotation is all that kubent looks at. */
  #apply(object: { apiVersion: string; metadata: { name: string; namespace?: string } }, resource: string) {
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(object) };
    const path = `/apis/${object.apiVersion}/namespaces/${object.metadata.namespace}/${resource}`;
    return this.#post(`${path}?fieldManager=kubectl-client-side-apply`, {
      ...object,
      metadata: { ...object.metadata, annotations },
    });
  }

  async #addRelease(index: number): Promise<void> {
    const [name, namespace] = [`release-${index}`, namespaceOf(index)];
    const isStale = index % STALE_RELEASE_EVERY === 0;
    if (isStale) this.stale.add(`${namespace}/${name}`);
    const objects = Array.from({ length: 20 }, (_, part) =>
      deployment(`${name}-${part}`, { namespace, labels: labelsOf(name) }, podSpec(name)),
    );
    const manifest = [...objects, cronJob(name, isStale ? 'batch/v1beta1' : 'batch/v1', { namespace })]
      .map(
        (object) =>
          `---\n# Source: chart/templates/${object.metadata.name}.yaml\n${stringify(object, { aliasDuplicateObjects: false })}`,
      )
      .join('');
    const templates = Array.from({ length: 60 }, (_, file) => ({
      name: `templates/${file}.yaml`,
      data: btoa(templateOf(noise(name + file))),
    }));
    for (let version = 1; version <= REVISIONS; version++) {
      const status = version === REVISIONS ? 'deployed' : 'superseded';
      const release = {
        name,
        namespace,
        version,
        info: { status },
        chart: { metadata: { name, version: '1.0.0' }, templates },
        manifest,
      };
      await this.#post(`/api/v1/namespaces/${namespace}/secrets`, {
        type: 'helm.sh/release.v1',
        metadata: {
          name: `sh.helm.release.v1.${name}.v${version}`,
          labels: { owner: 'helm', name, status, version: `${version}` },
        },
        stringData: { release: gzipSync(JSON.stringify(release)).toString('base64') },
      });
    }
  }

  #podAt(index: number, pods: number) {
    const workload = Math.floor((index % pods) / PODS_PER_WORKLOAD);
    const [app, hash] = [`app-${workload}`, '5d8f7c6b0'];
    return { app, hash, namespace: namespaceOf(workload), name: `${app}-${hash}-${index}` };
  }

  async #addPod(index: number, pods: number, node?: number): Promise<void> {
    const { app, hash, namespace, name } = this.#podAt(index, pods);
    const owner = {
      apiVersion: 'apps/v1',
      kind: 'ReplicaSet',
      name: `${app}-${hash}`,
      uid: `uid-${app}`,
      controller: true,
    };
    const metadata = { labels: { app, 'pod-template-hash': hash }, ownerReferences: [owner] };
    const path = `/api/v1/namespaces/${namespace}/pods`;
    const nodeName = node === undefined ? undefined : `node-${node}`;
    await this.#post(path, pod(name, metadata, { ...podSpec(app), nodeName }));
    const status = { phase: 'Running', conditions: [isReady()] };
    if (nodeName) await this.#plane.json('PATCH', `${path}/${name}/status`, { body: { status } });
  }

  #addCrd(index: number) {
    const fields = Array.from({ length: 50 }, (_, field) => [
      `field${field}`,
      { type: 'string', description: noise(`${index} ${field}`) },
    ]);
    const schema = {
      openAPIV3Schema: {
        type: 'object',
        properties: { spec: { type: 'object', properties: Object.fromEntries(fields) } },
      },
    };
    const definition = crd(`group-${index % 50}.example.com`, `Kind${index}x`, [{ name: 'v1', schema }]);
    return this.#post('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', definition);
  }

  #post(path: string, body: object): Promise<unknown> {
    return this.#plane.json('POST', path, { body });
  }

  async #each(from: number, to: number, add: (index: number) => Promise<unknown>): Promise<void> {
    let next = from;
    const worker = async () => {
      while (next < to) await add(next++);
    };
    await Promise.all(Array.from({ length: 16 }, worker));
  }
}
