import type { RetiredApi } from '../api/policy-spec.js';
import { SOURCE_NAMES } from '../api/enums.js';
import type { SourceName } from '../api/report.js';
import type { Settings } from '../api/settings.js';
import type { Target } from '../catalog/release.js';
import { compareText } from '../text/compare.js';

/** What one round of reading must cover for a set of policies. Two are compared as JSON, so the lists are sorted. */
export interface Needs {
  readonly targets: readonly Target[];
  readonly lookback: number;
  readonly teamLabels: readonly string[];
  readonly retiredApis: readonly RetiredApi[];
  /** Sources that every one of the policies disables. */
  readonly unwanted: readonly SourceName[];
}

export function needsOf(policies: readonly Settings[]): Needs {
  return {
    targets: distinct(policies.map(({ target }) => target)),
    lookback: Math.max(0, ...policies.map(({ lookback }) => lookback)),
    teamLabels: distinct(policies.flatMap(({ teamLabel }) => teamLabel ?? [])),
    retiredApis: distinct(policies.flatMap(({ retiredApis }) => retiredApis)),
    unwanted: SOURCE_NAMES.filter((source) =>
      policies.every(({ disabledSources }) => disabledSources.includes(source)),
    ),
  };
}

function distinct<Item>(items: readonly Item[]): Item[] {
  const byJson = new Map(items.map((item) => [JSON.stringify(item), item]));
  return [...byJson].sort(([left], [right]) => compareText(left, right)).map(([, item]) => item);
}
