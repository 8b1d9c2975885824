import type { CounterIncrease } from '../../evidence/calls.js';
import { InputError } from '../../errors.js';
import { MINUTE, SECOND } from '../../text/duration.js';
import { groupBy } from '../../collections/group-by.js';
import { named, quoted, range, type PrometheusClient, type TimedSample } from './prometheus-client.js';
import { METRICS, type Total } from './server-metrics.js';

// `increase()` misses the first request of a series, which is the only one that a caller at start-up makes. So
// counters are read as they stand, one server process at a time, within which they never fall.

const STEPS = 168;
const MAX_SCRAPE_INTERVAL = 10 * MINUTE;
const MAX_PROCESSES = 200;

/** Only kube-apiserver counts requests for namespaces; aggregated API servers have metrics of the same names. */
export const SERVER_SERIES = `${METRICS.requests}{group="",resource="namespaces"}`;

export interface ServerProcess {
  /** Label matchers for its scrape target. */
  readonly target: string;
  readonly startedAt: number;
  /** Just before its successor started, or else now. */
  readonly endedBy: number;
}

export function targetOf({ labels }: TimedSample): string {
  return `job=${quoted(labels.job ?? '')},instance=${quoted(labels.instance ?? '')}`;
}

/** Every API server process that was scraped between two times. */
export async function findProcesses(client: PrometheusClient, since: number, now: number): Promise<ServerProcess[]> {
  const scraped = `max by (job, instance) (last_over_time(${SERVER_SERIES}${range(now - since)}))`;
  const servers = await client.at(scraped, now);
  const processes: ServerProcess[] = [];
  for (const target of servers.map(targetOf)) {
    for (let endedBy = now; endedBy > since;) {
      const query = `max(max_over_time(${METRICS.started}{${target}}${range(endedBy - since)}))`;
      const [latest] = await client.at(query, endedBy);
      if (!latest && endedBy === now) throw new InputError(`it has no ${METRICS.started} for ${target}`);
      if (!latest) break;
      const startedAt = Math.min(Math.round(latest.value * SECOND), endedBy);
      if (processes.push({ target, startedAt, endedBy }) > MAX_PROCESSES) {
        throw new InputError(`it holds more than ${MAX_PROCESSES} API server processes; is it that of one cluster?`);
      }
      endedBy = startedAt - 1;
    }
  }
  return processes;
}

function stepOver(lookback: number): number {
  return Math.ceil(lookback / STEPS / SECOND) * SECOND;
}

/** How old the sample behind a step may be. */
export function resolutionOver(lookback: number): number {
  return Math.max(stepOver(lookback), MAX_SCRAPE_INTERVAL);
}

/** The counters of one process at each step, oldest first, beginning with where they stood before `since`. */
export async function readSteps(
  client: PrometheusClient,
  { target, startedAt, endedBy }: ServerProcess,
  apiMatchers: readonly string[],
  since: number,
  now: number,
): Promise<Map<number, TimedSample[]>> {
  // Thanos and Mimir round a range down to a multiple of its step. So ask for such a range, then for each end.
  const step = stepOver(now - since);
  const end = Math.floor(endedBy / step) * step;
  const start = Math.min(endedBy, Math.max(Math.ceil(since / step) - 1, Math.floor(startedAt / step) + 1) * step);
  const query = (window: number): string => counterQuery(target, apiMatchers, window);
  const samples = [
    ...(await client.at(query(Math.min(start - startedAt, resolutionOver(now - since))), start)),
    ...(start < end ? await client.over(query(step), start + step, end, step) : []),
    ...(start < endedBy && end < endedBy ? await client.at(query(endedBy - end), endedBy) : []),
  ];
  samples.sort((left, right) => left.time - right.time);
  return groupBy(samples, ({ time }) => time);
}

/** When a process was last scraped, which is within the last step that has a sample of it. */
export async function lastSampleOf(
  client: PrometheusClient,
  { target, startedAt }: ServerProcess,
  lastStep: number,
  lookback: number,
): Promise<number> {
  if (lastStep < startedAt) return startedAt;
  const seconds = Math.ceil(resolutionOver(lookback) / SECOND);
  const times = `timestamp(${METRICS.started}{${target}})[${seconds}s:${Math.ceil(seconds / 600)}s]`;
  const [last] = await client.at(`max(max_over_time(${times}))`, lastStep);
  return Math.max(startedAt, Math.round((last?.value ?? 0) * SECOND));
}

function counterQuery(target: string, apiMatchers: readonly string[], window: number): string {
  // `max` rather than `sum`, as a pair of Prometheus servers holds each series twice.
  const latest = (metric: string, matchers: string, labels: string): string =>
    named(metric, `max by (${labels}) (max_over_time(${metric}{${target},${matchers}}${range(window)}))`);
  const requestLabels = 'group, version, resource, subresource, scope, component, verb, dry_run, code, system_client';
  const rejectionLabels = 'name, type, operation, error_type, rejection_code';
  return [
    // This gives every step a sample, even before a counter exists, so that its first increase is dated closely.
    latest(METRICS.started, '', 'job'),
    ...apiMatchers.map((matchers) => latest(METRICS.requests, matchers, requestLabels)),
    latest(METRICS.failedOpen, '', 'name, type'),
    latest(METRICS.rejections, 'error_type="calling_webhook_error"', rejectionLabels),
  ].join(' or ');
}

/** Gathers the rises of counters over the steps of one process after another. */
export class IncreaseCollector<Subject> {
  readonly #totalsOf: (samples: readonly TimedSample[]) => Map<string, Total<Subject>>;
  readonly found = new Map<string, { subject: Subject; rises: CounterIncrease[] }>();

  constructor(totalsOf: (samples: readonly TimedSample[]) => Map<string, Total<Subject>>) {
    this.#totalsOf = totalsOf;
  }

  add({ startedAt }: ServerProcess, steps: ReadonlyMap<number, readonly TimedSample[]>): void {
    const baselines = new Map<string, number>();
    let after = startedAt;
    for (const [by, samples] of steps) {
      for (const [key, total] of this.#totalsOf(samples)) {
        const count = total.value - (baselines.get(key) ?? 0);
        if (count <= 0) continue;
        baselines.set(key, total.value);
        const found = this.found.get(key) ?? { subject: total, rises: [] };
        found.rises.push({ after, by, count });
        this.found.set(key, found);
      }
      after = by;
    }
  }
}
