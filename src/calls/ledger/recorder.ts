import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { COVERAGE_NAME, type ApiUsage, type ReplacementCall, type UsageChange } from '../../api/usage.js';
import { coverageOf } from './coverage.js';
import type { Batch, Call } from '../audit-log/batch.js';
import type { Tracking } from '../audit-log/tracking.js';
import { apiName, type ApiId } from '../../catalog/api-id.js';
import { formatRelease } from '../../catalog/release.js';
import { groupBy } from '../../collections/group-by.js';
import { callerKey, type TrackedApi } from '../../evidence/calls.js';
import { SECOND } from '../../text/duration.js';
import { isNewsTo } from './caller.js';
import { applyChanges } from './changes.js';
import { UsageJournal } from './journal.js';
import { afterBatch, followsSilence, NO_PROGRESS, withCursors, writeProgress } from './log-progress.js';
import type { Cursor, LogProgress } from './log-progress.js';
import { holdsNoCalls, pruneCoverage, pruneUsage } from './retention.js';
import type { Store } from './store.js';
import { coverageIn, type Usages } from './usages.js';

/** Each write of ours is an audit event too, so progress alone is saved no more often than this. */
const PROGRESS_INTERVAL = 30 * SECOND;
/** Deliveries that arrive within this time are stored together. */
const GATHERING_TIME = 50;
/** Before storing calls, reload the objects if they are older than this, to learn of other replicas' callers. */
const REFRESH_INTERVAL = 5 * SECOND;

/** The operator's one writer of ApiUsage objects. A batch that failed can be given to it again, and is counted once. */
export class UsageRecorder {
  readonly #store: Store;
  readonly #journal: UsageJournal;
  readonly #tracking: () => Tracking;
  readonly #queue = new PQueue({ concurrency: 1 });
  #gathering?: { batches: Batch[]; stored: Promise<void> };
  #unsaved = NO_PROGRESS;
  #savedAt = 0;
  #refreshedAt = 0;

