import PQueue from 'p-queue';
import type { UsageRecorder } from '../../calls/ledger/recorder.js';
import { scratchCopy } from '../../calls/ledger/usages.js';
import { apiName } from '../../catalog/api-id.js';
import type { CounterIncrease } from '../../evidence/calls.js';
import type { Reading } from '../../evidence/evidence.js';
import { MINUTE, SECOND } from '../../text/duration.js';
import type { SourceContext } from '../context.js';
import { failedReading } from '../reading.js';
import { describeCounters, recordScrape, scrapeMetrics, scrapeProblem, type Scrape } from './apiserver-metrics.js';
import { isSameProcess } from './server-metrics.js';

const POLL_INTERVAL = MINUTE;
const RETRY_INTERVAL = 15 * SECOND;
const STORE_INTERVAL = 10 * MINUTE;

/**
 * Samples the API server's counters. Some rise all the time, so a sample is stored only for an audit, when it shows
 * something new, or every ten minutes. In between, the latest sample of each server process waits in memory.
 */
export class CounterPoller {
  readonly #recorder: UsageRecorder;
  readonly #onStoreError: (error: unknown) => void;
  readonly #samples = new PQueue({ concurrency: 1 });
  readonly #unstored = new Map<number, Scrape>();
  /** The latest scrape of each server that may still run. */
  #running: Scrape[] = [];
  #lastFacts: Reading['facts'] = {};
  #dueAt = 0;
  #stored = { at: 0, digest: '' };

  constructor(recorder: UsageRecorder, onStoreError: (error: unknown) => void) {
    this.#recorder = recorder;
    this.#onStoreError = onStoreError;
  }

  get isDue(): boolean {
    return this.#samples.pending === 0 && Date.now() >= this.#dueAt;
  }

  sample(context: SourceContext, store: 'always' | 'if new' | 'never'): Promise<Reading> {
    return this.#samples.add(async () => {
      const startedAt = Date.now();
      this.#dueAt = startedAt + RETRY_INTERVAL;
      let scrape: Scrape;
      try {
        // Between audits, a new connection lets a balancer lead to each of its servers in time.
        scrape = await scrapeMetrics(context, store === 'if new');
      } catch (error) {
        context.signal.throwIfAborted();
        // The calls that were seen before still count.
        return failedReading('apiserverMetrics', scrapeProblem(error), this.#lastFacts);
      }
      this.#dueAt = startedAt + POLL_INTERVAL;
      this.#unstored.set(scrape.startedAt, scrape);
      const copy = scratchCopy(this.#recorder.objects);
      for (const waiting of this.#unstored.values()) await recordScrape(copy, waiting);
      // A server that has not answered since this one started may be the one that it replaced.
      const since = Math.max(scrape.startedAt, startedAt - STORE_INTERVAL);
      const siblings = this.#running.filter(
        (one) => one.answeredAt > since && !isSameProcess(one.startedAt, scrape.startedAt),
      );
      this.#running = [scrape, ...siblings];
      const reading = describeCounters(copy.objects, scrape, siblings);
      this.#lastFacts = reading.facts;

      const digest = digestOf(reading, context);
      const isNew = digest !== this.#stored.digest || startedAt - this.#stored.at >= STORE_INTERVAL;
      if (store === 'always' || (store === 'if new' && isNew)) {
        await this.store().then(() => (this.#stored = { at: startedAt, digest }), this.#onStoreError);
      }
      return reading;
    });
  }

  store(): Promise<void> {
    return this.#recorder.exclusively(async (usages) => {
      for (const [process, scrape] of [...this.#unstored]) {
        await recordScrape(usages, scrape);
        if (this.#unstored.get(process) === scrape) this.#unstored.delete(process);
      }
    });
  }
}

/** Changes when a verdict could: with the first call after a pause, but only now and then while calls go on. */
export function digestOf({ state, facts }: Reading, { tracked, lookback }: SourceContext): string {
  const { traffic = [], webhookFailures = [], coverage = [] } = facts;
  const harmless = new Set(tracked.filter(({ cannotBlock }) => cannotBlock).map(apiName));
  const period = Math.min(STORE_INTERVAL, lookback / 2);
  const latest = (rises: readonly CounterIncrease[]): number => Math.floor((rises.at(-1)?.by ?? 0) / period);
  return JSON.stringify([
    state,
    coverage.map(({ since, holes }) => [since, holes?.length]),
    webhookFailures.map(({ webhook, rises }) => [webhook, latest(rises)]),
    traffic
      .filter(({ api }) => !harmless.has(apiName(api)))
      .map(({ api, verb, rises, openWatches }) => [apiName(api), verb, latest(rises), openWatches > 0])
      .sort(),
  ]);
}
