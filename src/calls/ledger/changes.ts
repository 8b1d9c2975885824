import type { ApiUsage, UsageChange } from '../../api/usage.js';
import type { Call } from '../audit-log/batch.js';
import { groupBy } from '../../collections/group-by.js';
import { callerKey } from '../../evidence/calls.js';
import { MINUTE } from '../../text/duration.js';
import { noteReplacementCalls } from './caller.js';
import { advance } from './counters.js';
import { Ledger } from './ledger.js';
import { StoredRequests } from './seen-requests.js';

const RESPONSE_WAIT = 2 * MINUTE;
const MAX_STORED_UNANSWERED = 100;
const MAX_CURSORS = 20;

/** Applies changes in any order. One that has been applied already adds nothing. */
export function applyChanges(usage: ApiUsage, changes: readonly UsageChange[], logUntil: number): void {
  const inFileOrder = changes.toSorted((left, right) => (left.cursor?.offset ?? 0) - (right.cursor?.offset ?? 0));
  const calls = inFileOrder.flatMap((change) => takeUncounted(usage, change));
  if (calls.length > 0 || usage.unanswered?.length) count(usage, calls, logUntil);

  const allReplacementCalls = changes.flatMap((change) => change.replacementCalls ?? []);
  const replacementCalls = groupBy(allReplacementCalls, ({ caller }) => caller);
  for (const caller of usage.callers ?? []) noteReplacementCalls(caller, replacementCalls.get(callerKey(caller)) ?? []);

  for (const { api } of changes) if (api) usage.api = { ...usage.api, ...api };
  const samples = changes.flatMap((change) => change.samples ?? []).sort((left, right) => left.by - right.by);
  for (const { verb, value, ...sampling } of samples) {
    const counters = (usage.counters ??= []);
    const counter = counters.find((other) => other.verb === verb) ?? { verb, baselines: [], rises: [] };
    if (!counters.includes(counter)) counters.push(counter);
    advance(counter, value, sampling);
  }
}

function count(usage: ApiUsage, calls: readonly Call[], logUntil: number): void {
  const seen = new StoredRequests(usage.recentRequests);
  const ledger = new Ledger(usage, seen);
  for (const call of calls) ledger.record(call);
  ledger.stopWaiting(logUntil - RESPONSE_WAIT, MAX_STORED_UNANSWERED);
  ledger.close();
  usage.recentRequests = seen.toStored(Date.now(), logUntil);
}

/** The object's own cursor moves in the same write as its counts, so a part of a file that is read again adds nothing. */
function takeUncounted(usage: ApiUsage, { calls = [], cursor }: UsageChange): Call[] {
  if (!cursor) return calls;
  const { file, offset } = cursor;
  const counted = usage.cursors?.find((known) => known.file === file)?.offset ?? 0;
  const others = usage.cursors?.filter((known) => known.file !== file) ?? [];
  usage.cursors = [...others, { file, offset: Math.max(offset, counted) }].slice(-MAX_CURSORS);
  return calls.filter((call) => call.end > counted);
}
