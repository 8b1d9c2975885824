import type { ClusterChange, ClusterReader, Gathered, Survey } from '../audit/gather.js';
import type { Needs } from '../audit/needs.js';
import { apiName } from '../catalog/api-id.js';
import { sum } from '../collections/sum.js';
import type { TrackedApi } from '../evidence/calls.js';
import { backoff } from '../kube/backoff.js';
import { formatDuration, MINUTE, SECOND } from '../text/duration.js';
import type { Log } from './log.js';

/** Changes come in bursts, which one round should catch. */
const DEBOUNCE = SECOND;
/** Policies are often applied together too, but someone is waiting for their answer. */
const POLICY_DEBOUNCE = SECOND / 4;
/** However fast the cluster changes, it starts rounds no more often than this. */
const SPACING = 6 * SECOND;
/** An audit costs more with each Pod, so a large cluster gets fewer. A gate must still have its answer within 15 seconds. */
const SPACING_PER_POD = SECOND / 5000;
const MAX_SPACING = 10 * SECOND;
/** A quiet cluster is still asked this often whether it has a new API server, or was restored from a backup. */
const IDLE_INTERVAL = 30 * SECOND;
/** How long discovery may take to show what a new CRD serves. */
const DISCOVERY_LAG = 5 * SECOND;
/** A new gap is often a server that is still starting, so it is tried again after these, and then at each interval. */
const GAP_RETRIES = [10, 30, 90, 270].map((seconds) => seconds * SECOND);
const ROUND_TIMEOUT = 10 * MINUTE;
// A round that keeps failing loads a server that may be the reason for it.
const MAX_BACKOFF = 15 * MINUTE;

/** Why a round runs, and what it reads beside what the mirrors hold. */
const READS = {
  change: 'nothing',
  time: 'nothing',
  watch: 'discovery',
  crds: 'discovery',
  policy: 'everything',
  interval: 'everything',
  retry: 'everything',
} as const;
type Cause = keyof typeof READS;

export interface RoundTimes {
  /** These two are on the monotonic clock. */
  readonly startedAt: number;
  /** When the sources that cannot be watched were last read. */
  readonly polledAt: number;
  /** It has every change up to this time. These two are in epoch milliseconds. */
  readonly currentAt: number;
  /** Every policy is judged as of this time, however long it waits for its turn. */
  readonly endedAt: number;
}

/** The cluster as one round saw it, or why it could not be read. */
export type Snapshot = (Gathered | { readonly error: unknown }) & { readonly times: RoundTimes };

export interface PollerHooks {
  readonly log: Log;
  readonly open: (onChange: (change: ClusterChange) => void) => ClusterReader;
  /** What all policies need now, and the shortest of their intervals. */
  readonly wanted: () => { readonly needs: Needs; readonly interval: number };
  readonly track: (surveyed: Survey) => TrackedApi[];
  readonly onSnapshot: () => void;
  readonly onRestore: () => void;
}

/** The one place that decides when the cluster is read, and how much of it. Each round publishes a snapshot. */
export class Poller {
  latest?: Snapshot;
  readonly #hooks: PollerHooks;
  readonly #due = new Map<Cause, number>();
  #reader: ClusterReader;
  #timer?: NodeJS.Timeout;
  #round?: AbortController;
  #survey?: Survey;
  /** What the polled sources were last read for. */
  #polledFor?: string;
  #revision = 0;
  /** The keys of the gaps that are not tried again before the interval. */
  #knownGaps?: ReadonlySet<string>;
  #gapRetries = 0;
  #failures = 0;
  #changeReadAt = -Infinity;
  #spacing = SPACING;
  #isClosed = false;

  constructor(hooks: PollerHooks) {
    this.#hooks = hooks;
    this.#reader = hooks.open((change) => this.noteChange(change));
  }

  /** The last survey, while a watch keeps its CRDs current. */
  get watchedSurvey(): Survey | undefined {
    return this.#reader.watchesCrds && !this.#due.has('watch') ? this.#survey : undefined;
  }

