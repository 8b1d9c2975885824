/** An order that is the same in every locale. `localeCompare` is not, and its first call loads ICU's tables. */
export function compareText(left: string, right: string): number {
  return left < right ? -1 : Number(left > right);
}

/** Each item once, in the order of their JSON. */
export function sortedSetOf<Item>(items: readonly Item[]): Item[] {
  const byJson = new Map(items.map((item) => [JSON.stringify(item), item]));
  return [...byJson].sort(([left], [right]) => compareText(left, right)).map(([, item]) => item);
}
