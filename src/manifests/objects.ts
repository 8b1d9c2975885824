import type { ObjectRef } from '../api/report.js';
import { isFields, isList, itemsAt, textAt, type Fields } from '../yaml/fields.js';
import type { YamlStream } from '../yaml/stream.js';

export interface ManifestObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly fields: Fields;
  /** The list that it is an item of. */
  readonly list?: Fields;
}

const STORED_FIELDS = ['resourceVersion', 'uid', 'creationTimestamp'];

/** The Kubernetes objects in a document: itself, the items of a list, or none. */
export function objectsIn(value: unknown, list?: Fields): ManifestObject[] {
  if (isList(value)) return list ? [] : value.filter(isFields).flatMap((item) => objectsIn(item));
  if (!isFields(value)) return [];
  // The items of a typed list, such as a RoleList, may leave their type to it.
  const listedKind = list && listedKindOf(list);
  const kind = textAt(value, 'kind') ?? listedKind;
  const apiVersion = textAt(value, 'apiVersion') ?? (listedKind ? textAt(list, 'apiVersion') : undefined);
  // kubectl takes anything with items for a list, whatever its kind.
  const items = itemsAt(value, 'items').flatMap((item) => objectsIn(item, value));
  if (items.length > 0 || (kind?.endsWith('List') && 'items' in value)) return items;
  return apiVersion && kind ? [{ apiVersion, kind, fields: value, list }] : [];
}

/** Whether a document has an object that a server once stored, but that was saved without its type, as support bundles do. */
export function hasUntypedObject(value: unknown): boolean {
  const typed = new Set<unknown>(objectsIn(value).map(({ fields }) => fields));
  return (isList(value) ? value : [value, ...itemsAt(value, 'items')]).some(
    (item) =>
      !typed.has(item) &&
      textAt(item, 'metadata', 'name') !== undefined &&
      STORED_FIELDS.some((field) => textAt(item, 'metadata', field) !== undefined),
  );
}

/** `Role` for a RoleList; nothing for a plain List. */
export function listedKindOf(list: Fields): string | undefined {
  return /^(.+)List$/.exec(textAt(list, 'kind') ?? '')?.[1];
}

export function nameOf({ fields }: ManifestObject): string {
  return textAt(fields, 'metadata', 'name') ?? textAt(fields, 'metadata', 'generateName') ?? '(unnamed)';
}

export function identityOf(object: ManifestObject): ObjectRef {
  return { kind: object.kind, namespace: textAt(object.fields, 'metadata', 'namespace'), name: nameOf(object) };
}

/** An OpenShift Template, whose `objects` are whole and are created as they stand. */
export function isTemplate(value: unknown): boolean {
  return textAt(value, 'kind') === 'Template' && itemsAt(value, 'objects').length > 0;
}

export function objectsInStream(stream: YamlStream): ManifestObject[] {
  return [...stream.documents()].flatMap(({ value }) => objectsIn(value));
}
