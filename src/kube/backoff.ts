import { setTimeout } from 'node:timers/promises';
import { SECOND } from '../text/duration.js';

/** Doubles from half a second up to the ceiling, with jitter so that clients do not return all at once. */
export function backoff(failures: number, ceiling: number): number {
  return Math.min(ceiling, (SECOND / 2) * 2 ** (failures - 1)) * (0.75 + Math.random() / 4);
}

/** Waits, but returns early and quietly when the signal fires. */
export async function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  await setTimeout(milliseconds, undefined, { signal }).catch(() => undefined);
}
