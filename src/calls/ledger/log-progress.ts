import { lastReadOf } from '../../api/older-reports.js';
import type { ApiUsage, StoredCoverage } from '../../api/usage.js';
import { coverageOf } from './coverage.js';
import { DAY, MINUTE, startOfHour } from '../../text/duration.js';
import type { AuditEvent } from '../audit-log/audit-event.js';
import type { Batch } from '../audit-log/batch.js';
import { noteFailedOpen } from './failed-open.js';
import { StoredRequests } from './seen-requests.js';

/** A log that works is never silent for this long, as it holds the operator's own requests. */
export const MAX_SILENCE = 15 * MINUTE;

const MAX_FILES = 5000;

export interface Cursor {
  readonly file: string;
  readonly offset: number;
  readonly finished: boolean;
  /** More of the file is expected, so calls may be lost if it goes. */
  readonly awaited?: boolean;
}

/** What has been read since the coverage object was last written. */
export interface LogProgress {
  readonly since: number;
  readonly until: number;
  /** The end of the latest batch that held a read, or 0. */
  readonly lastRead: number;
  readonly unreadable: number;
  readonly lost: number;
  readonly failedOpen: readonly AuditEvent[];
  readonly cursors: ReadonlyMap<string, Cursor>;
}

export const NO_PROGRESS: LogProgress = {
  since: Infinity,
  until: -Infinity,
  lastRead: 0,
  unreadable: 0,
  lost: 0,
  failedOpen: [],
  cursors: new Map(),
};

export function afterBatch(progress: LogProgress, batch: Batch): LogProgress {
  return {
    since: Math.min(progress.since, batch.since),
    until: Math.max(progress.until, batch.until),
    lastRead: Math.max(progress.lastRead, batch.seesReads ? batch.until : 0),
    unreadable: progress.unreadable + batch.unreadable,
    lost: progress.lost + batch.lost + batch.losses.size,
    failedOpen: [...progress.failedOpen, ...batch.failedOpen],
    cursors: progress.cursors,
  };
}

export function followsSilence({ until }: LogProgress, { since }: Batch): boolean {
  return Number.isFinite(since - until) && since - until > MAX_SILENCE;
}

export function withCursors(progress: LogProgress, cursors: readonly Cursor[]): LogProgress {
  return { ...progress, cursors: new Map([...progress.cursors, ...cursors.map((at) => [at.file, at] as const)]) };
}

/** Adds progress to the coverage object. */
export function writeProgress(usage: ApiUsage, progress: LogProgress, now: number): void {
  const coverage = coverageOf(usage);
  if (progress.cursors.size > 0) moveCursors(coverage, progress.cursors, now);
  // A sender whose clock runs ahead must not hide a later silence.
  const [since, until] = [Math.min(progress.since, now), Math.min(progress.until, now)];
  if (until > 0) coverage.auditLog ??= { since, until, seesReads: false, unreadableRecords: 0, failedOpen: [] };
  const log = coverage.auditLog;
  if (!log) return;
  if (until > 0) {
    if (since > log.until + MAX_SILENCE) [log.previousUntil, log.since] = [log.until, since];
    else if (until > log.since - MAX_SILENCE) log.since = Math.min(log.since, since);
    log.until = Math.max(log.until, until);
  }
  log.seesReads ||= progress.lastRead > 0;
  if (log.seesReads) log.lastRead = Math.max(lastReadOf(log), Math.min(progress.lastRead, now));
  log.unreadableRecords += progress.unreadable;
  if (progress.lost > 0) log.lastLoss = now;
  const seen = new StoredRequests(usage.recentRequests);
  noteFailedOpen(log.failedOpen, progress.failedOpen, seen);
  usage.recentRequests = seen.toStored(now);
}

/** A cursor outlives its file by a day, so that a file that is out of sight for a moment is not read twice. */
function moveCursors(coverage: StoredCoverage, cursors: LogProgress['cursors'], now: number): void {
  const files = new Map(coverage.files.map((cursor) => [cursor.file, cursor]));
  for (const { file, offset, finished, awaited } of cursors.values()) {
    const known = files.get(file);
    const lastListed = startOfHour(now);
    files.set(file, { file, offset: Math.max(offset, known?.offset ?? 0), finished, awaited, lastListed });
  }
  // Age is measured from the last listing and not from now, so that downtime does not make us forget cursors.
  const previousListing = Math.max(0, ...coverage.files.map(({ lastListed }) => lastListed));
  coverage.files = [...files.values()]
    .filter(({ lastListed }) => lastListed > previousListing - DAY)
    .sort((left, right) => left.lastListed - right.lastListed)
    .slice(-MAX_FILES);
}
