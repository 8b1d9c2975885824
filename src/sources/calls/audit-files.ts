import { stat } from 'node:fs/promises';
import { formatRelease, type Release } from '../../catalog/release.js';
import { failWith, InputError } from '../../errors.js';
import type { TimeSpan, TrackedApi } from '../../evidence/calls.js';
import { mergeFacts, type Reading } from '../../evidence/evidence.js';
import { holesBetween } from '../../evidence/time-spans.js';
import { DAY, formatDuration, formatTime, HOUR } from '../../text/duration.js';
import { count, listOf } from '../../text/prose.js';
import { sum } from '../../collections/sum.js';
import { factsOfInsight, factsOfUsages } from '../../calls/ledger/call-facts.js';
import { findLogFiles, oldestFirst, readFileChunks, unzipped, type LogFile } from '../../calls/audit-log/log-files.js';
import { LogSummariser, type InputTally, type LogInput, type LogSummary } from '../../calls/ingest/log-summary.js';
import { Tracking } from '../../calls/audit-log/tracking.js';
import { EVENTS_THAT_WOULD_HOLD_A_READ } from '../../calls/audit-log/write-runs.js';
import { readingOf, type SourceProblem } from '../reading.js';

const STDIN = '-';

/** An export takes a while to make, and EKS refreshes its insights daily. */
const MAX_LOG_AGE = HOUR;
const MAX_INSIGHT_AGE = 2 * DAY;
/** A filtered log can be silent for a while by itself. */
const MAX_PAUSE = HOUR;

export interface AuditFileOptions {
  readonly tracked: readonly TrackedApi[];
  /** True when a live cluster is judged. A log that ended long ago is then a gap. */
  readonly forLiveCluster?: boolean;
  /** The start of the lookback. A log that ends before it shows nothing. */
  readonly neededSince?: number;
  /** Given when these files are the only source of calls, so that they alone must reach this far. */
  readonly target?: Release;
  readonly signal?: AbortSignal;
}

/** Reads logs and exports once. Throws InputError for a path that is missing or has no audit event. */
export async function readAuditFiles(paths: readonly string[], options: AuditFileOptions): Promise<Reading> {
  const tracking = new Tracking(options.tracked);
  const summariser = new LogSummariser(tracking);
  const found = new Map<string, LogFile[]>();
  for (const path of paths)
    found.set(path, path === STDIN ? [{ path, modifiedAt: Infinity, version: '' }] : await find(path));

  const tallies = new Map<string, InputTally>();
  for (const { path } of oldestFirst([...found.values()].flat())) {
    tallies.set(path, await summariser.read(await inputOf(path), options.signal));
  }
  const anyRecords = [...tallies.values()].some(({ records }) => records > 0);
  for (const [path, files] of found) {
    const own = files.flatMap((file) => tallies.get(file.path) ?? []);
    // A log that has just been rotated is empty.
    const isBlank = own.every(({ bytes, losses }) => bytes === 0 && losses.length === 0);
    if (!own.some(({ records }) => records > 0) && !(isBlank && anyRecords)) throw noEventError(path, own);
  }

  const summary = await summariser.finish(options.signal);
  const read = [...tallies.values()];
  const logged = factsOfUsages(summary.usages, summary.coverage);
  const covered = read.flatMap(({ span }) => span ?? []);
  const holes = holesBetween(covered, MAX_PAUSE);
  const coverage = logged.coverage.map((log) => ({
    ...log,
    holes,
    writesOnly: summary.writesOnly,
    omitsReads: !log.seesReads && summary.events >= EVENTS_THAT_WOULD_HOLD_A_READ,
  }));
  const facts = mergeFacts([
    { ...logged, coverage },
    ...summary.insights.map((insight) => factsOfInsight(insight, tracking)),
  ]);
  const problems = [
    ...read.filter(({ losses }) => losses.length > 0).map(lossOf),
    ...missingPages(read),
    ...staleness(summary, options),
    ...beyondInsights(summary, options),
  ];
  return readingOf('auditLog', describe(summary, read, holes), facts, problems);
}

async function find(path: string): Promise<LogFile[]> {
  const files = await findLogFiles(path).catch(failWith(`cannot read ${path}`));
  if (files.length === 0) throw new InputError(`${path}: no such file, or no file in it`);
  return files;
}

