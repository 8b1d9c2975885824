import { InputError } from '../errors.js';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS = new Map([
  ['d', DAY],
  ['h', HOUR],
  ['m', MINUTE],
  ['s', SECOND],
]);

export const DURATION_PATTERN = /^([0-9]{1,6}[smhd]){1,4}$/;

/** Milliseconds in a duration such as `90s`, `7d` or `1h30m`. */
export function parseDuration(text: string): number {
  if (!DURATION_PATTERN.test(text)) throw new InputError(`"${text}" is not a duration such as 90s, 10m, 12h or 7d`);
  let total = 0;
  for (const [, amount, unit = ''] of text.matchAll(/(\d+)(\D)/g)) total += Number(amount) * (UNITS.get(unit) ?? 0);
  return total;
}

/** A duration in its two largest units, such as `3d4h`. */
export function formatDuration(milliseconds: number): string {
  const parts: string[] = [];
  let rest = Math.max(0, milliseconds);
  for (const [unit, size] of UNITS) {
    if (parts.length > 0 || rest >= size) parts.push(`${Math.floor(rest / size)}${unit}`);
    rest %= size;
  }
  const shown = parts.slice(0, 2).filter((part) => !part.startsWith('0'));
  return shown.join('') || '0s';
}

export function startOfHour(epochMilliseconds: number): number {
  return epochMilliseconds - (epochMilliseconds % HOUR);
}

/** An RFC 3339 time to the second, as Kubernetes writes them. */
export function formatTime(epochMilliseconds: number): string {
  return new Date(epochMilliseconds).toISOString().replace(/\.\d+Z$/, 'Z');
}
