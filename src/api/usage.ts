import { z } from 'zod';
import type { ResourceDefinition } from './crd.js';
import { amount, flag, list, text } from './fields.js';

/** The one ApiUsage that stands for no API. It says what was watched, and so what silence is worth. */
export const COVERAGE_NAME = 'coverage';

/** RFC 3339 when stored, epoch milliseconds in memory. */
const time = (description: string): z.ZodCodec<z.ZodString, z.ZodNumber> =>
  z.codec(z.string().meta({ description, format: 'date-time' }), z.number(), {
    decode: (stored) => Date.parse(stored),
    encode: (milliseconds) => new Date(milliseconds).toISOString(),
  });

const requestHash = text('Hash of its audit ID and the time it was received.');
const namespace = text('Namespace; empty for cluster-wide calls.');

const callerSchema = z.object({
  username: text('Authenticated user; `other` for the callers that did not fit.'),
  impersonatedUser: text('User that it acted as.').optional(),
  userAgent: text("User agent of its latest call; `other` for the user's agents that did not fit."),
  pods: list(
    z.object({ name: text('Name of the pod.'), lastCall: time('Its latest call.') }),
    'Pods whose tokens made the latest calls.',
  ),
  verbs: list(z.string(), 'Every verb that it has used.'),
  firstCall: time('Its first known call.'),
  lastCall: time('Its latest call, or the end of its latest watch.'),
  lastNotFound: time('Its latest call that was answered with 404.').optional(),
  longestGapSeconds: amount('Longest silence between two of its calls.'),
  onlyDenied: flag('True while every call has been answered with 401 or 403.'),
  scopes: list(
    z.object({
      access: z.enum(['read', 'write']).describe('Class of the calls.'),
      namespace,
      lastCall: time('Latest such call to this API.'),
      lastReplacementCall: time('Latest such call to its replacement, to within an hour.').optional(),
    }),
    'Where it reads and writes. Left out when there were too many namespaces to keep.',
  ).optional(),
  openWatches: list(
    z.object({ request: requestHash, timeout: time('When the server will end it.') }),
    'Watches that have been counted and have not ended.',
  ),
  history: list(
    z.object({
      date: text('Day, UTC, as 2026-03-31.'),
      verb: text('Verb of the requests.'),
      hours: list(z.number().int(), 'Requests in each of the 24 hours.'),
    }),
    'Hourly counts for 35 days.',
  ),
});

const riseSchema = z.object({
  after: time('The requests came after this time.'),
  by: time('They came no later than this.'),
  count: amount('How many.'),
});

const counterSchema = z.object({
  baselines: list(
    z.object({ serverStartedAt: time('Start of the server process.'), value: amount('Its latest value.') }),
    'Latest sample from each API server process, as only samples of one process may be subtracted.',
  ),
  rises: list(riseSchema, 'Increases between samples, for 35 days.'),
});

const cursorSchema = z.object({
  file: text('Hash of the start of the file, which survives renaming and compression.'),
  offset: amount('Bytes dealt with, before compression.'),
});

const recentRequestsSchema = list(
  z.object({ storedAt: time('When they were counted.'), hashes: text('Hashes of 12 characters each, joined.') }),
  'Requests counted lately, so that another stage or a second delivery of one changes nothing.',
);

const webhook = text('Name of the webhook.');

const logCoverageSchema = z.object({
  since: time('Start of the unbroken run of events.'),
  until: time('Time of the latest event.'),
  seesReads: flag('Whether any event was of a read. Some cloud logs hold writes alone.'),
  unreadableRecords: amount('Records that could not be read.'),
  lastLoss: time('When an unreadable record last named a tracked API.').optional(),
  failedOpen: list(
    z.object({ webhook, rises: list(riseSchema, 'Requests that it let through unchecked.') }),
    'Admission webhooks that failed open.',
  ),
});

