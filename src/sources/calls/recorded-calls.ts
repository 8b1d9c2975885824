import type { ApiUsage, LogCoverage } from '../../api/usage.js';
import { trackedLate } from '../../calls/ledger/coverage.js';
import { apiName } from '../../catalog/api-id.js';
import { messageOf } from '../../errors.js';
import type { Reading } from '../../evidence/evidence.js';
import { hasStatus } from '../../kube/api-error.js';
import { formatTime } from '../../text/duration.js';
import { count } from '../../text/prose.js';
import { factsOfUsages } from '../../calls/ledger/call-facts.js';
import { Ledger } from '../../calls/ledger/ledger.js';
import { MAX_SILENCE } from '../../calls/ledger/log-progress.js';
import { StoredRequests } from '../../calls/ledger/seen-requests.js';
import { coverageIn } from '../../calls/ledger/usages.js';
import type { SourceContext } from '../context.js';
import { absentReading, readingOf, type SourceProblem } from '../reading.js';

const SILENT_LOG = 'log silent';

/** What the operator has stored of audit events. `problems` are those met on the way to these objects. */
export function readRecordedCalls(
  objects: ReadonlyMap<string, ApiUsage>,
  { tracked, lookback }: Pick<SourceContext, 'tracked' | 'lookback'>,
  problems: readonly SourceProblem[],
  lead = 'The operator has recorded audit events',
): Reading {
  const now = Date.now();
  const coverage = coverageIn(objects);
  const log = coverage.auditLog;
  const trackedSince = trackedLate(coverage);
  const recorded = new Set(coverage.tracked.flatMap(({ apis }) => apis));
  for (const name of tracked.map(apiName)) if (!recorded.has(name)) trackedSince.set(name, now);
  const facts = factsOfUsages([...objects.values()].map(withUnansweredCounted), log, trackedSince);
  if (log) {
    const message = [describe(log, lead), ...problems.slice(0, 1).map((problem) => problem.message)].join(' ');
    return readingOf('auditLog', message, facts, [...problems, ...problemsOf(log, now, lookback)]);
  }
  if (problems[0]) return readingOf('auditLog', problems[0].message, facts, problems);
  return absentReading('auditLog', 'No audit log is configured. With one, callers are named.', facts);
}

/** For when something else shows whether the log is current, and has its own gap if not. */
export function withoutSilence(reading: Reading): Reading {
  const { source, state, message, facts } = reading;
  const gaps = facts.gaps?.filter(({ key }) => key !== SILENT_LOG);
  return state === 'Failed' ? readingOf(source, message, facts, gaps) : reading;
}

export function storageProblem(error: unknown, verbs = 'get, list, create, update and delete'): SourceProblem {
  return {
    key: 'apiusages.apiaudit.dev',
    message: `Cannot use the calls recorded in ApiUsage objects: ${messageOf(error)}`,
    fix: hasStatus(error, 403)
      ? `Grant the permission to ${verbs} apiusages.apiaudit.dev.`
      : 'Check that they can be listed.',
    commands: [['kubectl', 'get', 'apiusages']],
  };
}

function withUnansweredCounted(usage: ApiUsage): ApiUsage {
  if (!usage.unanswered?.length) return usage;
  const ledger = new Ledger(structuredClone(usage), new StoredRequests());
  ledger.stopWaiting(Infinity);
  return ledger.close();
}

function describe({ since, seesReads, unreadableRecords }: LogCoverage, lead: string): string {
  return [
    `${lead} since ${formatTime(since)}.`,
    unreadableRecords > 0 && `${count(unreadableRecords, 'line')} could not be read.`,
    !seesReads && 'None was of a read, so callers that only get, list or watch cannot be seen.',
  ]
    .filter(Boolean)
    .join(' ');
}

function* problemsOf({ until, lastLoss }: LogCoverage, now: number, lookback: number): Generator<SourceProblem> {
  if (now - until > MAX_SILENCE) {
    yield {
      key: SILENT_LOG,
      message: `No audit event has been recorded since ${formatTime(until)}, so later calls are unknown.`,
      fix: "Check that the operator runs, that the log still reaches it, and that the audit policy logs the operator's own requests.",
    };
  }
  if (lastLoss !== undefined && now - lastLoss < lookback) {
    yield {
      key: 'events lost',
      message: `Audit events that may have been calls to deprecated APIs were cut short, or lost with their file, last at ${formatTime(lastLoss)}.`,
      fix: 'Log at the level Metadata, so that nothing on the way cuts events short, and keep rotated files beside the log, plain or gzipped. This ages out with the lookback.',
    };
  }
}
