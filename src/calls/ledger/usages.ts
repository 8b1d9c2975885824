import { COVERAGE_NAME, type ApiUsage, type StoredCoverage, type UsageChange } from '../../api/usage.js';
import { coverageOf } from './coverage.js';
import { applyChanges } from './changes.js';
import { memoryStore } from './memory-store.js';

/** ApiUsage objects by name, wherever they are kept. */
export interface Usages {
  readonly objects: ReadonlyMap<string, ApiUsage>;
  /** Changes the object named `coverage`. The change may be run more than once. */
  updateCoverage(change: (usage: ApiUsage) => void): Promise<void>;
  record(change: UsageChange): Promise<void>;
}

export function coverageIn(objects: ReadonlyMap<string, ApiUsage>): StoredCoverage {
  return objects.get(COVERAGE_NAME)?.coverage ?? coverageOf({});
}

/** A copy to work on, whose changes go nowhere. */
export function scratchCopy(original: ReadonlyMap<string, ApiUsage>): Usages {
  const store = memoryStore(original);
  return {
    objects: store.objects,
    updateCoverage: (change) => store.update(COVERAGE_NAME, change),
    record: (change) => store.update(change.usage, (usage) => applyChanges(usage, [change], 0)),
  };
}