  /** Up to when a snapshot has every change. For the latest, that moves on for as long as nothing changes. */
  currentUntil(times: RoundTimes): number {
    const isQuiet = times === this.latest?.times && !this.#round && !this.#due.has('change') && !this.#due.has('watch');
    return isQuiet ? Math.max(times.currentAt, this.#reader.currentAt) : times.currentAt;
  }

  /** Reads everything soon: a policy has changed, or the API server is back. */
  poll(): void {
    this.#schedule('policy', POLICY_DEBOUNCE);
  }

  /** Publishes again within this time even if nothing changes, as something is about to settle. */
  publishWithin(delay: number): void {
    if (this.#failures === 0) this.#schedule('time', Math.min(Math.max(delay, DEBOUNCE), this.#spacing));
  }

  noteChange(change: ClusterChange): void {
    if (this.#failures > 0 && !this.#round) return;
    if (change === 'crds') this.#due.set('crds', performance.now() + DISCOVERY_LAG);
    const delay = Math.max(DEBOUNCE, this.#changeReadAt + this.#spacing - performance.now());
    this.#schedule(change === 'value' ? 'change' : 'watch', delay);
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.#round?.abort();
    this.#reader.close();
  }

  #schedule(cause: Cause, delay: number): void {
    const at = performance.now() + delay;
    if (at >= (this.#due.get(cause) ?? Infinity)) return;
    this.#due.set(cause, at);
    this.#setTimer();
  }

  #setTimer(): void {
    clearTimeout(this.#timer);
    if (this.#round || this.#isClosed) return;
    const at = Math.min(...this.#due.values());
    this.#timer = setTimeout(() => void this.#run(at), at - performance.now());
  }

  async #run(dueAt: number): Promise<void> {
    const [startedAt, startTime] = [performance.now(), Date.now()];
    // Any round shows what has changed so far.
    const causes = [...this.#due]
      .filter(([cause, at]) => at <= Math.max(dueAt, startedAt) || READS[cause] === 'nothing' || cause === 'watch')
      .map(([cause]) => cause);
    for (const cause of causes) this.#due.delete(cause);
    if (causes.includes('change') || causes.includes('watch')) this.#changeReadAt = startedAt;

    const round = (this.#round = new AbortController());
    const tooLong = new Error(`reading the cluster took longer than ${formatDuration(ROUND_TIMEOUT)}`);
    const deadline = setTimeout(() => round.abort(tooLong), ROUND_TIMEOUT);
    const read = await this.#read(causes, round.signal).catch((error: unknown) => ({ error, isPolled: true }));
    clearTimeout(deadline);
    round.abort();
    this.#round = undefined;
    if (this.#isClosed) return;

    const polledAt = read.isPolled ? startedAt : (this.latest?.times.polledAt ?? startedAt);
    const currentAt = Math.min(startTime, this.#reader.currentAt);
    this.latest = { ...read, times: { startedAt, polledAt, currentAt, endedAt: Date.now() } };
    this.#planNext(read, causes);
    this.#hooks.log.debug('read the cluster', { causes, milliseconds: Math.round(performance.now() - startedAt) });
    this.#hooks.onSnapshot();
  }

  async #read(causes: readonly Cause[], signal: AbortSignal): Promise<Gathered & { isPolled: boolean }> {
    const { needs } = this.#hooks.wanted();
    const reads = causes.map((cause) => READS[cause]);
    const mayUseMemory = !(await this.#reopenIfRestored(signal)) && !reads.includes('everything');
    const known = mayUseMemory && !reads.includes('discovery') ? this.#survey : undefined;
    const surveyed = await this.#reader.survey(needs.teamLabels, { signal, fromMemory: mayUseMemory }, known);
    this.#survey = surveyed;
    const tracked = this.#hooks.track(surveyed);
    // Counters that were read for another release, or for other APIs, do not say what this audit needs.
    const subject = JSON.stringify([surveyed.cluster.release, tracked.map(apiName), needs]);
    const fromMemory = mayUseMemory && subject === this.#polledFor;
    this.#polledFor = subject;
    return { ...(await this.#reader.gather(surveyed, tracked, needs, { signal, fromMemory })), isPolled: !fromMemory };
  }

  /** After a restore, a server accepts a watch from a revision that it has not reached again, and sends nothing. */
  async #reopenIfRestored(signal: AbortSignal): Promise<boolean> {
    const earlier = this.#revision;
    this.#revision = (await this.#reader.revision(signal)) ?? earlier;
    signal.throwIfAborted();
    if (!(this.#revision < earlier)) return false;
    this.#hooks.log.warn('etcd was restored from a backup, so everything is listed again');
    this.#reader.close();
    this.#reader = this.#hooks.open((change) => this.noteChange(change));
    this.#hooks.onRestore();
    return true;
  }

  #planNext(read: (Gathered | { error: unknown }) & { isPolled: boolean }, causes: readonly Cause[]): void {
    const now = performance.now();
    if ('error' in read) {
      for (const cause of this.#due.keys()) if (cause !== 'policy') this.#due.delete(cause);
      this.#due.set('retry', now + backoff(++this.#failures, MAX_BACKOFF));
    } else {
      this.#failures = 0;
      const pods = sum(read.readings.map(({ facts }) => facts.pods?.length ?? 0));
      this.#spacing = Math.min(Math.max(SPACING, pods * SPACING_PER_POD), MAX_SPACING);
      this.#due.set('time', now + IDLE_INTERVAL);
      if (read.isPolled) this.#due.set('interval', now + this.#hooks.wanted().interval);
      this.#retryNewGaps(read, causes.includes('retry'));
    }
    this.#setTimer();
  }

  #retryNewGaps({ readings }: Gathered, wasRetry: boolean): void {
    const keys = readings
      .flatMap(({ facts }) => facts.gaps ?? [])
      // An object that could not be reduced has arrived, and reading it again would change nothing.
      .flatMap(({ source, key, object }) => (source === 'objects' && object ? [] : `${source} ${key}`));
    const known = this.#knownGaps;
    if (wasRetry) this.#gapRetries++;
    const delay = known && keys.some((key) => !known.has(key)) ? GAP_RETRIES[this.#gapRetries] : undefined;
    if (delay !== undefined) {
      this.#schedule('retry', delay);
      return;
    }
    this.#due.delete('retry');
    this.#knownGaps = new Set(keys);
    this.#gapRetries = 0;
  }
}
