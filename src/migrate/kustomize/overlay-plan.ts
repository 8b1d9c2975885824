import { describeObject } from '../../api/finding.js';
import { splitApiVersion } from '../../catalog/api-id.js';
import type { Release } from '../../catalog/release.js';
import { groupBy } from '../../collections/group-by.js';
import { findFiles, type InputFile } from '../../manifests/files.js';
import { nameOf, objectsInStream, type ManifestObject } from '../../manifests/objects.js';
import { realOf } from '../../manifests/repository.js';
import { YamlStream } from '../../yaml/stream.js';
import { migrateFile, type ObjectOutcome } from '../migrate-file.js';
import { removedApi } from '../migrate-object.js';
import { firstConflict } from './field-changes.js';
import { loadLayers, type LoadedLayer } from './layers.js';
import { matches, selects, type Mention, type Reference } from './references.js';
import { staleAmong, type Stale } from './stale-targets.js';

/** An object that some kustomization includes, as it is and as `fix` would leave it. */
interface Resource {
  readonly key: string;
  /** Left out for an object that has moved already. */
  readonly path?: string;
  readonly before: ManifestObject;
  readonly after: ManifestObject;
}

interface Edit extends Mention {
  readonly to: string;
}

const LONE_PATCH = 'it is a Kustomize patch, and the object that it patches was not converted: change the two together';
const NO_OBJECT =
  'its target names a removed version, and selects nothing in the repository: update it, or delete the patch';
const APPLIES_AGAIN = 'its object had moved without it, so Kustomize was dropping the patch; it now applies again';

/** Keeps Kustomize patches with their objects: either both move to the new version, or neither does. */
export class OverlayPlan {
  readonly #writable: ReadonlySet<string>;
  readonly #patchFiles = new Set<string>();
  readonly #selections = new Map<Reference, Set<Resource>>();
  /** These may also select objects that are not in the repository. */
  readonly #openEnded = new Set<Reference>();
  /** Why an object cannot be converted, by its key. */
  readonly #holds = new Map<string, string>();
  readonly #stale = new Map<Stale, Resource[]>();
  #byMention?: Map<string, { selected: Set<Resource> }[]>;
  #edits = new Map<string, Edit[]>();

