import { setFlagsFromString } from 'node:v8';

/** Tells V8 that nearly all that we read is dropped at once. Its own limit on growth between collections is 300%. */
export function tuneGarbageCollector(heapGrowthPercent: number): void {
  setFlagsFromString(`--heap-growing-percent=${heapGrowthPercent}`);
  // Otherwise a collection in the middle of parsing a list can send all later objects straight to the old generation.
  setFlagsFromString('--no-allocation-site-pretenuring');
}
