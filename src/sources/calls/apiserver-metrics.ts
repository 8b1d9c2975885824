import type { ApiUsage, CounterSample } from '../../api/usage.js';
import { coverageOf, trackedLate } from '../../calls/ledger/coverage.js';
import { apiName } from '../../catalog/api-id.js';
import { formatRelease, parseRelease } from '../../catalog/release.js';
import { InputError, messageOf } from '../../errors.js';
import type { Announcement } from '../../evidence/calls.js';
import type { Reading } from '../../evidence/evidence.js';
import { hasStatus } from '../../kube/api-error.js';
import { formatTime } from '../../text/duration.js';
import { advance, type Sampling } from '../../calls/ledger/counters.js';
import { coverageIn, type Usages } from '../../calls/ledger/usages.js';
import type { SourceContext } from '../context.js';
import { failedReading, readingOf, type SourceProblem } from '../reading.js';
import { counterCoverage, describeHoles } from './counter-coverage.js';
import { parseExposition, type Sample } from './exposition.js';
import {
  announcementsOf,
  isSameProcess,
  METRICS,
  requestTotals,
  webhookTotals,
  withOpenWatches,
} from './server-metrics.js';

const source = 'apiserverMetrics';
const MAX_SERVERS = 100;

export interface Scrape {
  readonly samples: readonly Sample[];
  readonly startedAt: number;
  readonly requestedAt: number;
  readonly answeredAt: number;
  readonly announcements: ReadonlyMap<string, Announcement>;
  /** Those that are tracked or announced. */
  readonly apis: ReadonlySet<string>;
}

/** Takes one sample, and adds it to the baselines. */
export async function readApiserverMetrics(context: SourceContext, baselines: Usages): Promise<Reading> {
  let scrape: Scrape;
  try {
    scrape = await scrapeMetrics(context);
  } catch (error) {
    context.signal.throwIfAborted();
    return failedReading(source, scrapeProblem(error));
  }
  await recordScrape(baselines, scrape);
  return describeCounters(baselines.objects, scrape);
}

export function scrapeProblem(error: unknown): SourceProblem {
  return {
    key: 'get /metrics',
    message: `Cannot read the API server's /metrics: ${messageOf(error)}`,
    fix: hasStatus(error, 403)
      ? 'Grant the permission to get the non-resource URL /metrics, or disable the source apiserverMetrics.'
      : 'Check that it can be read, or disable the source apiserverMetrics.',
    commands: [['kubectl', 'get', '--raw', '/metrics']],
  };
}

export async function scrapeMetrics(
  { client, tracked, signal }: SourceContext,
  onNewConnection = false,
): Promise<Scrape> {
  const requestedAt = Date.now();
  const text = await client.text({ path: '/metrics', accept: 'text/plain', onNewConnection, signal });
  const samples = parseExposition(text, new Set(Object.values(METRICS)));
  for (const needed of [METRICS.started, METRICS.requests]) {
    if (!samples.some(({ name }) => name === needed)) throw new InputError(`the answer has no ${needed}`);
  }
  const startedAt = Math.round((samples.find(({ name }) => name === METRICS.started)?.value ?? 0) * 1000);
  const announcements = announcementsOf(source, samples);
  const apis = new Set([...tracked.map(apiName), ...announcements.keys()]);
  return { samples, startedAt, requestedAt, answeredAt: Date.now(), announcements, apis };
}

