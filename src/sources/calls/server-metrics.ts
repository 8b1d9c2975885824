import type { SourceName } from '../../api/report.js';
import { apiName, type ApiId } from '../../catalog/api-id.js';
import { parseRelease } from '../../catalog/release.js';
import { OWN_LIST_MARKER, type Announcement, type Traffic } from '../../evidence/calls.js';
import type { Sample } from './exposition.js';

// What the API server's metrics mean, whether they are read from it or from Prometheus.

export const METRICS = {
  started: 'process_start_time_seconds',
  deprecated: 'apiserver_requested_deprecated_apis',
  requests: 'apiserver_request_total',
  longRunning: 'apiserver_longrunning_requests',
  longRunningBefore123: 'apiserver_longrunning_gauge',
  failedOpen: 'apiserver_admission_webhook_fail_open_count',
  rejections: 'apiserver_admission_webhook_rejection_count',
} as const;

const AUDIT_VERBS = new Map([
  ['POST', 'create'],
  ['PUT', 'update'],
  ['APPLY', 'patch'],
  ['WATCHLIST', 'watch'],
]);

export type Total<Subject> = Subject & { value: number };
export type RequestTotal = Total<{ api: ApiId; verb: string }>;
export type WebhookTotal = Total<{ webhook: string; failedOpen: boolean }>;

export function apiOf({ labels: { group = '', version = '', resource = '' } }: Sample): ApiId {
  return { group, version, resource };
}

/** Requests by API and verb, without our own. */
export function requestTotals(samples: readonly Sample[], apis: ReadonlySet<string>): Map<string, RequestTotal> {
  const totals = new Map<string, RequestTotal>();
  for (const sample of samples) {
    if (sample.name !== METRICS.requests || !apis.has(apiName(apiOf(sample)))) continue;
    const [api, verb] = [apiOf(sample), verbOf(sample)];
    const isOwn = ['get', 'list', 'watch'].includes(verb) && sample.labels.dry_run === OWN_LIST_MARKER.dryRun;
    if (!isOwn) addTo(totals, `${apiName(api)} ${verb}`, { api, verb, value: sample.value });
  }
  return totals;
}

export function webhookTotals(samples: readonly Sample[]): Map<string, WebhookTotal> {
  const totals = new Map<string, WebhookTotal>();
  for (const { name, labels, value } of samples) {
    const failedOpen = name === METRICS.failedOpen;
    if (!failedOpen && !(name === METRICS.rejections && labels.error_type === 'calling_webhook_error')) continue;
    const webhook = labels.name ?? '';
    addTo(totals, `${webhook} ${name}`, { webhook, failedOpen, value });
  }
  return totals;
}

/** Adds the watches that are open now, which no counter shows until they end. */
export function withOpenWatches(
  origin: Pick<Traffic, 'source' | 'resolution'>,
  counted: readonly Pick<Traffic, 'api' | 'verb' | 'rises'>[],
  samples: readonly Sample[],
  apis: ReadonlySet<string>,
): Traffic[] {
  const traffic = new Map(
    counted.map((entry) => [`${apiName(entry.api)} ${entry.verb}`, { ...entry, openWatches: 0 }]),
  );
  // Some releases have the gauge under both names.
  const gauge = samples.some(({ name }) => name === METRICS.longRunning)
    ? METRICS.longRunning
    : METRICS.longRunningBefore123;
  for (const sample of samples) {
    const api = apiOf(sample);
    if (sample.name !== gauge || verbOf(sample) !== 'watch' || !apis.has(apiName(api))) continue;
    const entry = traffic.get(`${apiName(api)} watch`) ?? { api, verb: 'watch', rises: [], openWatches: 0 };
    traffic.set(`${apiName(api)} watch`, { ...entry, openWatches: entry.openWatches + sample.value });
  }
  return [...traffic.values()]
    .filter(({ rises, openWatches }) => rises.length > 0 || openWatches > 0)
    .map((entry) => ({ ...origin, ...entry }));
}

/** What the deprecation gauge announces, by API. An API with no request counter among the samples is `gaugeOnly`. */
export function announcementsOf(source: SourceName, samples: readonly Sample[]): Map<string, Announcement> {
  const counted = new Set(samples.flatMap((one) => (one.name === METRICS.requests ? apiName(apiOf(one)) : [])));
  const announcements = new Map<string, Announcement>();
  for (const sample of samples) {
    if (sample.name !== METRICS.deprecated || sample.value <= 0) continue;
    const [api, removed] = [apiOf(sample), parseRelease(sample.labels.removed_release ?? '')];
    announcements.set(apiName(api), { source, api, removed, gaugeOnly: !counted.has(apiName(api)) });
  }
  return announcements;
}

/** A process reports its start against the machine's boot time, which moves by a second when the clock is set. */
export function isSameProcess(startedAt: number, other: number): boolean {
  return [0, 1000, 2000].includes(Math.abs(startedAt - other));
}

function verbOf({ labels: { verb = '' } }: Sample): string {
  return AUDIT_VERBS.get(verb) ?? verb.toLowerCase();
}

function addTo<Entry extends { value: number }>(totals: Map<string, Entry>, key: string, entry: Entry): void {
  const value = Math.round(entry.value) + (totals.get(key)?.value ?? 0);
  if (value > 0) totals.set(key, { ...entry, value });
}
