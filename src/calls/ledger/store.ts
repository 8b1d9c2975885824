import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { API_VERSION, collectionOf, collectionPath, GROUP } from '../../api/crd.js';
import { USAGE_RESOURCE, usageSchema, type ApiUsage } from '../../api/usage.js';
import { validate } from '../../errors.js';
import { hasStatus, ignoreNotFound } from '../../kube/api-error.js';
import type { ApiRequest, KubeClient } from '../../kube/client.js';
import { listItems, METADATA_OF_ONE, METADATA_ONLY } from '../../kube/list.js';
import type { TypedClients } from '../../kube/typed-clients.js';
import { SECOND } from '../../text/duration.js';
import { sizeOf } from './retention.js';

const PATH = collectionPath(USAGE_RESOURCE);
const USAGES = collectionOf(USAGE_RESOURCE);
const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const MAX_CONFLICTS = 10;
/** When more objects than this have changed, listing them all is quicker than getting each. */
const MAX_GETS = 30;
// Well within the 30 seconds for which the API server's webhook backend waits.
const TIMEOUT = 10 * SECOND;

const metadataSchema = z.object({
  name: z.string(),
  resourceVersion: z.string(),
  labels: z.unknown().optional(),
  annotations: z.unknown().optional(),
});
const objectSchema = z.looseObject({ metadata: metadataSchema });

/** What the journal and the recorder need of a store. */
export type Store = Pick<UsageStore, keyof UsageStore>;

/**
 * ApiUsage objects in the cluster, written by compare-and-swap. Without their CRD they live in memory until it
 * appears. It does one thing at a time: the caller waits for each call before the next.
 */
export class UsageStore {
  readonly #objects = new Map<string, ApiUsage>();
  readonly #metadata = new Map<string, z.infer<typeof metadataSchema>>();
  readonly #sizes = new WeakMap<ApiUsage, number>();
  readonly #client: KubeClient;
  readonly #signal: AbortSignal;
  readonly #onLoss: () => void;
  #place: 'unknown' | 'memory' | 'cluster' = 'unknown';

  /** `onLoss` is told when calls that were counted in memory give way to an object that was stored meanwhile. */
  constructor(client: KubeClient, signal: AbortSignal, onLoss = (): void => undefined) {
    this.#onLoss = onLoss;
    this.#client = client;
    this.#signal = signal;
  }

  get objects(): ReadonlyMap<string, ApiUsage> {
    return this.#objects;
  }

  get inMemory(): boolean {
    return this.#place === 'memory';
  }

  /** In bytes, roughly. */
  sizeOf(name: string): number {
    const usage = this.#objects.get(name);
    if (!usage) return 0;
    const size = this.#sizes.get(usage) ?? sizeOf(usage);
    this.#sizes.set(usage, size);
    return size;
  }