export async function recordScrape(usages: Usages, scrape: Scrape): Promise<void> {
  const coverage = coverageIn(usages.objects);
  const known = coverage.servers.find(({ startedAt }) => isSameProcess(startedAt, scrape.startedAt));
  const { startedAt, sampledAt } = known ?? { startedAt: scrape.startedAt, sampledAt: scrape.startedAt };
  const sampling: Sampling = { serverStartedAt: startedAt, after: sampledAt, by: scrape.answeredAt };
  // The process is stored first and the time of its sample last, so that a crash in between neither loses nor adds requests.
  if (!known) await usages.updateCoverage((usage) => noteServer(usage, startedAt, startedAt));

  const totals = [...requestTotals(scrape.samples, scrape.apis).values()];
  const late = trackedLate(coverage);
  for (const [name, api] of new Map(totals.map((total) => [apiName(total.api), total.api]))) {
    const announcement = scrape.announcements.get(name);
    const after = (late.get(name) ?? 0) > sampledAt ? startedAt : sampledAt;
    const samples = totals
      .filter((total) => apiName(total.api) === name)
      .map(({ verb, value }) => ({ verb, value, ...sampling, after }))
      .filter((sample) => hasRisen(usages.objects.get(name), sample));
    const announced = announcement && {
      announced: true,
      ...(announcement.removed !== undefined && { removedIn: formatRelease(announcement.removed) }),
    };
    if (samples.length > 0) await usages.record({ usage: name, api: { ...api, ...announced }, samples });
  }

  await usages.updateCoverage((usage) => {
    noteServer(usage, startedAt, Math.max(sampledAt, scrape.requestedAt));
    const counters = coverageOf(usage).webhookCounters;
    for (const { webhook, failedOpen, value } of webhookTotals(scrape.samples).values()) {
      const stored = counters.find((other) => other.webhook === webhook && other.failedOpen === failedOpen);
      const counter = stored ?? { webhook, failedOpen, baselines: [], rises: [] };
      if (!stored) counters.push(counter);
      advance(counter, value, sampling);
    }
  });
}

function hasRisen(usage: ApiUsage | undefined, { verb, value, serverStartedAt }: CounterSample): boolean {
  const baselines = usage?.counters?.find((counter) => counter.verb === verb)?.baselines;
  return value > (baselines?.find((baseline) => baseline.serverStartedAt === serverStartedAt)?.value ?? -1);
}

function noteServer(usage: ApiUsage, startedAt: number, sampledAt: number): void {
  const coverage = coverageOf(usage);
  const others = coverage.servers.filter((server) => server.startedAt !== startedAt);
  coverage.servers = [...others, { startedAt, sampledAt }].slice(-MAX_SERVERS);
}

/** `siblings` are the latest scrapes of the other servers, whose watches are open too. */
export function describeCounters(
  objects: ReadonlyMap<string, ApiUsage>,
  scrape: Scrape,
  siblings: readonly Scrape[] = [],
): Reading {
  const stored = coverageIn(objects);
  const { servers, webhookCounters } = stored;
  const announcements = new Map(scrape.announcements);
  const counted = [...objects].flatMap(([name, { api: described, counters = [] }]) => {
    if (!described || counters.length === 0) return [];
    const { removedIn = '', announced, ...api } = described;
    // The gauge is gone after a restart, but the requests that set it still count.
    if (announced && !announcements.has(name))
      announcements.set(name, { source, api, removed: parseRelease(removedIn) });
    return counters.map(({ verb, rises }) => ({ api, verb, rises }));
  });
  const processes = servers.map(({ startedAt, sampledAt }) => ({ since: startedAt, until: sampledAt }));
  // An API that was tracked late is known only from the processes that have been sampled since.
  const trackedSince = new Map(
    [...trackedLate(stored)].map(([name, time]) => [
      name,
      Math.min(time, ...processes.filter(({ until }) => until >= time).map(({ since }) => since)),
    ]),
  );
  const coverage = { ...counterCoverage(source, processes, scrape.answeredAt), trackedSince };
  const samples = [scrape, ...siblings].flatMap((one) => one.samples);
  const earlier = servers.length > 1 ? `, and earlier samples of ${servers.length - 1} more` : '';
  const message =
    `Counters of one API server process, started ${formatTime(scrape.startedAt)}${earlier}. ` +
    `They name no caller, and behind a balancer they miss any server that has not answered.${describeHoles(coverage)}`;
  return readingOf(source, message, {
    traffic: withOpenWatches({ source, resolution: 0 }, counted, samples, scrape.apis),
    announcements: [...announcements.values()],
    coverage: [coverage],
    webhookFailures: webhookCounters
      .filter(({ rises }) => rises.length > 0)
      .map(({ webhook, failedOpen, rises }) => ({ source, webhook, failedOpen, rises })),
  });
}
