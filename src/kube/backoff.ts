import { SECOND } from '../text/duration.js';

/** Doubles from half a second up to the ceiling, with jitter so that clients do not return all at once. */
export function backoff(failures: number, ceiling: number): number {
  return Math.min(ceiling, (SECOND / 2) * 2 ** (failures - 1)) * (0.75 + Math.random() / 4);
}