  static async of(files: readonly InputFile[], paths: readonly string[], target: Release): Promise<OverlayPlan> {
    const plan = new OverlayPlan(files);
    const resources = new Map<string, Resource[]>();
    const layers = await loadLayers(paths);
    for (const { patchFile } of layers.flatMap(({ references }) => references)) {
      if (patchFile !== undefined) plan.#patchFiles.add(realOf(patchFile));
    }
    for (const layer of layers) {
      if (layer.references.length === 0 || !layer.files.some((path) => plan.#writable.has(path))) continue;
      for (const path of layer.files) {
        if (!resources.has(path)) resources.set(path, await plan.#resourcesIn(path, target));
        for (const reference of layer.references) plan.#select(reference, resources.get(path) ?? [], layer);
      }
    }
    for (const stale of await staleAmong(layers, plan.#writable)) {
      if (removedApi(stale.apiVersion, stale.subject.kind, target)) plan.#addStale(stale, layers, target);
    }
    plan.#settle();
    return plan;
  }

  private constructor(files: readonly InputFile[]) {
    this.#writable = new Set(files.map(({ name }) => realOf(name)));
  }

  /** Why an object in a file has to be left to a person, if it does. */
  holdOn(file: string, object: ManifestObject): string | undefined {
    return this.#patchFiles.has(realOf(file)) ? LONE_PATCH : this.#holds.get(keyOf(realOf(file), object));
  }

  withPatchesMoved({ name, text }: InputFile): string {
    const edits = new Map(this.#edits.get(realOf(name))?.map((edit) => [edit.offset ?? 0, edit]));
    return [...edits]
      .sort(([left], [right]) => right - left)
      .reduce(
        (edited, [offset, { value, to }]) => edited.slice(0, offset) + to + edited.slice(offset + value.length),
        text,
      );
  }

  /** What became of each target in a file that its object had left behind. */
  staleOutcomesIn({ name }: InputFile): ObjectOutcome[] {
    return [...this.#stale]
      .filter(([{ subject }]) => realOf(subject.location?.file ?? '') === realOf(name))
      .map(([{ subject: object, apiVersion }, resources]) => {
        const subject = `${name}:${object.location?.line ?? 1}: the patch for ${describeObject(object)}`;
        const [first] = resources;
        const needs = first ? [...new Set(resources.flatMap(({ key }) => this.#holds.get(key) ?? []))] : [NO_OBJECT];
        if (!first || needs.length > 0) return { subject, notes: [], needs };
        return { subject, change: `${apiVersion} to ${first.after.apiVersion}`, notes: [APPLIES_AGAIN], needs };
      });
  }

  /** The files that have to be written together share a name here: an object's, and those of the patches that follow it. */
  groupNames(): Map<string, string> {
    const names = new Map<string, string>();
    for (const [{ mentions }, selected] of this.#selections) {
      const edited = mentions.map(({ file }) => realOf(file)).filter((path) => this.#edits.has(path));
      const moving = [...selected].filter((resource) => this.#moves(resource)).flatMap(({ path }) => path ?? []);
      const [name] = edited;
      if (name === undefined) continue;
      const merged = new Set([...edited, ...moving].map((path) => names.get(path)));
      const others = [...names].filter(([, old]) => merged.has(old)).map(([path]) => path);
      for (const path of [...edited, ...moving, ...others]) names.set(path, name);
    }
    return names;
  }

  /** An object that has moved is planned as if it were moving now, so that its patch follows by the same rules. */
  #addStale(stale: Stale, layers: readonly LoadedLayer[], target: Release): void {
    const { reference, apiVersion, moved } = stale;
    const resources = moved.map((object) => {
      const before = { ...object, apiVersion };
      const key = keyOf(reference.place, before);
      const reason = `its object is in ${object.apiVersion}, which has to be converted first: run fix again after that`;
      if (removedApi(object.apiVersion, object.kind, target)) this.#holds.set(key, reason);
      return { key, before, after: object };
    });
    this.#stale.set(stale, resources);
    for (const layer of layers) if (layer.references.includes(reference)) this.#select(reference, resources, layer);
  }

  async #resourcesIn(path: string, target: Release): Promise<Resource[]> {
    const [file] = await findFiles([path], { wanted: (found) => found === path });
    if (!file) return [];
    const objectsOf = (text: string): ManifestObject[] => objectsInStream(new YamlStream(path, text));
    const converted = this.#writable.has(path) ? objectsOf(migrateFile(file, target).text) : [];
    return objectsOf(file.text).map((before, index) => ({
      key: keyOf(path, before),
      path,
      before,
      after: converted[index] ?? before,
    }));
  }

  #select(reference: Reference, candidates: readonly Resource[], { renames, hasUnseen }: LoadedLayer): void {
    if (hasUnseen && !/^[\w.-]+$/.test(reference.selector.name ?? '')) this.#openEnded.add(reference);
    for (const resource of candidates.filter(({ before }) => selects(reference, before, renames))) {
      this.#selections.set(reference, (this.#selections.get(reference) ?? new Set<Resource>()).add(resource));
    }
  }

  // Holding one object back can hold back a patch, and with it the other objects that the patch selects.
  #settle(): void {
    for (let held = -1; held < this.#holds.size;) {
      held = this.#holds.size;
      const edits = [...this.#selections].flatMap(([reference, selected]) => this.#editsFor(reference, [...selected]));
      this.#edits = groupBy(edits, ({ file }) => realOf(file));
    }
  }

  #editsFor(reference: Reference, selected: readonly Resource[]): Edit[] {
    const { place, changes, isUnread } = reference;
    for (const { key, before, after } of selected.filter((resource) => this.#moves(resource))) {
      const hold = (reason: string): unknown => this.#holds.set(key, `${place} ${reason}`);
      if (isUnread) hold('names something that is not in the repository, and may patch it: convert it by hand');
      const field = firstConflict(changes, before, after)?.join('.');
      if (field === undefined) continue;
      hold(`touches ${field}, which changes in ${after.apiVersion}: convert the two together, by hand`);
    }
    return reference.mentions.flatMap((mention) => {
      const { part, value } = mention;
      // One string can hold several patches, and one file can be used by several overlays.
      const resources = this.#resourcesNamedBy(mention).filter(({ before }) => matches(value, partOf(before, part)));
      const wanted = new Set(
        resources.map((resource) => partOf(this.#moves(resource) ? resource.after : resource.before, part)),
      );
      const [to] = wanted;
      if (to === undefined || [...wanted].every((each) => matches(value, each))) return [];
      const obstacle = this.#obstacleTo(mention, wanted, reference);
      if (obstacle === undefined) return [{ ...mention, to }];
      for (const resource of resources) if (this.#moves(resource)) this.#holds.set(resource.key, obstacle);
      return [];
    });
  }

  #obstacleTo({ file, offset }: Mention, wanted: ReadonlySet<string>, reference: Reference): string | undefined {
    const { place } = reference;
    if (!this.#writable.has(realOf(file))) {
      return `${file} patches it, and has to change with it: run fix on a folder that holds both`;
    }
    if (wanted.size > 1) return `${place} also selects an object that does not move with it: convert them together`;
    if (this.#openEnded.has(reference)) {
      return `${place} may also select objects of a remote base or chart: give its target a name`;
    }
    if (offset === undefined) return `${place} names its version through an alias or in a string: convert both by hand`;
    return undefined;
  }

  #resourcesNamedBy({ file, offset }: Mention): Resource[] {
    this.#byMention ??= groupBy(
      [...this.#selections].flatMap(([{ mentions }, selected]) => mentions.map((mention) => ({ mention, selected }))),
      ({ mention }) => `${realOf(mention.file)}:${mention.offset ?? ''}`,
    );
    return (this.#byMention.get(`${realOf(file)}:${offset ?? ''}`) ?? []).flatMap(({ selected }) => [...selected]);
  }

  #moves({ key, before, after }: Resource): boolean {
    return before.apiVersion !== after.apiVersion && !this.#holds.has(key);
  }
}

function keyOf(path: string, object: ManifestObject): string {
  return JSON.stringify([path, object.apiVersion, object.kind, nameOf(object)]);
}

function partOf({ apiVersion }: ManifestObject, part: Mention['part']): string {
  return part === 'apiVersion' ? apiVersion : splitApiVersion(apiVersion)[part];
}
