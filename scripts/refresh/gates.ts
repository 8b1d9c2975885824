import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { z } from 'zod';
import { CHANGE_TABLE } from '../../src/catalog/components/change-table.js';
import type { Change } from '../../src/catalog/components/settings.js';
import { formatRelease, parseRelease, type Release } from '../../src/catalog/release.js';
import { validate } from '../../src/errors.js';
import { tableSource, type ChangeRow } from '../component-table/rows.js';
import { findIn, readOwn, unread, type Refreshed } from './refresher.js';

const LIST = 'test/compatibility_lifecycle/reference/versioned_feature_list.yaml';
const TABLE = 'src/catalog/components/change-table.ts';
const SEEN = 'scripts/refresh/gates.json';

const stageSchema = z.object({ default: z.boolean(), lockToDefault: z.boolean(), version: z.string() });
const listSchema = z.array(z.object({ name: z.string(), versionedSpecs: z.array(stageSchema) })).min(1);

/** Upstream's list forgets a gate that is removed, so the names of the last refresh are kept, with the rows that it led to. */
export interface SeenGates {
  readonly release: Release;
  readonly names: readonly string[];
  readonly rows: readonly ChangeRow[];
}

export function seenGates(): SeenGates {
  return JSON.parse(readOwn(SEEN)) as SeenGates;
}

/** From a checkout of kubernetes/kubernetes. */
export function refreshGates(checkouts: readonly string[], seen = seenGates(), groups = CHANGE_TABLE): Refreshed {
  const path = findIn(checkouts, LIST);
  if (path === undefined) return unread(`${LIST} of kubernetes/kubernetes`);
  const gates = validate(listSchema, parse(readFileSync(path, 'utf8')), path);
  const releaseOf = ({ version }: { version: string }): Release => parseRelease(version) ?? 0;
  const release = Math.max(...gates.flatMap(({ versionedSpecs }) => versionedSpecs.map(releaseOf)));
  if (release !== seen.release && release !== seen.release + 1) {
    const wanted = `${formatRelease(seen.release)} or ${formatRelease(seen.release + 1)}`;
    const reason = `The checkout is of ${formatRelease(release)}. Only one of ${wanted} can date a removal.`;
    return { changed: [], left: [reason], files: {} };
  }

  const table = groups.flatMap(([at, program, type, change, source, settings]) =>
    settings.map((name): ChangeRow => [at, program, type, name, change, source]),
  );
  const names = gates.map(({ name }) => name);
  const row = (at: Release, name: string, change: Change): ChangeRow => [at, '*', 'gate', name, change, 'history'];
  const has = (name: string, change: Change): boolean =>
    table.some((known) => known[1] === '*' && known[3] === name && known[4] === change);
  const rows = [
    ...seen.names.filter((name) => !names.includes(name)).map((name) => row(release, name, 'removed')),
    ...gates.flatMap(({ name, versionedSpecs }) => {
      const lock = versionedSpecs.find(({ lockToDefault }) => lockToDefault);
      // A lock is sometimes backdated, but no earlier release can have had one that the table lacks.
      return lock ? [row(Math.max(releaseOf(lock), release), name, lock.default ? 'lockedOn' : 'lockedOff')] : [];
    }),
  ].filter(([, , , name, change]) => !has(name, change));

  const unlocked = gates.filter(({ versionedSpecs }) => !versionedSpecs.at(-1)?.lockToDefault).map(({ name }) => name);
  const left = [
    ...names
      .filter((name) => has(name, 'removed'))
      .map((name) => `${name} is listed, but the table has it as removed.`),
    ...unlocked
      .filter((name) => has(name, 'lockedOn') || has(name, 'lockedOff'))
      .map((name) => `${name} is not locked, but the table has it as locked.`),
  ];
  return {
    changed: rows.map(([at, , , name, change]) => `${name}: ${change} in ${formatRelease(at)}`),
    left,
    files: {
      [TABLE]: tableSource([...table, ...rows]),
      [SEEN]: JSON.stringify({ release, names, rows: [...seen.rows, ...rows] }),
    },
  };
}
