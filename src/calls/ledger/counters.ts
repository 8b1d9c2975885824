import { MAX_LOOKBACK } from '../../api/settings.js';
import type { CounterSample, StoredCounter } from '../../api/usage.js';
import type { CounterIncrease } from '../../evidence/calls.js';

const MAX_INCREASES = 100;

/** One sample of the counters of one API server process. */
export type Sampling = Omit<CounterSample, 'verb' | 'value'>;

/** Records a counter's value. The same sample twice, or an older one, changes nothing. */
export function advance(counter: StoredCounter, value: number, { serverStartedAt, after, by }: Sampling): void {
  const known = counter.baselines.find((one) => one.serverStartedAt === serverStartedAt);
  const baseline = known ?? { serverStartedAt, value: 0 };
  if (!known) counter.baselines.push(baseline);
  if (value <= baseline.value) return;
  counter.rises = withIncrease(counter.rises, { after, by, count: value - baseline.value });
  baseline.value = value;
}

/** Past the limit, the two neighbours that span the least time become one, so the total stays exact. */
export function withIncrease(rises: readonly CounterIncrease[], rise: CounterIncrease): CounterIncrease[] {
  const all = [...rises, rise].sort((left, right) => left.by - right.by);
  if (all.length <= MAX_INCREASES) return all;
  const pairs = all.slice(1).map((later, index) => {
    const earlier = all[index] ?? later;
    return { after: Math.min(earlier.after, later.after), by: later.by, count: earlier.count + later.count };
  });
  const shortest = pairs.reduce((best, pair) => (pair.by - pair.after < best.by - best.after ? pair : best));
  return all.toSpliced(pairs.indexOf(shortest), 2, shortest);
}

export function recentIncreases(rises: readonly CounterIncrease[], now: number): CounterIncrease[] {
  return rises.filter((rise) => rise.by > now - MAX_LOOKBACK);
}
