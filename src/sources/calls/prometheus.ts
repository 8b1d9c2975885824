import { apiName, type ApiId } from '../../catalog/api-id.js';
import { InputError, messageOf } from '../../errors.js';
import type { TimeSpan } from '../../evidence/calls.js';
import type { Reading } from '../../evidence/evidence.js';
import { formatTime, SECOND } from '../../text/duration.js';
import { regexLiteral } from '../../text/escape.js';
import { count, listOf } from '../../text/prose.js';
import type { SourceContext } from '../context.js';
import { absentReading, failedReading, readingOf, type SourceProblem } from '../reading.js';
import { counterCoverage, describeHoles } from './counter-coverage.js';
import type { Sample } from './exposition.js';
import { named, PrometheusClient, quoted, range, type PrometheusOptions } from './prometheus-client.js';
import * as history from './prometheus-history.js';
import { announcementsOf, apiOf, METRICS, requestTotals, webhookTotals, withOpenWatches } from './server-metrics.js';

const source = 'prometheus';
const PRERELEASE = 'v[0-9]+(alpha|beta)[0-9]+';

/** The history of every API server's counters, across replicas and restarts. */
export async function readPrometheus(context: SourceContext, options: PrometheusOptions | undefined): Promise<Reading> {
  if (!options) return absentReading(source, 'No Prometheus is configured. With one, every API server is covered.');
  try {
    return await query(new PrometheusClient(options, context.signal), context);
  } catch (error) {
    context.signal.throwIfAborted();
    return failedReading(source, {
      key: 'query',
      message: `Cannot use Prometheus: ${messageOf(error)}`,
      fix: 'Check --prometheus with its token and CA files, and that it scrapes the API servers of this cluster.',
    });
  }
}

async function query(client: PrometheusClient, { tracked, lookback }: SourceContext): Promise<Reading> {
  const now = Date.now();
  const since = now - lookback;
  const [lastScrape] = await client.at(`max(timestamp(${history.SERVER_SERIES}))`, now);
  if (!lastScrape) throw new InputError(`it has no current samples of ${METRICS.requests}`);
  const until = Math.round(lastScrape.value * SECOND);
  const processes = await history.findProcesses(client, Math.min(since, until - SECOND), now);

  const gaugeQuery = `max by (group, version, resource, removed_release) (max_over_time(${METRICS.deprecated}${range(lookback)}))`;
  const gauges = await client.at(named(METRICS.deprecated, gaugeQuery), now);
  const apis = [...tracked, ...gauges.map(apiOf)];
  const names = new Set(apis.map(apiName));
  const matchers = matchersFor(apis);

  const requests = new history.IncreaseCollector((samples) => requestTotals(samples, names));
  const webhooks = new history.IncreaseCollector(webhookTotals);
  const counters = new Map<string, Sample>();
  const sampled: TimeSpan[] = [];
  for (const process of processes) {
    const steps = await history.readSteps(client, process, matchers, since, now);
    const sampledUntil = await history.lastSampleOf(client, process, Math.max(...steps.keys()), lookback);
    sampled.push({ since: Math.max(since, process.startedAt), until: sampledUntil });
    requests.add(process, steps);
    webhooks.add(process, steps);
    for (const sample of [...steps.values()].flat()) counters.set(apiName(apiOf(sample)), sample);
  }

  const counted = [...requests.found.values()].map(({ subject: { api, verb }, rises }) => ({ api, verb, rises }));
  const watches = await client.at(openWatchQuery(matchers), now);
  const cgroupV1 = await client.at('max by (node, instance) (kubelet_cgroup_version == 1)', now);
  const coverage = counterCoverage(source, sampled, until);
  const targets = new Set(processes.map(({ target }) => target));
  const message =
    `Counters of ${count(targets.size, 'API server')} (${count(processes.length, 'process', 'processes')}), ` +
    `last scraped ${formatTime(until)}. They name no caller.${describeHoles(coverage)}`;
  const facts = {
    traffic: withOpenWatches({ source, resolution: history.resolutionOver(lookback) }, counted, watches, names),
    announcements: [...announcementsOf(source, [...gauges, ...counters.values()]).values()],
    coverage: [coverage],
    webhookFailures: [...webhooks.found.values()].map(
      ({ subject: { webhook, failedOpen }, rises }) => ({ source, webhook, failedOpen, rises }) as const,
    ),
    cgroupV1Nodes: cgroupV1.map(({ labels }) => ({ node: labels.node ?? labels.instance ?? '' })),
  };
  return readingOf(source, message, facts, await blindSpots(client, targets, now));
}

/** Alphas and betas get a matcher of their own, or the query would fetch `v1` of every resource that had a beta. */
function matchersFor(apis: readonly ApiId[]): string[] {
  const isPrerelease = ({ version }: ApiId): boolean => new RegExp(`^${PRERELEASE}$`).test(version);
  const resourcesOf = (some: readonly ApiId[]): string =>
    `resource=~${quoted([...new Set(some.map(({ resource }) => regexLiteral(resource)))].join('|'))}`;
  return [
    `version=~${quoted(PRERELEASE)},${resourcesOf(apis.filter(isPrerelease))}`,
    `version!~${quoted(PRERELEASE)},${resourcesOf(apis.filter((api) => !isPrerelease(api)))}`,
  ];
}

function openWatchQuery(apiMatchers: readonly string[]): string {
  const perServer = [METRICS.longRunning, METRICS.longRunningBefore123].flatMap((metric) =>
    apiMatchers.map(
      (matchers) => `max by (job, instance, group, version, resource, scope, verb) (${metric}{${matchers}})`,
    ),
  );
  return named(METRICS.longRunning, perServer.join(' or '));
}

async function blindSpots(
  client: PrometheusClient,
  targets: ReadonlySet<string>,
  now: number,
): Promise<SourceProblem[]> {
  const jobs = `max by (job) (${history.SERVER_SERIES})`;
  const down = await client.at(`max by (job, instance) (up) == 0 and on (job) ${jobs}`, now);
  const unscraped = await client.at('max by (job, instance) (up) == 0', now);
  const instances = [...down, ...unscraped.filter((sample) => targets.has(history.targetOf(sample)))];
  const problems: SourceProblem[] = [];
  if (instances.length > 0) {
    problems.push({
      key: 'server not scraped',
      message: `Prometheus cannot scrape the API server ${listOf([...new Set(instances.map(({ labels }) => labels.instance ?? ''))])}.`,
      fix: 'See the Targets page of Prometheus for the cause.',
    });
  }
  if (client.warnings.size > 0) {
    problems.push({
      key: 'partial answer',
      message: `Prometheus warns that its answer may be partial: ${listOf([...client.warnings], 2)}`,
      fix: 'Check the stores behind it.',
    });
  }
  return problems;
}
