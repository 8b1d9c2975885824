import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { parseRelease, type Release } from '../../src/catalog/release.js';
import { validate } from '../../src/errors.js';
import type { ChangeRow } from './rows.js';

const FOLDER = 'content/en/docs/reference/command-line-tools-reference/feature-gates';

const release = z.coerce.string().transform(parseRelease).optional();
const pageSchema = z.object({
  removed: z.boolean().optional(),
  stages: z
    .array(
      z.object({ stage: z.string(), defaultValue: z.boolean().optional(), fromVersion: release, toVersion: release }),
    )
    .default([]),
});

export interface GateHistory {
  readonly name: string;
  readonly introduced: Release;
  readonly removed: Release;
  /** Its removal, and its lock. Older pages record no lock: then it came with the stable stage. */
  readonly rows: readonly ChangeRow[];
}

/** Reads the page that kubernetes/website keeps for each gate, removed ones included. */
export function readGateHistory(website: string): GateHistory[] {
  return readdirSync(join(website, FOLDER)).flatMap((file) => {
    const [, frontMatter = ''] = readFileSync(join(website, FOLDER, file), 'utf8').split(/^---\s*$/m);
    const { removed: isRemoved, stages } = validate(pageSchema, parse(frontMatter, { uniqueKeys: false }), file);
    if (stages.length === 0) return [];
    const name = /^title: *"?(\w+)/m.exec(frontMatter)?.[1] ?? basename(file, '.md');
    const removed = isRemoved ? Math.max(...stages.map((one) => one.toVersion ?? one.fromVersion ?? 0)) + 1 : Infinity;
    const stable = stages.find(({ stage }) => stage === 'stable');
    const rows: ChangeRow[] = isRemoved ? [[removed, '*', 'gate', name, 'removed', 'history']] : [];
    if (stable?.fromVersion) {
      rows.push([
        stable.fromVersion,
        '*',
        'gate',
        name,
        stable.defaultValue === false ? 'lockedOff' : 'lockedOn',
        'history',
      ]);
    }
    return { name, introduced: stages[0]?.fromVersion ?? 0, removed, rows };
  });
}
