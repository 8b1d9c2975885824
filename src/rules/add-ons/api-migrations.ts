import { isAtLeast, minorsBetween, parseVersion, type AddOn, type Version } from '../../catalog/add-ons/add-on.js';
import { DROPPED_APIS, findDropped, type DroppedApi } from '../../catalog/add-ons/dropped-apis.js';
import { byVersionPriority, splitApiVersion } from '../../catalog/api-id.js';
import type { Evidence } from '../../evidence/evidence.js';

/** One version of one kind that is served or used here, and that a later version of its add-on drops. */
export interface Migration extends Omit<DroppedApi, 'addOn' | 'source'> {
  /** Unless the replacement is served already: the last version of the add-on that serves both. */
  readonly servedBy?: string;
  /** An object, a stored version, a Helm release or a file was seen to use it. */
  readonly isInUse: boolean;
}

type Type = readonly [apiVersion: string, kind: string];

export function migrationsOf(addOn: AddOn, installed: Version, evidence: Evidence): Migration[] {
  const ahead = DROPPED_APIS.filter((row) => row.addOn === addOn.name && !isAtLeast(installed, row.droppedIn));
  if (ahead.length === 0) return [];
  const served = evidence.crds.flatMap(({ group, kind, versions }) =>
    versions.filter((version) => version.served).map(({ name }): Type => [`${group}/${name}`, kind]),
  );
  const isServed = (apiVersion: string, kind: string): boolean =>
    served.some((type) => type[0] === apiVersion && type[1] === kind);

  const migrations = new Map<string, Migration>();
  for (const [types, isInUse] of [
    [usedTypes(evidence), true],
    [served, false],
  ] as const) {
    for (const [apiVersion, kind] of types) {
      const row = findDropped(apiVersion, kind);
      if (!row || !ahead.includes(row) || migrations.has(`${apiVersion} ${kind}`)) continue;
      const [last, newKind = kind] = row.replacement?.split(' ') ?? [];
      const next = last && (isServed(last, newKind) ? last : (bridgeOf(row, ahead, newKind) ?? last));
      const droppedIn = parseVersion(row.droppedIn) ?? installed;
      migrations.set(`${apiVersion} ${kind}`, {
        apiVersion,
        kind,
        droppedIn: row.droppedIn,
        replacement: next && (newKind === kind ? next : `${next} ${newKind}`),
        servedBy: next && !isServed(next, newKind) ? minorsBetween(addOn, installed, droppedIn).at(-1) : undefined,
        isInUse,
      });
    }
  }
  return [...migrations.values()];
}

/** The table names today's version of a kind, which may come only after an older one is gone. This one lies between. */
function bridgeOf(row: DroppedApi, ahead: readonly DroppedApi[], kind: string): string | undefined {
  const { group } = splitApiVersion(row.replacement?.split(' ')[0] ?? '');
  const dropped = parseVersion(row.droppedIn) ?? [0, 0];
  return ahead
    .filter((other) => findDropped(other.apiVersion, kind) === other && !isAtLeast(dropped, other.droppedIn))
    .map(({ apiVersion }) => ({ apiVersion, ...splitApiVersion(apiVersion) }))
    .filter((other) => other.group === group)
    .sort((left, right) => byVersionPriority(left.version, right.version))
    .at(0)?.apiVersion;
}

function* usedTypes({ crds, writtenObjects, helmReleases, manifests }: Evidence): Generator<Type> {
  for (const { group, kind, storedVersions } of crds) {
    for (const version of storedVersions) yield [`${group}/${version}`, kind];
  }
  for (const { subject, entries, lastApplied = '' } of writtenObjects) {
    for (const { apiVersion } of entries.length > 0 ? entries : [{ apiVersion: lastApplied }]) {
      yield [apiVersion, subject.kind];
    }
  }
  for (const { apiVersion, kind } of helmReleases.flatMap(({ documents }) => documents)) yield [apiVersion, kind];
  for (const { apiVersion, subject } of manifests) yield [apiVersion, subject.kind];
}
