import { isDeepStrictEqual } from 'node:util';
import type PQueue from 'p-queue';
import * as z from 'zod';
import { validate } from '../errors.js';
import { HOUR, MINUTE, SECOND } from '../text/duration.js';
import { hasStatus } from './api-error.js';
import { backoff } from './backoff.js';
import type { ApiRequest, KubeClient } from './client.js';
import { listPages, METADATA_FOR_RULES, METADATA_OF_ONE } from './list.js';
import { pause } from './waiting.js';
import { watchOnce, type Watcher } from './watch.js';

/** After a list or a failure, a watch this short comes first. Its clean close shows soon that watching works. */
const PROBE_PERIOD = SECOND;
/** How long a round waits for an interrupted watch to resume, before it lists instead. */
const RESUME_TIME = 5 * SECOND;
/** In case a watch has lost an event in some way that nothing shows, lists are repeated rarely. */
const RESYNC_INTERVAL = 12 * HOUR;
/** After three consecutive 410s, fall back to polling. */
const MAX_EXPIRIES = 3;

const nameSchema = z.compile(z.object({ metadata: z.object({ name: z.string(), namespace: z.string().optional() }) }));

/** One reading of the cluster. */
export interface Round {
  readonly signal: AbortSignal;
  /** Between the operator's routine audits: what is polled is taken as it was last read. */
  readonly fromMemory?: boolean;
}

/** An object's value has changed, or a watch has stopped or started working. */
export type MirrorChange = 'value' | 'watch';

export interface MirrorOptions<Value> {
  readonly request: Pick<ApiRequest, 'path' | 'query' | 'accept'>;
  readonly pageSize?: number;
  /** What to keep of an object, if anything. */
  readonly reduce: (object: unknown) => Value | undefined;
  /** Only a watch that closes on time proves that nothing was missed, so a short one keeps `currentAt` recent. */
  readonly watchPeriod?: number;
  readonly onPage?: () => void;
  /** Without it, the collection is only listed. */
  readonly onChange?: (change: MirrorChange) => void;
}

/**
 * - `unlisted`: the next round has to list it.
 * - `listed`: as current as its last list, which a routine round repeats unless a watch starts working.
 * - `watched`: current.
 * - `interrupted`: its watch broke, so the next round has to resume that or list it.
 */
type State = 'unlisted' | 'listed' | 'watched' | 'interrupted';

