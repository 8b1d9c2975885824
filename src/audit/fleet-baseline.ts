import type { Fleet, FleetCluster, SavedFleet, Work } from '../api/fleet.js';
import { mayBeRenamed } from '../api/older-reports.js';
import { parseRelease } from '../catalog/release.js';
import { groupBy } from '../collections/group-by.js';
import { memoize } from '../collections/memoize.js';
import { deprecatedApiCall } from '../rules/apis/deprecated-api-call.js';

/** Marks work new or open, and lists what is gone. It is fixed only in a cluster where it would still have shown. */
export function compareFleets(fleet: Fleet, baseline: SavedFleet): Fleet {
  const [rows, earlierRows] = [rowsByName(fleet), rowsByName(baseline)];
  const [current, earlier] = [matcherOf(fleet.work), matcherOf(baseline.work)];
  const goneFrom = (old: Work, isVerified: boolean): string[] =>
    old.clusters.filter((cluster) => {
      const isIn = ({ clusters }: Work): boolean => clusters.includes(cluster);
      if (current(old).some(isIn)) return false;
      const isInDoubt = fleet.work.some((one) => mayBeRenamed(old, one) && isIn(one));
      return isVerified === (!isInDoubt && wouldStillShow(old, rows.get(cluster), earlierRows.get(cluster)));
    });
  const work = fleet.work.map((one): Work => {
    const before = earlier(one);
    const isOpen = before.some(({ severity }) => severity === 'Blocker' || severity === one.severity);
    const fixedIn = [...new Set(before.flatMap((old) => goneFrom(old, true)))];
    return { ...one, change: isOpen ? 'open' : 'new', fixedIn: fixedIn.length > 0 ? fixedIn : undefined };
  });
  const gone = (items: readonly Work[], isVerified: boolean): Work[] =>
    items.map((old) => ({ ...old, clusters: goneFrom(old, isVerified) })).filter(({ clusters }) => clusters.length > 0);
  const closed = baseline.work.filter((old) => current(old).length === 0);
  return {
    ...fleet,
    work,
    comparedWith: baseline.generatedAt,
    fixed: gone(closed, true),
    unverified: gone(baseline.work, false),
  };
}

function rowsByName({ clusters }: Pick<Fleet, 'clusters'>): Map<string, FleetCluster> {
  return new Map(clusters.map((row) => [row.cluster, row]));
}

/** Work is the same if its cause is, or anything that it is about, which is all that a baseline from before 0.4 has. */
function matcherOf(work: readonly Work[]): (other: Work) => Work[] {
  const keysOf = ({ rule, cause, team, subject, subjects = [subject] }: Work): string[] => [
    ...(cause === undefined ? [] : [JSON.stringify([cause, team])]),
    ...subjects.map((one) => `${rule} ${one}`),
  ];
  const keyed = work.flatMap((one) => keysOf(one).map((key) => ({ key, one })));
  const byKey = groupBy(keyed, ({ key }) => key);
  return memoize((other: Work) => [
    ...new Set(keysOf(other).flatMap((key) => byKey.get(key)?.map(({ one }) => one) ?? [])),
  ]);
}

function wouldStillShow(work: Work, row?: FleetCluster, earlier?: FleetCluster): boolean {
  if (!row?.summary || row.omittedFindings !== undefined) return false;
  const targetOf = (one?: FleetCluster): number => parseRelease(one?.targetVersion ?? '') ?? 0;
  return (
    row.unknownBecause === undefined &&
    targetOf(row) >= targetOf(earlier) &&
    (row.disabled ?? []).every((source) => earlier?.disabled?.includes(source)) &&
    (work.rule !== deprecatedApiCall.name || row.watchedOnlyFor === undefined)
  );
}
