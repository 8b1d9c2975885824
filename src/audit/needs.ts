import type { RetiredApi } from '../api/policy-spec.js';
import { SOURCE_NAMES } from '../api/enums.js';
import type { SourceName } from '../api/report.js';
import type { Settings } from '../api/settings.js';
import type { Target } from '../catalog/release.js';
import { sortedSetOf } from '../text/compare.js';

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
    targets: sortedSetOf(policies.map(({ target }) => target)),
    lookback: Math.max(0, ...policies.map(({ lookback }) => lookback)),
    teamLabels: sortedSetOf(policies.flatMap(({ teamLabel }) => teamLabel ?? [])),
    retiredApis: sortedSetOf(policies.flatMap(({ retiredApis }) => retiredApis)),
    unwanted: SOURCE_NAMES.filter((source) =>
      policies.every(({ disabledSources }) => disabledSources.includes(source)),
    ),
  };
}
