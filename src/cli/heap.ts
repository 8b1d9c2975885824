import { setFlagsFromString } from 'node:v8';

/** Nearly all that we read is dropped at once, which V8 does not expect. */
export function limitHeapGrowth(percent: number): void {
  // It would let the heap grow by 300% between collections.
  setFlagsFromString(`--heap-growing-percent=${percent}`);
  // And if a collection came in the middle of a page, it would put all later pages where collecting is slowest.
  setFlagsFromString('--no-allocation-site-pretenuring');
}
