import { setFlagsFromString } from 'node:v8';

/** Nearly all that we read is dropped at once, yet V8 would let the heap grow by 300% between collections. */
export function limitHeapGrowth(percent: number): void {
  setFlagsFromString(`--heap-growing-percent=${percent}`);
}
