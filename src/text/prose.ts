/** `1 blocker`, `1,200 blockers`. */
export function count(amount: number, singular: string, plural = `${singular}s`): string {
  return `${String(amount).replace(/\B(?=(\d{3})+$)/g, ',')} ${amount === 1 ? singular : plural}`;
}

/** `a, b and c`; past the limit, `a, b and 7 more`. With a `total`, only the first items are needed. */
export function listOf(items: readonly string[], limit = 5, total = items.length): string {
  const shown = total > limit ? [...items.slice(0, limit), `${total - limit} more`] : items;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} and ${shown.at(-1) ?? ''}`;
}

/** `Before 1.33: move it.` */
export function prefixed(prefix: string, sentence: string): string {
  return `${prefix}: ${sentence.charAt(0).toLowerCase()}${sentence.slice(1)}`;
}

export function capitalized(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}`;
}

export function truncate(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}
