import { lastReadOf } from '../../api/older-reports.js';
import type { ApiUsage, LogCoverage, StoredCaller } from '../../api/usage.js';
import { apiName, type ApiId } from '../../catalog/api-id.js';
import { parseRelease } from '../../catalog/release.js';
import { callerKey, type CallRecord, type CallScope } from '../../evidence/calls.js';
import type { Facts } from '../../evidence/evidence.js';
import { DAY, HOUR, SECOND, startOfHour } from '../../text/duration.js';
import { hourlyCounts } from './caller.js';
import { MAX_SILENCE } from './log-progress.js';
import type { Insight } from '../audit-log/formats/eks-insight.js';
import { MAX_TIME_WITHOUT_READS } from '../audit-log/write-runs.js';
import type { Tracking } from '../audit-log/tracking.js';
import { compareText } from '../../text/compare.js';

type LogFacts = Pick<Facts, 'calls' | 'announcements' | 'coverage' | 'webhookFailures'>;

const source = 'auditLog';
/** EKS refreshes an insight daily. */
const INSIGHT_INTERVAL = DAY;
const INSIGHT_WINDOW = 30 * DAY;

export function factsOfUsages(
  usages: readonly ApiUsage[],
  log: LogCoverage | undefined,
  trackedSince?: ReadonlyMap<string, number>,
): LogFacts {
  const facts: LogFacts = { calls: [], announcements: [], coverage: [], webhookFailures: [] };
  for (const { api: stored, callers = [] } of usages) {
    if (!stored) continue;
    const { removedIn = '', announced, ...api } = stored;
    if (announced && callers.length > 0) facts.announcements.push({ source, api, removed: parseRelease(removedIn) });
    const sorted = callers.toSorted((left, right) => compareText(callerKey(left), callerKey(right)));
    facts.calls.push(...sorted.map((caller) => recordOf(api, caller, log?.until ?? 0)));
  }
  facts.calls.sort((left, right) => compareText(apiName(left.api), apiName(right.api)));
  if (log) {
    const { since, until, seesReads, previousUntil = since } = log;
    const lastRead = lastReadOf(log);
    const holes = since - previousUntil > MAX_SILENCE ? [{ since: previousUntil, until: since }] : [];
    facts.coverage.push({
      source,
      since,
      until,
      holes,
      namesCallers: true,
      seesReads,
      omitsReads: !seesReads,
      writesOnly: until - lastRead > MAX_TIME_WITHOUT_READS ? [{ since: lastRead, until }] : [],
      trackedSince,
    });
    facts.webhookFailures.push(...log.failedOpen.map((failure) => ({ source, failedOpen: true, ...failure }) as const));
  }
  return facts;
}

function recordOf(api: ApiId, caller: StoredCaller, logUntil: number): CallRecord {
  const hours = new Map<number, number>();
  for (const [hour, , requests] of hourlyCounts(caller)) hours.set(hour, (hours.get(hour) ?? 0) + requests);
  const watchingUntil = caller.openWatches.map(({ timeout }) => Math.min(timeout, logUntil));
  const isWatching = caller.openWatches.some(({ timeout }) => timeout > logUntil);
  return {
    source,
    api,
    username: caller.username,
    impersonatedUser: caller.impersonatedUser,
    userAgent: caller.userAgent,
    pods: caller.pods.map(({ name }) => name),
    verbs: caller.verbs,
    hours,
    firstSeen: caller.firstCall,
    lastSeen: Math.max(caller.lastCall, ...watchingUntil),
    resolution: HOUR,
    lastNotFound: caller.lastNotFound,
    longestGap: caller.longestGapSeconds * SECOND,
    onlyDenied: caller.onlyDenied,
    scopes: (caller.scopes ?? [])
      .map((scope) => withProofOfMigration(scope, isWatching))
      .sort((left, right) => compareText(left.namespace, right.namespace) || compareText(left.access, right.access)),
  };
}

/** A call to the replacement proves nothing if it came before the latest old call, or while an old watch is open. */
function withProofOfMigration({ lastReplacementCall = 0, ...scope }: CallScope, isWatching: boolean): CallScope {
  const isProof = lastReplacementCall > scope.lastCall && !(isWatching && scope.access === 'read');
  return isProof ? { ...scope, lastReplacementCall } : scope;
}

/** An insight dates only a client's last request, so all its requests are put in that hour. */
export function factsOfInsight({ refreshedAt, apis }: Insight, tracking: Tracking): LogFacts {
  const unknown = { pods: [], verbs: [], scopes: [], longestGap: 0, onlyDenied: false };
  const calls = apis.flatMap(({ api, clients }) =>
    clients.map(({ userAgent, requests, lastCall }): CallRecord => {
      const times = { hours: new Map([[startOfHour(lastCall), requests]]), firstSeen: lastCall, lastSeen: lastCall };
      return { source, api, userAgent, ...times, resolution: INSIGHT_INTERVAL, ...unknown };
    }),
  );
  const trackedSince = new Map([...tracking.apis.keys()].map((name) => [name, refreshedAt]));
  for (const { api } of apis) trackedSince.delete(apiName(api));
  const since = refreshedAt - INSIGHT_WINDOW;
  return {
    calls,
    announcements: apis.map(({ api, removed }) => ({ source, api, removed })),
    coverage: [{ source, since, until: refreshedAt, namesCallers: true, seesReads: true, trackedSince }],
    webhookFailures: [],
  };
}
