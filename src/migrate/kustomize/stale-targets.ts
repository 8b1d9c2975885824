import { apiVersionOf, splitApiVersion } from '../../catalog/api-id.js';
import { API_LIFECYCLES } from '../../catalog/apis.js';
import type { StaleTarget } from '../../evidence/files.js';
import type { InputFile } from '../../manifests/files.js';
import type { ManifestObject } from '../../manifests/objects.js';
import { objectsAt } from '../../manifests/read.js';
import { realOf } from '../../manifests/repository.js';
import { loadLayers, type LoadedLayer } from './layers.js';
import { matches, selects, type Reference } from './references.js';

/** The target of a patch that names a removed version and selects nothing, so that Kustomize drops the patch. */
export interface Stale extends StaleTarget {
  readonly reference: Reference;
  /** The objects that it would select, had they not moved to another version. */
  readonly moved: readonly ManifestObject[];
}

/** A quick test, as finding out reads the whole repository. */
export function mayTargetOldVersion(text: string): boolean {
  return /\btarget["']?:/.test(text) && /\bversion["']?:\s*["']?v\d+(alpha|beta)\d/.test(text);
}

/** Of the patches that these files declare. */
export async function staleTargetsIn(files: readonly InputFile[], paths: readonly string[]): Promise<StaleTarget[]> {
  if (files.length === 0) return [];
  const names = new Map(files.map(({ name }) => [realOf(name), name]));
  const stale = await staleAmong(await loadLayers(paths), new Set(names.keys()));
  return stale.map(({ subject, apiVersion, hasMoved, reference: { target } }) => ({
    subject: { ...subject, location: target && { ...target, file: names.get(realOf(target.file)) ?? target.file } },
    apiVersion,
    hasMoved,
  }));
}

/** Only targets in `files`, which are real paths, are looked at. */
export async function staleAmong(layers: readonly LoadedLayer[], files: ReadonlySet<string>): Promise<Stale[]> {
  const stale: Stale[] = [];
  for (const reference of new Set(layers.flatMap(({ references }) => references))) {
    const { target, selector, changes } = reference;
    // A patch that sets the apiVersion is how an old object from elsewhere is migrated.
    if (!target || !files.has(realOf(target.file)) || changes.some(({ path }) => path[0] === 'apiVersion')) continue;
    const named = API_LIFECYCLES.filter(
      ({ group, version, kind, removed }) =>
        removed !== undefined &&
        selector.version === version &&
        matches(selector.group, group) &&
        matches(selector.kind, kind),
    );
    if (named.length === 0) continue;
    const applied = layers.filter(({ references }) => references.includes(reference));
    const objects = (await Promise.all([...new Set(applied.flatMap((layer) => layer.files))].map(objectsAt))).flat();
    const isRenamed = applied.some(({ renames }) => renames);
    const isSelected = (object: ManifestObject): boolean => selects(reference, object, isRenamed);
    if (objects.some(isSelected)) continue;
    const candidates = named.map((api) => ({
      api,
      moved: objects.filter(
        (object) =>
          object.kind === api.kind &&
          api.successors.some(({ group }) => group === splitApiVersion(object.apiVersion).group) &&
          isSelected({ ...object, apiVersion: apiVersionOf(api) }),
      ),
    }));
    const { api, moved = [] } =
      candidates.find((one) => one.moved.length > 0) ?? candidates.find(({ api }) => api.kind === selector.kind) ?? {};
    if (!api) continue;
    const subject = { kind: api.kind, name: selector.name ?? '*', location: target };
    stale.push({ subject, apiVersion: apiVersionOf(api), hasMoved: moved.length > 0, reference, moved });
  }
  return stale;
}
