import type { ApiUsage } from '../../api/usage.js';
import type { Store } from './store.js';

/** For a scan, which counts calls as the operator does but writes nothing to the cluster. */
export function memoryStore(original?: ReadonlyMap<string, ApiUsage>): Store {
  const objects = new Map(original);
  return {
    objects,
    inMemory: true,
    sizeOf: () => 0,
    refresh: () => Promise.resolve(),
    names: () => Promise.resolve(new Set(objects.keys())),
    create: (name, usage) => Promise.resolve(void objects.set(name, usage)),
    remove: (name) => Promise.resolve(void objects.delete(name)),
    async update(name, change) {
      const usage = structuredClone(objects.get(name) ?? {});
      await change(usage);
      objects.set(name, usage);
    },
  };
}
