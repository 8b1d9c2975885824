import * as z from 'zod';
import { apiName, listPathOf, type ApiId } from '../../catalog/api-id.js';
import { parseRelease } from '../../catalog/release.js';
import { InputError, messageOf, validate } from '../../errors.js';
import { callerKey, isOwnCall, type Announcement, type CallerName, type CallRecord } from '../../evidence/calls.js';
import { arrayOf } from '../../evidence/collect/schema.js';
import type { Reading } from '../../evidence/evidence.js';
import { hasStatus } from '../../kube/api-error.js';
import { listItems } from '../../kube/list.js';
import { DAY, HOUR, startOfHour } from '../../text/duration.js';
import { count } from '../../text/prose.js';
import { sum } from '../../collections/sum.js';
import { OTHER } from '../../calls/ledger/caller.js';
import type { SourceContext } from '../context.js';
import { absentReading, failedReading, readingOf, type SourceProblem } from '../reading.js';

const source = 'apiRequestCounts';
const API: ApiId = { group: 'apiserver.openshift.io', version: 'v1', resource: 'apirequestcounts' };
// On a large cluster each object is hundreds of kilobytes.
const PAGE_SIZE = 20;

const requestCount = z.number().default(0);

const userSchema = z.object({
  username: z.string().default(''),
  userAgent: z.string().default(''),
  requestCount,
  byVerb: arrayOf(z.object({ verb: z.string().default(''), requestCount })),
});
const bucketSchema = z.object({ requestCount, byNode: arrayOf(z.object({ byUser: arrayOf(userSchema) })) });
const bucketsSchema = z.object({ currentHour: bucketSchema.nullish(), last24h: arrayOf(bucketSchema.nullable()) });
const objectSchema = z.object({
  metadata: z.object({ name: z.string(), creationTimestamp: z.string() }),
  status: z.looseObject({ removedInRelease: z.string().optional() }).optional(),
});

type Bucket = z.infer<typeof bucketSchema>;

/** OpenShift's own record of who called each API in the last day. */
export async function readRequestCounts({ client, cluster, tracked, signal }: SourceContext): Promise<Reading> {
  if (!cluster.served.has(apiName(API))) return absentReading(source, 'Only OpenShift has APIRequestCounts.');
  const now = Date.now();
  const names = new Set(tracked.map(apiName));
  const calls: CallRecord[] = [];
  const announcements: Announcement[] = [];
  let objects = 0;
  let oldest = now;
  try {
    for await (const item of listItems(client, { path: listPathOf(API), signal }, PAGE_SIZE)) {
      const { metadata, status = {} } = validate(objectSchema, item, 'an APIRequestCount');
      objects++;
      oldest = Math.min(oldest, Date.parse(metadata.creationTimestamp));
      const [resource = '', version = '', ...group] = metadata.name.split('.');
      const api = { group: group.join('.'), version, resource };
      const removed = parseRelease(status.removedInRelease ?? '');
      if (removed !== undefined) announcements.push({ source, api, removed });
      else if (!names.has(metadata.name)) continue;
      const buckets = validate(bucketsSchema, status, `APIRequestCount ${metadata.name}`);
      calls.push(...recordsOf(api, datedBuckets(buckets, now), now));
    }
    if (objects === 0) throw new InputError('there are none, so nothing is counting requests');
  } catch (error) {
    signal.throwIfAborted();
    return failedReading(source, problemOf(error), { calls, announcements });
  }
  // Of the 24 hourly slots, OpenShift empties the coming hour's in advance.
  const since = Math.max(oldest, startOfHour(now) - 22 * HOUR);
  const coverage = [{ source, since, until: now, namesCallers: true, seesReads: true } as const];
  const message = `Read ${count(objects, 'APIRequestCount')}. They cover one day, lag by minutes, and name only each hour's busiest callers.`;
  return readingOf(source, message, { calls, announcements, coverage });
}

function problemOf(error: unknown): SourceProblem {
  return {
    key: `list ${API.resource}.${API.group}`,
    message: `Cannot read APIRequestCounts: ${messageOf(error)}`,
    fix: hasStatus(error, 403)
      ? `Grant the permission to list ${API.resource}.${API.group}.`
      : 'Check that they can be listed.',
    commands: [['oc', 'get', 'apirequestcounts']],
  };
}

/** `last24h` is indexed by hour of day, and `currentHour` repeats one of its entries. */
function datedBuckets({ currentHour, last24h }: z.infer<typeof bucketsSchema>, now: number): Map<number, Bucket> {
  const dated = new Map<number, Bucket>();
  for (const [hourOfDay, bucket] of last24h.slice(0, 24).entries()) {
    const today = now - (now % DAY) + hourOfDay * HOUR;
    if (bucket?.requestCount) dated.set(today > now ? today - DAY : today, bucket);
  }
  if (dated.size === 0 && currentHour) dated.set(startOfHour(now), currentHour);
  return new Map([...dated].sort(([left], [right]) => left - right));
}

function recordsOf(api: ApiId, buckets: ReadonlyMap<number, Bucket>, now: number): CallRecord[] {
  const callers = new Map<string, { name: CallerName; verbs: Set<string>; hours: Map<number, number> }>();
  const add = (name: CallerName, verbs: readonly string[], hour: number, requests: number): void => {
    if (requests <= 0) return;
    const { hours, verbs: known } = callers.get(callerKey(name)) ?? { hours: new Map<number, number>(), verbs: [] };
    hours.set(hour, (hours.get(hour) ?? 0) + requests);
    callers.set(callerKey(name), { name, verbs: new Set([...known, ...verbs]), hours });
  };
  for (const [hour, bucket] of buckets) {
    const users = bucket.byNode.flatMap(({ byUser }) => byUser);
    for (const { username, userAgent, requestCount: requests, byVerb } of users) {
      const own = byVerb.filter(({ verb }) => isOwnCall(userAgent, verb));
      const verbs = byVerb.filter((entry) => !own.includes(entry)).map(({ verb }) => verb);
      add({ username, userAgent }, verbs, hour, requests - totalOf(own));
    }
    add({ username: OTHER, userAgent: OTHER }, [], hour, bucket.requestCount - totalOf(users));
  }
  return [...callers.values()].map(({ name, verbs, hours }) => {
    const starts = [...hours.keys()];
    return {
      source,
      api,
      ...name,
      pods: [],
      verbs: [...verbs].sort(),
      hours,
      firstSeen: Math.min(...starts),
      lastSeen: Math.min(now, Math.max(...starts) + HOUR - 1),
      // An hour names only its busiest callers, so only the whole day shows that one has stopped.
      resolution: DAY,
      longestGap: Math.max(0, ...starts.slice(1).map((start, index) => start - (starts[index] ?? start))),
      onlyDenied: false,
      scopes: [],
    };
  });
}

function totalOf(entries: readonly { requestCount: number }[]): number {
  return sum(entries.map((entry) => entry.requestCount));
}
