/** An order that is the same in every locale. `localeCompare` is not, and its first call loads ICU's tables. */
export function compareText(left: string, right: string): number {
  return left < right ? -1 : Number(left > right);
}
