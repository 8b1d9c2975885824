import type { Checked } from '../checked.js';
import { OBJECT_TIGHTENINGS } from './objects.js';
import { POD_TIGHTENINGS } from './pods.js';
import type { Tightening } from './tightening.js';

/** By name, in the order of their releases. */
export const TIGHTENINGS: ReadonlyMap<string, Tightening> = new Map(
  [...Object.entries(POD_TIGHTENINGS), ...Object.entries(OBJECT_TIGHTENINGS)]
    // Only the rows for Pods leave out their kinds.
    .map(([name, row]) => ({ name, kinds: ['Pod.'], ...row }))
    .sort((left, right) => left.release - right.release)
    .map((tightening) => [tightening.name, tightening]),
);

export const TIGHTENINGS_CHECKED: Checked = { through: 38, on: '2026-12-29', preReleaseOnly: [37, 38] };