/** A reduced copy of one collection, kept current by a watch. It lists only within `refresh`, never by itself. */
export class Mirror<Value> {
  /** Why the last list failed. The values are then those that it read first. */
  listError?: unknown;
  /** Why it is listed although it should be watched. */
  watchError?: unknown;
  /** Up to when it is known to have every change, in epoch milliseconds. */
  currentAt = 0;
  readonly #client: KubeClient;
  readonly #options: MirrorOptions<Value>;
  readonly #watcher: Watcher = {
    update: (object) => this.#set(keyOf(object), this.#options.reduce(object)),
    remove: (object) => {
      this.#set(keyOf(object), undefined);
      this.#values.delete(keyOf(object));
    },
  };
  #values = new Map<string, Value | undefined>();
  #state: State = 'unlisted';
  #watching?: AbortController;
  #resyncAt = Infinity;
  #expiries = 0;
  #isClosed = false;

  constructor(client: KubeClient, options: MirrorOptions<Value>) {
    this.#client = client;
    this.#options = options;
  }

  /** How many objects there are, with a value or without. */
  get size(): number {
    return this.#values.size;
  }

  get isWatched(): boolean {
    return this.#state === 'watched';
  }

  /** By namespace and name, so that the order in which objects changed cannot show in a report. */
  values(): Value[] {
    const keys = [...this.#values.keys()].sort();
    return keys.map((key) => this.#values.get(key)).filter((value) => value !== undefined);
  }

  /** Lists the collection, in its turn in the queue, unless that is not needed. It throws only when cancelled. */
  async refresh({ signal, fromMemory }: Round, lists: PQueue): Promise<void> {
    if (this.#state === 'interrupted') await this.#resume(signal);
    const isDue = {
      // A 404 raises no gap that would be tried again, and the CRD may be back.
      unlisted: !fromMemory || this.listError === undefined || hasStatus(this.listError, 404),
      listed: !fromMemory && (!this.#options.onChange || this.watchError !== undefined),
      watched: !fromMemory && performance.now() > this.#resyncAt,
      interrupted: true,
    }[this.#state];
    if (isDue) await lists.add(() => this.#list(signal));
  }

  close(): void {
    this.#isClosed = true;
    this.#watching?.abort();
  }

  async #list(signal: AbortSignal): Promise<void> {
    const { request, pageSize, reduce, onPage } = this.#options;
    this.#watching?.abort();
    this.#state = 'unlisted';
    this.#values = new Map();
    this.currentAt = Date.now();
    this.listError = this.#watcher.resourceVersion = undefined;
    try {
      for await (const page of listPages(this.#client, { ...request, signal }, pageSize)) {
        for (const object of page.items) this.#values.set(keyOf(object), reduce(object));
        // Later pages may come from a newer snapshot. A watch from the first one misses nothing.
        this.#watcher.resourceVersion ??= page.resourceVersion;
        onPage?.();
      }
    } catch (error) {
      signal.throwIfAborted();
      this.listError = error;
      return;
    }
    this.#state = 'listed';
    this.#resyncAt = performance.now() + RESYNC_INTERVAL * (1 + Math.random());
    void this.#watch();
  }

  /** Tries at once, as the server has just answered discovery, whatever pause the watch had reached. */
  async #resume(signal: AbortSignal): Promise<void> {
    const deadline = performance.now() + RESUME_TIME;
    void this.#watch();
    while (this.#state === 'interrupted' && performance.now() < deadline && !signal.aborted) await pause(100, signal);
  }

  /** Watches until it is replaced, or until only a new list can help. */
  async #watch(): Promise<void> {
    const { request, watchPeriod, onChange } = this.#options;
    if (!onChange || this.#isClosed) return;
    this.#watching?.abort();
    const { signal } = (this.#watching = new AbortController());
    // Events are few beside lists, so they are read as JSON.
    const accept = request.accept === METADATA_FOR_RULES ? METADATA_OF_ONE : undefined;
    for (let failures = 0; !signal.aborted;) {
      try {
        const period = this.#state === 'watched' ? watchPeriod : PROBE_PERIOD;
        await watchOnce(this.#client, { ...request, accept, signal }, this.#watcher, period);
        signal.throwIfAborted();
        if (this.watchError !== undefined) onChange('watch');
        this.#state = 'watched';
        this.currentAt = Date.now();
        this.watchError = undefined;
        failures = this.#expiries = 0;
      } catch (error) {
        if (signal.reason !== undefined || !this.#noteFailure(error)) return;
        await pause(backoff(++failures, MINUTE), signal);
      }
    }
  }

  /** False if asking again is of no use. */
  #noteFailure(error: unknown): boolean {
    const [state, couldWatch] = [this.#state, this.watchError === undefined];
    const isExpired = hasStatus(error, 410);
    if (isExpired && ++this.#expiries < MAX_EXPIRIES) this.#state = 'unlisted';
    else if (state === 'watched') this.#state = 'interrupted';
    else if (state === 'listed') this.watchError = error;
    if (this.#state !== state || (couldWatch && state === 'listed')) this.#options.onChange?.('watch');
    return !isExpired && !(state === 'listed' && hasStatus(error, 403, 405));
  }

  #set(key: string, value: Value | undefined): void {
    const known = this.#values.get(key);
    const isSame = isDeepStrictEqual(value, known);
    this.#values.set(key, isSame ? known : value);
    if (!isSame) this.#options.onChange?.('value');
  }
}

function keyOf(object: unknown): string {
  const { namespace = '', name } = validate(nameSchema, object, 'an object').metadata;
  return `${namespace}/${name}`;
}
