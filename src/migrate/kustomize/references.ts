import { existsSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import type { ParsedNode } from 'yaml';
import type { Location } from '../../api/report.js';
import { splitApiVersion } from '../../catalog/api-id.js';
import { fieldsAt, isEmpty, isFields, isList, itemsAt, listAt, textAt, textsAt } from '../../yaml/fields.js';
import type { Fields } from '../../yaml/fields.js';
import { findFiles, type InputFile } from '../../manifests/files.js';
import { isInline, pathsAt, type Kustomization, type Kustomizations } from '../../manifests/kustomizations.js';
import { nameOf, objectsIn, objectsInStream, type ManifestObject } from '../../manifests/objects.js';
import { YamlStream } from '../../yaml/stream.js';
import { changesOfMerge, changesOfOperations, type FieldChange } from './field-changes.js';

/** Each is a regular expression, and one that is left out matches anything. */
export type Selector = Partial<Record<'group' | 'version' | 'kind' | 'name', string>>;

/** Text that names all or part of an API version. */
export interface Mention {
  readonly file: string;
  readonly part: 'group' | 'version' | 'apiVersion';
  readonly value: string;
  /** Where it is written out, if it is. */
  readonly offset?: number;
}

/** A patch, transformer or the like: it picks objects by type and name, and is dropped in silence if none fits. */
export interface Reference {
  /** Such as `the patch at FILE:LINE`. */
  readonly place: string;
  readonly selector: Selector;
  readonly mentions: readonly Mention[];
  readonly changes: readonly FieldChange[];
  /** A file that looks like an object, and is a patch. */
  readonly patchFile?: string;
  /** For a patch with a `target`, where that is written. */
  readonly target?: Location;
  /** It is not in the repository, so we cannot tell what it selects or changes. */
  readonly isUnread?: boolean;
}

/** Some YAML, and the stretch of a file that holds it. */
interface Text {
  readonly file: InputFile;
  readonly stream: YamlStream;
  /** If this YAML is held in a string of the file, that string's node. */
  readonly within?: ParsedNode;
}

/** Fields of a kustomization, or of a transformer, which takes its paths from the kustomization that uses it. */
type Settings = Text & Pick<Kustomization, 'fields' | 'folder'>;

export async function referencesOf(kustomization: Kustomization, all: Kustomizations): Promise<Reference[]> {
  const { fields, folder } = kustomization;
  const references = [...(await ofEdits(kustomization)), ...ofLabels(kustomization)];
  const transformers = textsAt(fields, 'transformers')
    .filter(isInline)
    .map((text) => inString(text, fields, 'transformers', kustomization));
  for (const path of all.transformersOf(kustomization)) {
    const text = await fileAt(path, kustomization);
    if (text) transformers.push(text);
    else references.push(ofKey('transformers', kustomization));
  }
  for (const text of transformers) {
    for (const { fields } of objectsInStream(text.stream)) {
      references.push(...(await ofTransformer({ ...text, fields, folder })));
    }
  }
  if (!pathsAt(kustomization, 'components').every(existsSync)) references.push(ofKey('components', kustomization));
  return references;
}

/** A `configurations` file tells Kustomize where each type of object keeps its names, labels and images. */
export async function configuredBy(kustomization: Kustomization): Promise<Reference[]> {
  const texts = await Promise.all(pathsAt(kustomization, 'configurations').map((path) => fileAt(path, kustomization)));
  return texts.flatMap((text) => (text ? ofFieldSpecs(valuesOf(text), text) : []));
}

async function ofEdits(settings: Settings): Promise<Reference[]> {
  const { fields } = settings;
  const references: Reference[] = [];
  for (const key of ['patches', 'patchesJson6902', 'patchesStrategicMerge', 'paths']) {
    // A transformer has one string where a kustomization has a list.
    for (const entry of [fields[key] ?? []].flat()) references.push(...(await ofPatch(entry, key, settings)));
  }
  for (const entry of itemsAt(fields, 'replacements')) {
    const text = await fileAt(textAt(entry, 'path'), settings);
    const replacements = text ? valuesOf(text).flat().filter(isFields) : [entry];
    references.push(...replacements.flatMap((replacement) => ofReplacement(replacement, text ?? settings)));
  }
  for (const variable of itemsAt(fields, 'vars')) {
    const target = fieldsAt(variable, 'objref');
    if (target) references.push(ofTarget(target, dotted([textAt(variable, 'fieldref', 'fieldpath')]), settings));
  }
  return [...references, ...itemsAt(fields, 'healthChecks').map((target) => ofTarget(target, [], settings))];
}

async function ofTransformer(settings: Settings): Promise<Reference[]> {
  const { fields } = settings;
  if (fields.apiVersion === 'builtin' && /^(Patch|Replacement)/.test(textAt(fields, 'kind') ?? '')) {
    return [...(await ofPatch(fields, '', settings)), ...(await ofEdits(settings))];
  }
  return ofFieldSpecs(Object.values(fields), settings);
}

/** Kustomize adds these labels to selectors, which changes how an empty or missing selector should be converted. */
function ofLabels(settings: Settings): Reference[] {
  const { fields } = settings;
  const setting = (key: string, ...paths: unknown[]): Reference =>
    ofKey(key, settings, dotted(['metadata.labels', ...paths]));
  return [
    ...(isEmpty(fields.commonLabels) ? [] : [setting('commonLabels', 'spec.selector')]),
    ...itemsAt(fields, 'labels').flatMap(({ includeSelectors, includeTemplates, fields: specs }) => [
      setting('labels', includeSelectors && 'spec.selector', includeTemplates && 'spec.template.metadata.labels'),
      ...ofFieldSpecs(specs, settings),
    ]),
  ];
}

/** Mappings such as `{kind, version, path}`, at any depth. */
function ofFieldSpecs(value: unknown, text: Text): Reference[] {
  if (isList(value)) return value.flatMap((item) => ofFieldSpecs(item, text));
  if (!isFields(value)) return [];
  const below = ofFieldSpecs(Object.values(value), text);
  if (!['group', 'version', 'kind', 'path'].some((key) => textAt(value, key))) return below;
  const path = textAt(value, 'path')?.replaceAll('[]', '').split('/');
  return [ofTarget(value, path ? [{ path, value: 'any', skipsLists: true }] : [], text), ...below];
}

/** A key that applies to every object. Without `changes`, what it names is not in the repository. */
function ofKey(key: string, settings: Settings, changes?: readonly FieldChange[]): Reference {
  const place = `${key} at ${placeOf(settings.fields, settings, key)}`;
  return { place, selector: {}, mentions: [], changes: changes ?? [], isUnread: !changes };
}

export function selects({ selector }: Reference, object: ManifestObject, isRenamed: boolean): boolean {
  const { group, version } = splitApiVersion(object.apiVersion);
  const name = nameOf(object);
  // A lower layer may have added to the name. Labels and namespaces can change on the way too, and are not compared.
  const hasName = matches(selector.name, name) || (isRenamed && (selector.name?.includes(name) ?? false));
  const hasApi = matches(selector.group, group) && matches(selector.version, version);
  return hasName && hasApi && matches(selector.kind, object.kind);
}

export function matches(pattern: string | undefined, text: string): boolean {
  try {
    return pattern === undefined || new RegExp(`^(?:${pattern})$`).test(text);
  } catch {
    return pattern === text;
  }
}

async function ofPatch(entry: unknown, list: string, settings: Settings): Promise<Reference[]> {
  const [holder, key] = isFields(entry) ? [entry, 'jsonOp' in entry ? 'jsonOp' : 'patch'] : [settings.fields, list];
  const inline = typeof entry === 'string' && isInline(entry) ? entry : textAt(entry, key);
  const body =
    inline === undefined
      ? await fileAt(typeof entry === 'string' ? entry : textAt(entry, 'path'), settings)
      : inString(inline, holder, key, settings);
  const documents = body ? valuesOf(body) : [];
  const merges = body
    ? documents.flatMap((value) => (isList(value) ? [] : objectsIn(value))).map((patch) => ofMerge(patch, body))
    : [];
  const target = fieldsAt(entry, 'target');
  if (!target) return merges;
  const changes = documents.flatMap((value) => (isList(value) ? changesOfOperations(value) : changesOfMerge(value)));
  const reference = ofTarget(target, changes, settings);
  const line = settings.within ? 1 : settings.stream.lineOf(target, 'version');
  const mentions = [reference, ...merges].flatMap((one) => one.mentions);
  return [{ ...merges[0], ...reference, target: { file: settings.file.name, line }, mentions }];
}

function ofMerge(patch: ManifestObject, text: Text): Reference {
  const { file, within } = text;
  return {
    place: `the patch at ${placeOf(patch.fields, text, 'apiVersion')}`,
    patchFile: within ? undefined : file.name,
    selector: { ...splitApiVersion(patch.apiVersion), kind: patch.kind, name: nameOf(patch) },
    mentions: within ? mentionsInString(patch, file, within) : mentionsIn(patch.fields, ['apiVersion'], text),
    changes: changesOfMerge(patch.fields),
  };
}

function ofReplacement(replacement: Fields, text: Text): Reference[] {
  const source = fieldsAt(replacement, 'source');
  const targets = itemsAt(replacement, 'targets').flatMap((target) =>
    [fieldsAt(target, 'select'), ...itemsAt(target, 'reject')].flatMap((selector) =>
      selector ? [ofTarget(selector, dotted(listAt(target, 'fieldPaths')), text)] : [],
    ),
  );
  return source ? [ofTarget(source, dotted([source.fieldPath]), text), ...targets] : targets;
}

function ofTarget(target: Fields, changes: readonly FieldChange[], text: Text): Reference {
  const [apiVersion, group, version, kind, name] = ['apiVersion', 'group', 'version', 'kind', 'name'].map((key) =>
    textAt(target, key),
  );
  return {
    place: `the target at ${placeOf(target, text)}`,
    selector: { group, version, kind, name, ...(apiVersion !== undefined && splitApiVersion(apiVersion)) },
    mentions: mentionsIn(target, ['apiVersion', 'group', 'version'], text),
    changes,
  };
}

function mentionsIn(fields: Fields, parts: readonly Mention['part'][], { file, stream, within }: Text): Mention[] {
  return parts.flatMap((part) => {
    const value = textAt(fields, part);
    if (value === undefined) return [];
    const [start = 0, end = 0] = stream.evaluator.pairOf(fields, part)?.value?.range ?? [];
    const index = file.text.slice(start, end).indexOf(value);
    return [{ file: file.name, part, value, offset: index < 0 || within ? undefined : start + index }];
  });
}

/** Every place in the string that names the version. If it holds several patches, they move together or not at all. */
function mentionsInString(
  { apiVersion }: ManifestObject,
  file: InputFile,
  { range: [start, end] }: ParsedNode,
): Mention[] {
  const mention = { file: file.name, part: 'apiVersion', value: apiVersion } as const;
  const found = [...file.text.slice(start, end).matchAll(/(?<=apiVersion[\\"']*:\s{0,9}[\\"']*)[\w./-]+/g)]
    .filter(([value]) => value === apiVersion)
    .map(({ index }) => ({ ...mention, offset: start + index }));
  return found.length > 0 ? found : [mention];
}

/** From paths such as `spec.rules.0.host` or `spec.rules[0].host`. */
function dotted(paths: readonly unknown[]): FieldChange[] {
  return paths
    .filter((path) => typeof path === 'string')
    .map((path) => ({ path: path.replace(/\.?\[[^\]]*\]/g, '.0').split('.'), value: 'any' }));
}

function placeOf(fields: Fields, { file, stream, within }: Text, key?: string): string {
  return within ? file.name : `${file.name}:${stream.lineOf(fields, key)}`;
}

function valuesOf({ stream }: Text): unknown[] {
  return [...stream.documents()].map(({ value }) => value);
}

function inString(yaml: string, holder: Fields, key: string, { file, stream, within }: Text): Text {
  const string = within ?? stream.evaluator.pairOf(holder, key)?.value ?? undefined;
  return { file, stream: new YamlStream(file.name, yaml), within: string };
}

async function fileAt(path: string | undefined, { folder }: Settings): Promise<Text | undefined> {
  if (path === undefined || !existsSync(resolve(folder, path))) return undefined;
  const [file] = await findFiles([relative('', resolve(folder, path))], { wanted: () => true });
  return file && { file, stream: new YamlStream(file.name, file.text) };
}