  constructor(store: Store, tracking: () => Tracking) {
    this.#store = store;
    this.#tracking = tracking;
    this.#journal = new UsageJournal(store, {
      mayHold: (name) => tracking().apis.get(name)?.cannotBlock ?? false,
      prune: (name, usage) => this.#pruneUsage(name, usage),
    });
  }

  get objects(): ReadonlyMap<string, ApiUsage> {
    return this.#journal.objects;
  }

  /** The objects as they would be with one more part of a log, which is not stored. */
  objectsWith(batch: Batch, cursor: Cursor): ReadonlyMap<string, ApiUsage> {
    const objects = new Map(this.objects);
    const copyOf = (name: string): ApiUsage => {
      const usage = structuredClone(objects.get(name) ?? {});
      objects.set(name, usage);
      return usage;
    };
    for (const change of this.#changesOf([batch], cursor)) applyChanges(copyOf(change.usage), [change], batch.until);
    writeProgress(copyOf(COVERAGE_NAME), afterBatch(this.#unsaved, batch), Date.now());
    return objects;
  }

  /** The time of the latest event that has been read, if there is one. */
  get logUntil(): number {
    return Math.max(coverageIn(this.#store.objects).auditLog?.until ?? -Infinity, this.#unsaved.until);
  }

  /** Resolves once the calls in a delivery are stored. */
  receive(batch: Batch): Promise<void> {
    const batches: Batch[] = [];
    this.#gathering ??= {
      batches,
      stored: sleep(GATHERING_TIME).then(() =>
        this.#queue.add(() => {
          this.#gathering = undefined;
          return this.#commit(batches);
        }),
      ),
    };
    this.#gathering.batches.push(batch);
    return this.#gathering.stored;
  }

  /** Stores the part of a file that ends at the cursor. */
  commitFile(batch: Batch, cursor: Cursor): Promise<void> {
    return this.#queue.add(() => this.#commit([batch], cursor));
  }

  cursorOf(file: string): Cursor {
    const stored = coverageIn(this.#store.objects).files.find((cursor) => cursor.file === file);
    const cursor = this.#unsaved.cursors.get(file) ?? { file, offset: 0, finished: false };
    return stored && stored.offset >= cursor.offset && !cursor.finished ? stored : cursor;
  }

  /** The files of which more was expected when they were last seen. */
  get awaitedFiles(): string[] {
    const stored = coverageIn(this.#store.objects).files.map((cursor) => [cursor.file, cursor] as const);
    const cursors = new Map<string, Cursor>([...stored, ...this.#unsaved.cursors]);
    return [...cursors.values()].filter(({ awaited }) => awaited).map(({ file }) => file);
  }

  /** Keeps the cursors of files that are still there from being forgotten. A change in what is awaited is saved at once. */
  keepCursors(files: readonly Pick<Cursor, 'file' | 'awaited'>[]): Promise<void> {
    return this.#queue.add(async () => {
      const before = this.awaitedFiles.join();
      const cursors = files.map(({ file, awaited }) => ({ ...this.cursorOf(file), awaited }));
      this.#unsaved = withCursors(this.#unsaved, cursors);
      if (this.#unsaved.lost > 0 || this.awaitedFiles.join() !== before) await this.#save(this.#unsaved);
    });
  }

  refresh(): Promise<void> {
    return this.#queue.add(() => this.#store.refresh());
  }

  saveProgress(): Promise<void> {
    return this.#queue.add(() => this.#save(this.#unsaved));
  }

  noteLoss(): void {
    this.#unsaved = { ...this.#unsaved, lost: this.#unsaved.lost + 1 };
  }

  mergeDue(): Promise<void> {
    return this.#queue.add(() => this.#journal.mergeDue());
  }

  /** Leaves nothing in memory alone. */
  flush(): Promise<void> {
    return this.#queue.add(async () => {
      await this.#journal.mergeHeld();
      await this.#save(this.#unsaved);
    });
  }

  /** Runs a task that reads and changes objects, with no other write in between. */
  exclusively<Result>(task: (usages: Usages) => Promise<Result>): Promise<Result> {
    const journal = this.#journal;
    const usages: Usages = {
      get objects() {
        return journal.objects;
      },
      updateCoverage: (change) => this.#updateCoverage(change),
      record: (change) => journal.record(change),
    };
    return this.#queue.add(() => task(usages));
  }

  /** The leader's housekeeping: notes which APIs are recorded, and ages out what is old. */
  prune(readsLogs: boolean, isRecorded: (api: TrackedApi) => boolean = () => true): Promise<void> {
    return this.#queue.add(async () => {
      await this.#updateCoverage((usage) => {
        noteTracked(usage, [...this.#tracking().apis.values()].filter(isRecorded).map(apiName));
        if (!readsLogs) delete coverageOf(usage).auditLog;
      });
      // Objects with changes in the journal are pruned when those are merged.
      const leftAlone = new Set([COVERAGE_NAME, ...this.#journal.behind]);
      for (const name of [...this.objects.keys()].filter((other) => !leftAlone.has(other))) {
        await this.#journal.merge(name);
        if (holdsNoCalls(this.#store.objects.get(name) ?? {})) await this.#store.remove(name);
      }
    });
  }

  async #commit(batches: readonly Batch[], cursor?: Cursor): Promise<void> {
    if (Date.now() - this.#refreshedAt > REFRESH_INTERVAL || this.#store.inMemory) {
      await this.#store.refresh();
      this.#refreshedAt = Date.now();
    }
    for (const change of this.#changesOf(batches, cursor)) await this.#journal.record(change);
    // Unsaved progress is one span of time. Save it before a long silence, or the silence would count as covered.
    if (cursor && batches.some((batch) => followsSilence(this.#unsaved, batch))) await this.#save(this.#unsaved);
    const progress = withCursors(batches.reduce(afterBatch, this.#unsaved), cursor ? [cursor] : []);
    // Save at each new file: an ApiUsage keeps cursors for only its latest files, and older ones could count twice.
    const isNewFile = cursor && batches.some(({ calls }) => calls.length > 0) && !this.#isStored(cursor.file);
    if (isNewFile || progress.lost > 0 || Date.now() - this.#savedAt > PROGRESS_INTERVAL) await this.#save(progress);
    else this.#unsaved = progress;
  }

  *#changesOf(batches: readonly Batch[], cursor?: Cursor): Generator<UsageChange> {
    const allCalls = batches.flatMap(({ calls }) => calls);
    const callsByApi = groupBy(allCalls, ({ target }) => apiName(target));
    const { objects } = this;
    for (const name of new Set([...callsByApi.keys(), ...objects.keys()])) {
      const calls = callsByApi.get(name);
      const successors = this.#tracking().apis.get(name)?.successors ?? [];
      const replacementCalls = relevantReplacementCalls(batches, successors, objects.get(name) ?? {}, calls ?? []);
      if (!calls && replacementCalls.length === 0) continue;
      yield { usage: name, calls, cursor: calls && cursor, replacementCalls };
    }
  }

  #isStored(file: string): boolean {
    return coverageIn(this.#store.objects).files.some((cursor) => cursor.file === file && cursor.offset > 0);
  }

  async #save(progress: LogProgress): Promise<void> {
    if (progress === NO_PROGRESS) return;
    await this.#updateCoverage((usage) => writeProgress(usage, progress, Date.now()));
    this.#unsaved = NO_PROGRESS;
    this.#savedAt = Date.now();
  }

  #updateCoverage(change: (usage: ApiUsage) => void): Promise<void> {
    return this.#store.update(COVERAGE_NAME, (usage) => {
      change(usage);
      if (usage.coverage) pruneCoverage(usage.coverage, Date.now());
    });
  }

  #pruneUsage(name: string, usage: ApiUsage): void {
    if (!usage.api) return;
    const removed = this.#tracking().apis.get(name)?.removed;
    if (removed !== undefined) usage.api.removedIn ??= formatRelease(removed);
    pruneUsage(usage, coverageIn(this.#store.objects), Date.now());
  }
}

/** Of all the calls to an API's successors, those that could show one of its callers to have moved. */
function relevantReplacementCalls(
  batches: readonly Batch[],
  successors: readonly ApiId[],
  { callers = [] }: ApiUsage,
  calls: readonly Call[],
): ReplacementCall[] {
  const calling = new Map(calls.map((call) => [callerKey(call), call]));
  const silent = callers.filter((caller) => !calling.has(callerKey(caller)));
  return batches
    .filter(({ replacements }) => replacements.reachAny(successors))
    .flatMap(({ replacements }) => [
      ...[...calling.values()].flatMap((caller) => replacements.by(caller, successors)),
      ...silent.flatMap((caller) =>
        replacements.by(caller, successors).filter((call) => caller.scopes?.some((scope) => isNewsTo(scope, call))),
      ),
    ]);
}

function noteTracked(usage: ApiUsage, names: readonly string[]): void {
  const coverage = coverageOf(usage);
  const known = new Set(coverage.tracked.flatMap(({ apis }) => apis));
  const added = { since: known.size > 0 ? Date.now() : undefined, apis: names.filter((name) => !known.has(name)) };
  coverage.tracked = [...coverage.tracked, added]
    .map(({ since, apis }) => ({ since, apis: apis.filter((name) => names.includes(name)) }))
    .filter(({ apis }) => apis.length > 0);
}
