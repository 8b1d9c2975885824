import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import type { SourceName } from '../../api/report.js';
import { InputError, messageOf } from '../../errors.js';
import type { TrackedApi } from '../../evidence/calls.js';
import type { Reading } from '../../evidence/evidence.js';
import type { KubeClient } from '../../kube/client.js';
import { unlessAborted } from '../../kube/waiting.js';
import { MINUTE, SECOND } from '../../text/duration.js';
import type { Batch } from '../../calls/audit-log/batch.js';
import { isSearchedFor } from '../../calls/ingest/cloud-follower.js';
import { LogFollower, type FileProblem } from '../../calls/ingest/follower.js';
import { Receiver, type ReceiverOptions } from '../../calls/ingest/receiver.js';
import { MAX_SILENCE } from '../../calls/ledger/log-progress.js';
import { UsageRecorder } from '../../calls/ledger/recorder.js';
import { UsageStore } from '../../calls/ledger/store.js';
import { Tracking } from '../../calls/audit-log/tracking.js';
import { coverageIn } from '../../calls/ledger/usages.js';
import type { SourceContext } from '../context.js';
import type { SourceProblem } from '../reading.js';
import { CloudLogPoller } from './cloud-calls.js';
import { CounterPoller, digestOf } from './counter-poller.js';
import { readEnabled, type CallSourceOptions } from './read-calls.js';
import { readRecordedCalls, storageProblem, withoutSilence } from './recorded-calls.js';

const POLL_INTERVAL = 5 * SECOND;
const RETENTION_INTERVAL = MINUTE;
/** How long an audit waits for a cloud's log. */
const CLOUD_WAIT = 20 * SECOND;
/** A pod has 30 seconds to end. */
const FLUSH_TIME = 20 * SECOND;
const IN_MEMORY = 'The ApiUsage CRD is not installed, so calls are kept in memory and a restart forgets them';

export interface CallWatcherOptions extends CallSourceOptions {
  readonly client: KubeClient;
  readonly receiver?: ReceiverOptions;
  readonly log: { info(message: string, fields?: object): void; warn(message: string, fields?: object): void };
  /** The result is `recorded` (about an old API), `ignored` or `unreadable`. */
  onEvents(result: string, count: number): void;
  /** Tells the leader that a call which could block an upgrade has been recorded, or that a gap opened or closed. */
  onCall?(): void;
}

const NO_EVENT_YET: SourceProblem = {
  key: 'no event yet',
  message: 'No audit event has arrived yet.',
  fix: "Check that the log reaches the operator, and that the audit policy logs the operator's own requests.",
};

/** The operator's sources of calls. Between audits it follows logs and polls the counters, into ApiUsage objects. */
export class CallWatcher {
  readonly #options: CallWatcherOptions;
  readonly #stopping = new AbortController();
  readonly #rounds = new PQueue({ concurrency: 1 });
  readonly #store: UsageStore;
  readonly #recorder: UsageRecorder;
  readonly #follower: LogFollower;
  readonly #cloud?: CloudLogPoller;
  readonly #counters: CounterPoller;
  readonly #warnedAt = new Map<string, number>();
  #receiver?: Receiver;
  #tracking?: Tracking;
  #timer?: NodeJS.Timeout;
  #leading = false;
  /** Aborted when this replica stops following logs. */
  #following = new AbortController();
  /** That of the last audit, which the polls in between go by. */
  #context?: SourceContext;
  #prunedAt = 0;
  #lastReadings: readonly Reading[] = [];
  #lastProblems: readonly SourceProblem[] = [];
  #blockingCalls = '';

  constructor(options: CallWatcherOptions) {
    this.#options = options;
    this.#store = new UsageStore(options.client, this.#stopping.signal, () => this.#recorder.noteLoss());
    this.#recorder = new UsageRecorder(this.#store, () => this.#tracking ?? new Tracking([]));
    this.#follower = new LogFollower(options.auditLogs, this.#recorder, (batch) => this.#tally(batch));
    this.#counters = new CounterPoller(this.#recorder, (error) =>
      this.#warn('cannot store counter baselines in ApiUsage objects', error),
    );
    this.#cloud =
      options.cloudLog && new CloudLogPoller(options.cloudLog, this.#recorder, (batch) => this.#tally(batch));
  }

