import type { NotChecked } from '../api/report.js';
import { formatRelease, type Release } from '../catalog/release.js';
import { CHECKED_THROUGH, KUBERNETES_TABLES, NEXT_RELEASE_DUE } from '../catalog/tables.js';
import { groupBy } from '../collections/group-by.js';
import type { RuleInput } from '../rules/rule.js';
import { listOf } from '../text/prose.js';

/**
 * Upstream announces removals one release ahead, which is all that anyone can know until that release is out. A later
 * target can be judged only by rehearsing on it.
 */
export function lastKnownRelease({ evidence: { cluster, rehearsedTo }, now }: RuleInput): Release {
  const mayBeOut = now >= NEXT_RELEASE_DUE || (cluster?.release ?? 0) > CHECKED_THROUGH;
  return Math.max(CHECKED_THROUGH + (mayBeOut ? 0 : 1), ...rehearsedTo);
}

export function beyondCatalog(target: Release, input: RuleInput): string[] {
  if (target <= lastKnownRelease(input)) return [];
  return [
    `This version of apiaudit knows Kubernetes up to ${formatRelease(CHECKED_THROUGH)}. Upgrade apiaudit, or rehearse the upgrade.`,
  ];
}

/** The releases on the way for which some table rests on a pre-release. For files, that is the target alone. */
export function preReleasesNotChecked({ evidence: { cluster }, policy: { target } }: RuleInput): NotChecked[] {
  const partial = Object.entries(KUBERNETES_TABLES)
    .flatMap(([table, { preReleaseOnly = [] }]) => preReleaseOnly.map((release) => ({ table, release })))
    .filter(({ release }) => release > (cluster?.release ?? Math.min(target, CHECKED_THROUGH) - 1) && release <= target)
    .sort((left, right) => left.release - right.release);
  const namesOf = (all: typeof partial): string[] => all.map(({ table }) => table);
  return [...groupBy(partial, ({ release }) => formatRelease(release))].map(([release, all]) => ({
    area: `late changes in ${release}`,
    reason: `Only a pre-release of ${release} could be read for these tables: ${listOf(namesOf(all), Infinity)}.`,
    fix: `Read the urgent upgrade notes of ${release}, or upgrade apiaudit.`,
  }));
}