async function inputOf(path: string): Promise<LogInput> {
  if (path === STDIN) return { name: 'standard input', repeatable: false, open: () => unzipped(process.stdin) };
  const repeatable = (await stat(path).catch(() => undefined))?.isFile() ?? false;
  return { name: path, repeatable, open: () => unzipped(readFileChunks(path)) };
}

function noEventError(path: string, tallies: readonly InputTally[]): InputError {
  const cause = tallies.flatMap(({ losses }) => losses)[0] ?? 'expected an audit log or a JSON export of one, in UTF-8';
  return new InputError(`${path === STDIN ? 'standard input' : path} holds no audit event: ${cause}`);
}

function lossOf({ input, losses }: InputTally): SourceProblem {
  return {
    key: `read ${input.name}`,
    message: `Calls may be missing from ${input.name}: ${losses.join('; ')}.`,
    fix: 'Make sure that the file is readable and whole, or export it again.',
  };
}

/** Pages may be saved as a file each, and then only the last has no token. */
function* missingPages(tallies: readonly InputTally[]): Generator<SourceProblem> {
  if (!tallies.every(({ hasNextPage }) => hasNextPage)) return;
  yield {
    key: 'next page',
    message: 'The export ends with the token for another page, so the calls in the remaining pages are unknown.',
    fix: 'Export every page: leave out --max-items and --no-paginate.',
  };
}

/** An insight that finds nothing for one release says nothing of the next. */
function* beyondInsights(
  { coverage, insights }: LogSummary,
  { tracked, target = 0 }: AuditFileOptions,
): Generator<SourceProblem> {
  if (coverage) return;
  const reach = Math.max(0, ...insights.flatMap(({ apis }) => apis.map(({ removed = 0 }) => removed)));
  if (reach === 0 || !tracked.some(({ removed = 0 }) => removed > reach && removed <= target)) return;
  yield {
    key: 'beyond insights',
    message: `The EKS insights cover removals up to ${formatRelease(reach)}, so calls to what later releases remove are unknown.`,
    fix: `Add the insights for the later releases or an audit log, or use --target ${formatRelease(reach)}.`,
  };
}

function* staleness({ coverage, insights }: LogSummary, options: AuditFileOptions): Generator<SourceProblem> {
  const now = Date.now();
  const [until, refreshedAt] = [coverage?.until ?? 0, Math.max(0, ...insights.map((insight) => insight.refreshedAt))];
  const latest = Math.max(until, refreshedAt);
  const isFresh = now - until <= MAX_LOG_AGE || now - refreshedAt <= MAX_INSIGHT_AGE;
  if (options.forLiveCluster ? isFresh : latest >= (options.neededSince ?? -Infinity)) return;
  yield {
    key: 'log ended',
    message: `The audit log ends at ${formatTime(latest)}, so the calls of the last ${formatDuration(now - latest)} are unknown.`,
    fix: 'Give it the current log, or export the log again.',
  };
}

function describe(
  { events, insights, coverage }: LogSummary,
  tallies: readonly InputTally[],
  holes: readonly TimeSpan[],
): string {
  const used = tallies.filter(({ records }) => records > 0);
  const ignored = tallies.filter(({ records, bytes }) => records === 0 && bytes > 0).map(({ input }) => input.name);
  const unreadable = sum(used.map((tally) => tally.unreadable));
  const missing = holes.map(({ since, until }) => `from ${formatTime(since)} to ${formatTime(until)}`);
  const read = [events > 0 && count(events, 'event'), insights.length > 0 && count(insights.length, 'EKS insight')];
  return [
    `Read ${listOf(read.filter((part) => part !== false))} from ${used.length > 1 ? count(used.length, 'file') : listOf(used.map(({ input }) => input.name))}.`,
    unreadable > 0 && `${count(unreadable, 'line')} could not be read.`,
    missing.length > 0 && `A file may be missing, as there is no event ${listOf(missing, 3)}.`,
    ignored.length > 0 && `No audit event in ${listOf(ignored, 3)}.`,
    coverage?.seesReads === false && 'None is of a read, so callers that only get, list or watch cannot be seen.',
    insights.length > 0 && 'An insight covers only the APIs that it lists, and names user agents but no users.',
  ]
    .filter(Boolean)
    .join(' ');
}