  async start(): Promise<void> {
    const { auditLogs, receiver, log } = this.#options;
    if (auditLogs.includes('-')) throw new InputError('the operator follows files, and cannot read standard input');
    if (receiver) {
      this.#receiver = new Receiver(receiver, {
        tracking: () => this.#tracking,
        store: (batch) => this.#recorder.receive(batch).then(() => this.#tally(batch)),
        warn: (message, error) => this.#warn(message, error),
      });
      log.info('receiving audit events', { host: receiver.host, port: await this.#receiver.listen() });
    }
    this.#timer = setInterval(() => {
      if (this.#rounds.pending === 0) void this.#rounds.add(() => this.#poll());
      if (this.#counters.isDue)
        this.#pollCounters().catch((error: unknown) => {
          if (this.#leading) this.#warn('cannot poll /metrics', error);
        });
    }, POLL_INTERVAL).unref();
  }

  /** Until this is first called, no file is followed and the receiver answers 503. */
  track(apis: readonly TrackedApi[]): void {
    const tracking = new Tracking(apis);
    if ([...tracking.apis.keys()].join() !== [...(this.#tracking?.apis.keys() ?? [])].join()) this.#prunedAt = 0;
    this.#tracking = tracking;
  }

  /** Only the leader follows files and stores counter baselines. Every replica receives. */
  setLeader(leading: boolean): void {
    if (leading === this.#leading) return;
    this.#following.abort();
    [this.#leading, this.#following, this.#prunedAt] = [leading, new AbortController(), 0];
  }

  async read(context: SourceContext, disabled: ReadonlySet<SourceName>): Promise<Reading[]> {
    if (context.fromMemory) {
      return this.#lastReadings.map((reading) =>
        reading.source === 'auditLog' ? this.#describeLog(context, this.#lastProblems) : reading,
      );
    }
    const catchUp = (): Promise<SourceProblem[]> =>
      unlessAborted(
        this.#rounds.add(() => this.#round(true)),
        context.signal,
      );
    // Catch up twice: first to load the counters' baselines, then so that the log has every request that they count.
    await catchUp();
    this.#context = context;
    const readings = await readEnabled(context, this.#options, disabled, {
      apiserverMetrics: () => this.#counters.sample(context, this.#leading ? 'always' : 'never'),
      auditLog: async () => {
        await Promise.race([this.#pollCloud(true), sleep(CLOUD_WAIT, undefined, { ref: false })]);
        return this.#describeLog(context, (this.#lastProblems = await catchUp()));
      },
    });
    return (this.#lastReadings = readings);
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    const wasLeading = this.#leading;
    this.setLeader(false);
    await this.#receiver?.close();
    const stored = Promise.resolve(wasLeading ? this.#counters.store() : undefined).then(() => this.#recorder.flush());
    await unlessAborted(stored, AbortSignal.timeout(FLUSH_TIME)).catch((error: unknown) =>
      this.#warn('stopped before all that was in memory was stored', error),
    );
    this.#stopping.abort();
    await this.#rounds.onIdle();
  }

  get #readsLogs(): boolean {
    return this.#options.auditLogs.length > 0 || (this.#options.receiver ?? this.#cloud) !== undefined;
  }

  /** The first audit says how far back to go. */
  async #pollCloud(forAudit: boolean): Promise<void> {
    if (!this.#leading || !this.#tracking || !this.#context) return;
    await this.#cloud?.poll(this.#tracking, this.#context.lookback, this.#following.signal, forAudit);
  }

  async #pollCounters(): Promise<void> {
    const before = this.#lastReadings.find(({ source }) => source === 'apiserverMetrics');
    if (!this.#leading || !this.#context || !before) return;
    const context = { ...this.#context, signal: this.#following.signal };
    const reading = await this.#counters.sample(context, 'if new');
    const isNew = digestOf(reading, context) !== digestOf(before, context);
    // The log may name the caller.
    if (isNew) this.#lastProblems = await this.#rounds.add(() => this.#round(false));
    this.#lastReadings = this.#lastReadings.map((last) => (last === before ? reading : last));
    if (isNew) this.#options.onCall?.();
  }

  async #poll(): Promise<void> {
    this.#lastProblems = await this.#round(false);
    if (this.#cloud?.isDue) void this.#pollCloud(false);
    const [before, now] = [this.#blockingCalls, this.#latestBlockingCalls()];
    this.#blockingCalls = now;
    if (this.#leading && now !== before) this.#options.onCall?.();
  }

  /** Changes with each call to an API whose use could block an upgrade, and when a log can or cannot be read. */
  #latestBlockingCalls(): string {
    const usages = [...this.#recorder.objects].filter(([name]) => !this.#tracking?.apis.get(name)?.cannotBlock);
    const times = usages.flatMap(([, { callers = [] }]) => callers.map(({ lastCall }) => lastCall)).sort();
    const problems = [...this.#lastProblems, ...(this.#cloud?.problems ?? [])].map(({ key }) => key);
    const { lastLoss, until = 0 } = coverageIn(this.#recorder.objects).auditLog ?? {};
    const isSilent = Date.now() - until > MAX_SILENCE;
    return [...times, this.#cloud?.follower.waitingCalls, lastLoss, isSilent, ...problems].join();
  }

  /** Reads what is new in the files, and now and then, or for an audit, does the housekeeping too. Never throws. */
  async #round(forAudit: boolean): Promise<SourceProblem[]> {
    const tracking = this.#tracking;
    if (!tracking || this.#stopping.signal.aborted) return [];
    const { signal } = this.#following;
    const isThorough = forAudit || Date.now() - this.#prunedAt > RETENTION_INTERVAL;
    try {
      // Other replicas store the calls that they receive.
      if (forAudit || (this.#leading && (isThorough || this.#receiver))) await this.#recorder.refresh();
      if (this.#store.inMemory && this.#prunedAt === 0) this.#options.log.warn(IN_MEMORY);
      const follows = this.#leading && this.#options.auditLogs.length > 0;
      const problems = follows ? await this.#follower.catchUp(tracking, signal) : [];
      await this.#recorder.mergeDue();
      if (isThorough) {
        await this.#recorder.saveProgress();
        if (this.#leading) await this.#recorder.prune(this.#readsLogs, this.#cloud && isSearchedFor);
        this.#prunedAt = Date.now();
      }
      return problems.map(fileProblem);
    } catch (error) {
      if (!signal.aborted) this.#warn('cannot store calls in ApiUsage objects', error);
      return [storageProblem(error)];
    }
  }

  #describeLog(context: SourceContext, ownProblems: readonly SourceProblem[]): Reading {
    const ofCloud = this.#cloud?.problems ?? [];
    const problems = [...ofCloud, ...ownProblems];
    const objects = this.#cloud?.follower.objects ?? this.#recorder.objects;
    this.#blockingCalls = this.#latestBlockingCalls();
    if (!this.#readsLogs) return readRecordedCalls(objects, context, []);
    const isWaiting = problems.length === 0 && !coverageIn(objects).auditLog;
    const recorded = readRecordedCalls(objects, context, isWaiting ? [NO_EVENT_YET] : problems);
    const reading = ofCloud.length > 0 ? withoutSilence(recorded) : recorded;
    return this.#store.inMemory ? { ...reading, message: `${reading.message} ${IN_MEMORY}.` } : reading;
  }

  #tally({ calls, events, unreadable }: Batch): void {
    const results = { recorded: calls.length, ignored: events - calls.length, unreadable };
    for (const [result, count] of Object.entries(results)) if (count > 0) this.#options.onEvents(result, count);
  }

  /** An outage fails every delivery and every round, and is logged once a minute. */
  #warn(message: string, error: unknown): void {
    if (this.#stopping.signal.aborted || Date.now() - (this.#warnedAt.get(message) ?? 0) < MINUTE) return;
    this.#warnedAt.set(message, Date.now());
    this.#options.log.warn(message, { error: messageOf(error) });
  }
}

function fileProblem({ path, reason, fix }: FileProblem): SourceProblem {
  return {
    key: `read ${path}`,
    message: `Cannot read the audit log ${path}: ${reason}.`,
    fix: fix ?? "Check --audit-log, and that the operator's user may read the file and list its folder.",
  };
}
