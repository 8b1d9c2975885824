import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { apiVersionOf } from '../../src/catalog/api-id.js';
import { API_LIFECYCLES, findKind, type CatalogApi } from '../../src/catalog/apis.js';
import { formatRelease, NEWEST_RELEASE, type Release } from '../../src/catalog/release.js';
import { readOwn, unread, type Refreshed } from './refresher.js';

const TABLE = 'src/catalog/lifecycle-table.ts';
const MARKERS = 'zz_generated.prerelease-lifecycle.go';
const MARKER = /^func \(in \*(\w+)\) APILifecycle(Introduced|Deprecated|Removed)\(\).*\s+return 1, (\d+)/gm;

interface Marked {
  readonly apiVersion: string;
  readonly kind: string;
  readonly dates: Partial<Record<string, Release>>;
}

/**
 * From a checkout of kubernetes/kubernetes, or of api, apiextensions-apiserver and kube-aggregator. Only schedules are
 * rewritten: for the past the table has what servers did, and the markers are known to differ.
 */
export function refreshLifecycles(checkouts: readonly string[]): Refreshed {
  const marked = checkouts.flatMap(markerFilesIn).flatMap(readMarkers);
  if (marked.length === 0) return unread(`${MARKERS} of kubernetes/kubernetes`);
  const reach = Math.max(...marked.map(({ dates }) => dates.Introduced ?? 0));
  const isSchedule = ({ removed = Infinity }: CatalogApi): boolean => removed >= Math.max(reach, NEWEST_RELEASE);
  const [changed, left]: string[][] = [[], []];
  let source = readOwn(TABLE);

  for (const { apiVersion, kind, dates } of marked) {
    const { Deprecated: deprecated, Removed: removed } = dates;
    if (deprecated === undefined || removed === undefined) continue;
    const known = findKind(apiVersion, kind);
    const schedule = describeSchedule({ deprecated, removed });
    if (!known) {
      if (removed >= NEWEST_RELEASE)
        left.push(`${apiVersion} ${kind} has no row (${schedule}). Add one if it is served.`);
    } else if (isSchedule(known) && (known.deprecated !== deprecated || known.removed !== removed)) {
      changed.push(`${apiVersion} ${kind}: ${describeSchedule(known)} → ${schedule}`);
      const row = new RegExp(`('${apiVersion}', '${kind}', '[^']+', \\d+), \\w+, \\w+`);
      source = source.replace(row, `$1, ${deprecated}, ${removed}`);
    }
  }
  for (const api of API_LIFECYCLES.filter((one) => one.removed !== undefined && isSchedule(one))) {
    if (marked.some(({ apiVersion, kind }) => apiVersion === apiVersionOf(api) && kind === api.kind)) continue;
    left.push(`${apiVersionOf(api)} ${api.kind} has no marker. See whether it went early.`);
  }
  if (reach < NEWEST_RELEASE) {
    left.push(
      `No kind is newer than ${formatRelease(reach)}, so the checkout may be older than ${formatRelease(NEWEST_RELEASE)}.`,
    );
  }
  return { changed, left, files: { [TABLE]: source } };
}

function describeSchedule({ deprecated, removed }: Pick<CatalogApi, 'deprecated' | 'removed'>): string {
  const when = (release?: Release): string => (release === undefined ? 'never' : `in ${formatRelease(release)}`);
  return `deprecated ${when(deprecated)}, removed ${when(removed)}`;
}

function markerFilesIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (entry.name === MARKERS) return join(folder, MARKERS);
    const isWorthEntering = entry.isDirectory() && !/^(\.|vendor$|examples$|sample-|code-generator$)/.test(entry.name);
    return isWorthEntering ? markerFilesIn(join(folder, entry.name)) : [];
  });
}

function readMarkers(path: string): Marked[] {
  const register = readFileSync(join(dirname(path), 'register.go'), 'utf8');
  const group = /GroupName\s*=\s*"([^"]*)"/.exec(register)?.[1] ?? '';
  const apiVersion = apiVersionOf({ group, version: basename(dirname(path)) });
  const kinds = new Map<string, Marked['dates']>();
  for (const [, kind, stage, release] of readFileSync(path, 'utf8').matchAll(MARKER)) {
    if (!kind.endsWith('List')) kinds.set(kind, { ...kinds.get(kind), [stage]: Number(release) });
  }
  return [...kinds].map(([kind, dates]) => ({ apiVersion, kind, dates }));
}
