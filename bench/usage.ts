import { appendFileSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Report } from '../src/api/report.js';
import { apiVersionOf } from '../src/catalog/api-id.js';
import { busyClusterEvent, jsonLines, TRACKED } from '../test/support/audit-events.js';
import { CLI } from '../test/support/cli.js';
import { measureInTurns, ratio } from './measure.js';

const OLD_EVERY = 200;

// The same question as ours, of the fields that the API server has already parsed out of the path.
const JQ_FILTER = `select(.objectRef | $old["\\(.apiGroup // "")/\\(.apiVersion)/\\(.resource)"]) | [.user.username, .userAgent, .verb] | @tsv`;

/** `apiaudit usage` beside jq and grep, on logs in which one request in 200 is to an old API. */
export async function benchUsage(megabytes = Number(process.env.BENCH_LOG_MB ?? 500)): Promise<void> {
  await benchLog(megabytes, Infinity, 'none');
  await benchLog(megabytes, 5, 'a fifth of the log');
}

async function benchLog(megabytes: number, movedEvery: number, moved: string): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'apiaudit-bench-'));
  try {
    const log = join(folder, 'audit.log');
    const expected = writeLog(log, megabytes * 1e6, movedEvery);
    const old = Object.fromEntries(TRACKED.map((api) => [`${api.group}/${api.version}/${api.resource}`, true]));
    const versions = new Set(TRACKED.filter(({ group }) => group !== '').map((api) => `/apis/${apiVersionOf(api)}/`));
    const [ours, jq, grep] = await measureInTurns(megabytes > 1000 ? 1 : 5, [
      [process.execPath, CLI, 'usage', log, '-o', 'json'],
      ['jq', '-r', '--argjson', 'old', JSON.stringify(old), JQ_FILTER, log],
      ['grep', '-cF', ...[...versions].flatMap((path) => ['-e', path]), log],
    ]);

    const report: Report = JSON.parse(ours.stdout);
    const counted = report.findings.reduce((total, { caller }) => total + (caller?.requests ?? 0), 0);
    const found = { apiaudit: counted, jq: jq.stdout.split('\n').length - 1, grep: Number(grep.stdout) };
    if (Object.values(found).some((calls) => calls !== expected)) {
      throw new Error(`expected ${expected} calls, but found ${JSON.stringify(found)}`);
    }
    const row = ({ seconds }: { seconds: number }) => ({
      seconds,
      'times ours': ratio(seconds, ours.seconds),
    });
    console.log(`usage: a log of ${megabytes} MB with ${expected} calls to old APIs, which each tool found`);
    console.log(`Calls to replacements by the same callers: ${moved}`);
    console.table({
      'apiaudit usage': { ...row(ours), 'peak MB': ours.peakMegabytes },
      jq: row(jq),
      'grep (lines only)': row(grep),
    });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Returns the number of calls to old APIs. */
function writeLog(path: string, bytes: number, movedEvery: number): number {
  const start = Date.parse('2026-01-01T00:00:00Z');
  writeFileSync(path, '');
  let events = 0;
  for (; statSync(path).size < bytes; events += OLD_EVERY * 10) {
    const indexes = Array.from({ length: OLD_EVERY * 10 }, (_, index) => events + index);
    const batch = indexes.map((index) => busyClusterEvent(index, start + index * 100, OLD_EVERY, movedEvery));
    appendFileSync(path, jsonLines(batch));
  }
  return events / OLD_EVERY;
}
