import { SEVERITIES } from '../api/enums.js';
import { entryKeyOf, namespaceOf, poolOfFinding } from '../api/finding.js';
import type { Finding } from '../api/report.js';
import { sum } from '../collections/sum.js';
import { isGap } from '../rules/traits.js';

/** What is left of the bytes that one object may take. */
export interface Space {
  room: number;
}

/** How much of one namespace's causes and gaps goes ahead of the rest, so that it cannot crowd the others out. */
const HEAD_START_BYTES = 16 * 1024;

/**
 * The findings that fit, in their order. Every cause comes before a second object of any, with one node for each pool
 * and every gap. Then teams get equal room, after what no namespace's report can hold.
 */
export function cutFairly(findings: readonly Finding[], space: Space): Finding[] {
  const sizes = findings.map(storedSize);
  const total = sum(sizes) + findings.length;
  if (total <= space.room) {
    space.room -= total;
    return [...findings];
  }
  const totals = new Map<string, number>();
  /** Gives the total before this amount. */
  const add = (amount: number, ...identity: unknown[]): number => {
    const key = JSON.stringify(identity);
    const earlier = totals.get(key) ?? 0;
    totals.set(key, earlier + amount);
    return earlier;
  };
  const isShared = new Set(findings.map(namespaceOf)).size > 1;
  const ranked = findings.map((finding, index) => {
    const [cause, pool, namespace] = [entryKeyOf(finding), poolOfFinding(finding), namespaceOf(finding)];
    const size = sizes[index] ?? 0;
    const isFirst = add(1, cause) === 0;
    const isFirstOfPool = pool !== undefined && add(1, cause, pool) === 0;
    const severity = finding.waiver ? SEVERITIES.length : SEVERITIES.indexOf(finding.severity);
    const turn = add(size, severity, finding.team, namespace);
    const tier = isGap(finding) ? 0 : isFirst || isFirstOfPool ? 1 : 2;
    const isAhead = tier < 2 && (!isShared || namespace === undefined || add(size, namespace) < HEAD_START_BYTES);
    return { finding, size, rank: isAhead ? [tier] : [2, severity, Number(namespace !== undefined), turn] };
  });
  ranked.sort((left, right) => left.rank.map((value, at) => value - (right.rank[at] ?? 0)).find(Boolean) ?? 0);
  const kept = new Set(fitting(ranked, space, ({ size }) => size).map(({ finding }) => finding));
  return findings.filter((finding) => kept.has(finding));
}

export function fitting<Item extends object>(
  items: readonly Item[],
  space: Space,
  sizeOf: (item: Item) => number = storedSize,
): Item[] {
  const overflow = items.findIndex((item) => (space.room -= sizeOf(item) + 1) < 0);
  return items.slice(0, overflow === -1 ? undefined : overflow);
}

/** The server writes each of < > and & as six characters. */
export function storedSize(value: object): number {
  return Buffer.byteLength(JSON.stringify(value).replace(/[<>&]/g, '\\u0000'));
}
