import { isFields, isList, itemsAt, textAt, type Fields } from './fields.js';

export interface ManifestObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly fields: Fields;
  /** The list that it is an item of. */
  readonly list?: Fields;
}

/** The Kubernetes objects in a document: itself, the items of a list, or none. */
export function objectsIn(value: unknown, list?: Fields): ManifestObject[] {
  if (isList(value)) return list ? [] : value.filter(isFields).flatMap((item) => objectsIn(item));
  if (!isFields(value)) return [];
  // The items of a typed list, such as a RoleList, may leave their type to it.
  const listedKind = textAt(list, 'kind')?.slice(0, -'List'.length);
  const kind = textAt(value, 'kind') ?? listedKind;
  const apiVersion = textAt(value, 'apiVersion') ?? (listedKind ? textAt(list, 'apiVersion') : undefined);
  if (kind?.endsWith('List') && 'items' in value) {
    return itemsAt(value, 'items').flatMap((item) => objectsIn(item, value));
  }
  return apiVersion && kind ? [{ apiVersion, kind, fields: value, list }] : [];
}

export function nameOf({ fields }: ManifestObject): string {
  return textAt(fields, 'metadata', 'name') ?? textAt(fields, 'metadata', 'generateName') ?? '(unnamed)';
}
