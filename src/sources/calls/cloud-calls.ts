import type { Batch } from '../../calls/audit-log/batch.js';
import { Tracking } from '../../calls/audit-log/tracking.js';
import type { Reading } from '../../evidence/evidence.js';
import { CloudLogFollower, isSearchedFor } from '../../calls/ingest/cloud-follower.js';
import { CloudLogError, type CloudLog } from '../../calls/ingest/cloud-log.js';
import { memoryStore } from '../../calls/ledger/memory-store.js';
import { UsageRecorder } from '../../calls/ledger/recorder.js';
import { formatTime, SECOND } from '../../text/duration.js';
import type { SourceContext } from '../context.js';
import type { SourceProblem } from '../reading.js';
import { readRecordedCalls, storageProblem, withoutSilence } from './recorded-calls.js';

const POLL_INTERVAL = 30 * SECOND;

/** Reads the whole lookback once, for a scan. */
export async function readCloudLog(log: CloudLog, context: SourceContext): Promise<Reading> {
  const tracking = new Tracking(context.tracked);
  const recorder = new UsageRecorder(memoryStore(), () => tracking);
  await recorder.prune(true, isSearchedFor);
  const follower = new CloudLogFollower(log, recorder);
  const problems: SourceProblem[] = [];
  await follower.catchUp(tracking, context.lookback, context.signal).catch((error: unknown) => {
    context.signal.throwIfAborted();
    if (!(error instanceof CloudLogError)) throw error;
    problems.push(problemOf(log, error));
  });
  await recorder.flush();
  return withoutSilence(readRecordedCalls(follower.objects, context, problems, `Read ${log.name}`));
}

/** Polls in the background, as filling in the lookback can take longer than an audit may. */
export class CloudLogPoller {
  readonly follower: CloudLogFollower;
  readonly #log: CloudLog;
  readonly #recorder: UsageRecorder;
  #polling?: Promise<void>;
  #polledAt = 0;
  #problems?: readonly SourceProblem[];

  constructor(log: CloudLog, recorder: UsageRecorder, onStored: (batch: Batch) => void) {
    this.#log = log;
    this.#recorder = recorder;
    this.follower = new CloudLogFollower(log, recorder, onStored);
  }

  /** Those of the last poll that ended. */
  get problems(): readonly SourceProblem[] {
    const { offset } = this.#recorder.cursorOf(this.#log.name);
    const message = `Still catching up with ${this.#log.name}${offset > 0 ? `, at ${formatTime(offset)}` : ''}.`;
    return this.#problems ?? [{ key: 'catching up', message, fix: 'Wait. A week of a busy log can take an hour.' }];
  }

  get isDue(): boolean {
    return Date.now() - this.#polledAt > POLL_INTERVAL;
  }

  /** Joins the poll that is under way, if there is one. Never throws. */
  poll(tracking: Tracking, lookback: number, signal: AbortSignal, forAudit: boolean): Promise<void> {
    return (this.#polling ??= this.follower
      .catchUp(tracking, lookback, signal, forAudit)
      .finally(() => this.#recorder.saveProgress())
      .then(
        () => [],
        (error: unknown) => [error instanceof CloudLogError ? problemOf(this.#log, error) : storageProblem(error)],
      )
      .then((problems) => {
        this.#problems = signal.aborted ? undefined : problems;
        this.#polling = undefined;
        this.#polledAt = Date.now();
      }));
  }
}

function problemOf({ name }: CloudLog, { key, message, fix }: CloudLogError): SourceProblem {
  return { key, message: `Calls may be missing from ${name}: ${message.replace(/\.?$/, '.')}`, fix };
}