const coverageSchema = z.object({
  auditLog: logCoverageSchema.describe('What audit events have shown. Left out until one arrives.').optional(),
  tracked: list(
    z.object({
      since: time('When tracking began. Left out for APIs tracked from the start.').optional(),
      apis: list(z.string(), 'APIs, named as their ApiUsage would be.'),
    }),
    'APIs whose calls are recorded.',
  ),
  files: list(
    cursorSchema.extend({
      finished: flag('True once a compressed copy has been read to its end.'),
      lastListed: time('A recent time at which the file was there.'),
    }),
    'Where to go on reading each log file.',
  ),
  servers: list(
    z.object({ startedAt: time('Start of the process.'), sampledAt: time('Its latest sample.') }),
    'API server processes whose metrics were sampled.',
  ),
  webhookCounters: list(
    counterSchema.extend({ webhook, failedOpen: flag('True if the requests went through, false if rejected.') }),
    'Failures of admission webhooks, from the metrics.',
  ),
});

const unansweredSchema = z.object({
  request: requestHash,
  receivedAt: time('When the server received it.'),
  verb: text('Its verb.'),
  namespace,
  username: text('Authenticated user.'),
  userAgent: text('Its user agent.'),
  pod: text('Pod whose token it carried.').optional(),
});

export const usageSchema = z
  .object({
    api: z
      .object({
        group: text('API group; empty for the core group.'),
        version: text('Version within the group.'),
        resource: text('Plural name, as in URLs.'),
        removedIn: text('First Kubernetes release that does not serve it.').optional(),
        announced: flag('True when the API server has marked it as deprecated.').optional(),
      })
      .describe('The API that was called. Left out of the object named `coverage`.')
      .optional(),
    summary: z
      .object({
        requestsThisHour: amount('Requests since the top of the hour.'),
        requestsLast24h: amount('Requests in this hour and the 23 before it.'),
        callers: amount('Known callers.'),
        lastCall: time('Latest call; without an audit log, the latest sample that showed one.').optional(),
      })
      .describe('What `kubectl get` shows, worked out from the other fields.')
      .optional(),
    callers: list(callerSchema, 'Who called, from audit events: a user with one product as its agent.').optional(),
    counters: list(
      counterSchema.extend({ verb: text('Verb, spelt as in audit events.') }),
      "Requests as the API server's metrics count them, with no caller.",
    ).optional(),
    unanswered: list(unansweredSchema, 'Requests that wait for their response event, to be counted then.').optional(),
    recentRequests: recentRequestsSchema.optional(),
    cursors: list(cursorSchema, 'How much of each recent log file this object has counted.').optional(),
    coverage: coverageSchema.describe('What the operator has watched. Only in the object of that name.').optional(),
  })
  .describe('Calls to one deprecated API, as the operator has recorded them. Deleting it forgets them.');

export type ApiUsage = z.output<typeof usageSchema>;
export type StoredCaller = z.output<typeof callerSchema>;
export type StoredCounter = z.output<typeof counterSchema>;
export type StoredCoverage = z.output<typeof coverageSchema>;
export type LogCoverage = z.output<typeof logCoverageSchema>;
export type RecentRequests = z.output<typeof recentRequestsSchema>;
export type Unanswered = z.output<typeof unansweredSchema>;

/** The coverage held by the object of that name, which is given an empty one if need be. */
export function coverageOf(usage: ApiUsage): StoredCoverage {
  return (usage.coverage ??= { tracked: [], files: [], servers: [], webhookCounters: [] });
}

/** The APIs that were not tracked from the start, with when they first were. */
export function trackedLate({ tracked }: StoredCoverage): Map<string, number> {
  return new Map(tracked.flatMap(({ since, apis }) => (since === undefined ? [] : apis.map((api) => [api, since]))));
}

export const USAGE_RESOURCE: ResourceDefinition = {
  kind: 'ApiUsage',
  plural: 'apiusages',
  schema: usageSchema,
  statusSubresource: false,
  columns: [
    { name: 'Removed in', type: 'string', jsonPath: '.api.removedIn' },
    { name: 'This hour', type: 'integer', jsonPath: '.summary.requestsThisHour' },
    { name: 'Last 24h', type: 'integer', jsonPath: '.summary.requestsLast24h' },
    { name: 'Callers', type: 'integer', jsonPath: '.summary.callers' },
    { name: 'Last call', type: 'date', jsonPath: '.summary.lastCall' },
    { name: 'Last event', type: 'date', jsonPath: '.coverage.auditLog.until', priority: 1 },
  ],
};
