import { sum } from '../collections/sum.js';
import type { Labels, LabelSelector } from '../evidence/objects.js';
import { selects } from './selectors.js';

/** What a selector is said to select when too many others have been tried. */
export const UNTRIED: readonly never[] = [];

/** Finds what a selector selects, without trying it on everything. Selectors that are alike get the same array. */
export class LabelIndex<Item> {
  readonly #items: readonly Item[];
  readonly #labelsOf: (item: Item) => Labels;
  readonly #costOf: (item: Item) => number;
  readonly #byLabel = new Map<string, Item[]>();
  readonly #known = new Map<string, readonly Item[]>();
  #allowance: number;

  /** No index helps against thousands of different selectors that each fit everything, so there can be a limit. */
  constructor(
    items: readonly Item[],
    labelsOf: (item: Item) => Labels,
    limit: { triesEach: number; costOf: (item: Item) => number } = { triesEach: Infinity, costOf: () => 1 },
  ) {
    [this.#items, this.#labelsOf, this.#costOf] = [items, labelsOf, limit.costOf];
    this.#allowance = limit.triesEach * Math.max(1, sum(items.map(limit.costOf)));
    for (const item of items) {
      for (const [key, value] of Object.entries(labelsOf(item))) {
        for (const label of [key, `${key}=${value}`]) {
          if (!this.#byLabel.get(label)?.push(item)) this.#byLabel.set(label, [item]);
        }
      }
    }
  }

  select({ matchLabels = {}, matchExpressions = [] }: Partial<LabelSelector>): readonly Item[] {
    const selector = { matchLabels, matchExpressions };
    const key = JSON.stringify(selector);
    const selected = this.#known.get(key) ?? this.#search(selector);
    this.#known.set(key, selected);
    return selected;
  }

  #search(selector: LabelSelector): readonly Item[] {
    if (this.#allowance <= 0) return UNTRIED;
    const having = (label: string): Item[] => this.#byLabel.get(label) ?? [];
    const shortlists = [
      [this.#items],
      ...Object.entries(selector.matchLabels).map(([key, value]) => [having(`${key}=${value}`)]),
      ...selector.matchExpressions.flatMap(({ key, operator, values }) => {
        if (operator === 'In') return [[...new Set(values)].map((value) => having(`${key}=${value}`))];
        return operator === 'Exists' ? [[having(key)]] : [];
      }),
    ];
    const sizeOf = (lists: readonly (readonly Item[])[]): number => sum(lists.map(({ length }) => length));
    const tried = shortlists.reduce((shortest, lists) => (sizeOf(lists) < sizeOf(shortest) ? lists : shortest)).flat();
    this.#allowance -= sum(tried.map(this.#costOf));
    return tried.filter((item) => selects(selector, this.#labelsOf(item)));
  }
}