  /** Picks up what other replicas have written, fetching only the objects that changed. */
  async refresh(): Promise<void> {
    const listed = await this.#listVersions();
    if (!listed) return;
    for (const [name, usage] of this.#objects) {
      if (this.#metadata.has(name)) {
        if (!listed.has(name)) this.#forget(name);
      } else if (!(await this.#write(name, usage))) {
        if (usage.callers?.length) this.#onLoss();
        await this.#fetch(name);
      }
    }
    const changed = [...listed].filter(([name, version]) => this.#metadata.get(name)?.resourceVersion !== version);
    if (changed.length > (this.#place === 'unknown' ? 0 : MAX_GETS)) {
      for await (const item of this.#list()) this.#keep(item);
    } else {
      for (const [name] of changed) await this.#fetch(name);
      // A journal entry that has gone since the list was merged into an object, perhaps after that was fetched.
      if (changed.some(([name]) => !this.#objects.has(name))) await this.refresh();
    }
    this.#place = 'cluster';
  }

  /** Applies a change to one object, which starts empty if it is new. The change may be run more than once. */
  async update(name: string, change: (usage: ApiUsage) => void | Promise<void>): Promise<void> {
    if (this.#place === 'unknown') await this.refresh();
    for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
      const before = this.#objects.get(name) ?? {};
      const usage = structuredClone(before);
      await change(usage);
      if (isDeepStrictEqual(asStored(usage), asStored(before))) return;
      if (this.inMemory) return void this.#objects.set(name, usage);
      if (await this.#write(name, usage)) return;
      await this.#fetch(name);
    }
    throw new Error(`ApiUsage ${name} keeps being changed by another writer`);
  }

  /** The names of the objects that the cluster has at this moment. */
  async names(): Promise<Set<string>> {
    return new Set((await this.#listVersions())?.keys());
  }

  async create(name: string, usage: ApiUsage): Promise<void> {
    const api = await this.#api();
    this.#keep(await api.createClusterCustomObject({ ...USAGES, body: bodyOf({ name }, usage) }));
  }

  /** Deletes an object, unless it has changed since it was read. */
  async remove(name: string): Promise<void> {
    const resourceVersion = this.#metadata.get(name)?.resourceVersion;
    try {
      const body = { preconditions: { resourceVersion } };
      if (resourceVersion) await (await this.#api()).deleteClusterCustomObject({ ...USAGES, name, body });
      this.#forget(name);
    } catch (error) {
      if (hasStatus(error, 404)) this.#forget(name);
      else if (!hasStatus(error, 409)) throw error;
    }
  }

  async #listVersions(): Promise<Map<string, string> | undefined> {
    const versions = new Map<string, string>();
    try {
      for await (const item of this.#list({ accept: METADATA_ONLY })) {
        const { name, resourceVersion } = validate(objectSchema, item, 'an ApiUsage').metadata;
        versions.set(name, resourceVersion);
      }
      return versions;
    } catch (error) {
      // A server that is starting answers 404 too, and what is counted in memory meanwhile is not safe.
      if (!hasStatus(error, 404) || this.#place === 'cluster' || (await this.#hasCrd())) throw error;
      this.#place = 'memory';
      return undefined;
    }
  }

  async #hasCrd(): Promise<boolean> {
    const query = { fieldSelector: `metadata.name=${USAGE_RESOURCE.plural}.${GROUP}` };
    return !(await this.#list({ path: CRDS, accept: METADATA_ONLY, query }).next()).done;
  }

  #keep(stored: unknown): void {
    const object = validate(objectSchema, stored, 'an ApiUsage');
    const { name } = object.metadata;
    const usage = validate(usageSchema, object, `ApiUsage ${name}`);
    this.#objects.set(name, usage);
    this.#metadata.set(name, object.metadata);
  }

  async #fetch(name: string): Promise<void> {
    const api = await this.#api();
    const stored: unknown = await api.getClusterCustomObject({ ...USAGES, name }).catch(ignoreNotFound);
    if (stored) this.#keep(stored);
    else this.#forget(name);
  }

  /** False when another writer came first. After any other failure the write may or may not have happened. */
  async #write(name: string, usage: ApiUsage): Promise<boolean> {
    const known = this.#metadata.get(name);
    const request = { ...USAGES, name, body: bodyOf(known ?? { name }, usage) };
    const api = await this.#api(METADATA_OF_ONE);
    try {
      const written: unknown = await api[known ? 'replaceClusterCustomObject' : 'createClusterCustomObject'](request);
      this.#metadata.set(name, validate(objectSchema, written, `ApiUsage ${name}`).metadata);
      this.#objects.set(name, usage);
      return true;
    } catch (error) {
      if (hasStatus(error, 409) || (known && hasStatus(error, 404))) return false;
      throw error;
    }
  }

  #forget(name: string): void {
    this.#objects.delete(name);
    this.#metadata.delete(name);
  }

  #list(request?: Partial<ApiRequest>): AsyncGenerator {
    return listItems(this.#client, { path: PATH, ...request, timeout: TIMEOUT, signal: this.#signal });
  }

  /** Loaded on first use, as a scan only lists. */
  async #api(accept?: string): Promise<TypedClients['custom']> {
    const { typedClients } = await import('../../kube/typed-clients.js');
    return typedClients(this.#client, { accept, timeout: TIMEOUT, signal: this.#signal }).custom;
  }
}

function bodyOf(metadata: object, usage: ApiUsage): object {
  // One empty entry has the server keep no managedFields, which would be a third of a journal entry.
  return {
    apiVersion: API_VERSION,
    kind: USAGE_RESOURCE.kind,
    metadata: { ...metadata, managedFields: [{}] },
    ...asStored(usage),
  };
}

/** By way of JSON, so that a field that is undefined equals one that is missing. */
function asStored(usage: ApiUsage): object {
  return JSON.parse(JSON.stringify(z.encode(usageSchema, usage))) as object;
}
