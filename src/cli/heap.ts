import { setFlagsFromString } from 'node:v8';

/** Nearly all that we read from a cluster is dropped at once, yet V8 would let the heap grow fourfold between collections. */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=20');
}
