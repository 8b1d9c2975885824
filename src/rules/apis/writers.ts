import { byVersionPriority, splitApiVersion } from '../../catalog/api-id.js';
import { isPlatformName } from '../../catalog/platform-components.js';
import type { FieldEntry, WrittenObject } from '../../evidence/objects.js';

// Helm, the tools that embed it, and its name before it set a user agent.
const HELM_MANAGERS = /helm|^Go-http-client$/i;
const WHOLE_MANIFEST_MANAGERS = /^kubectl(-client-side-apply|-create|-replace)?$/;

/** The managedFields entries in an old version whose client still uses it, as opposed to those that are left over. */
export function liveEntries(object: WrittenObject, apiVersion: string, helmWasRead: boolean): FieldEntry[] {
  return object.entries.filter(
    (entry) =>
      entry.apiVersion === apiVersion &&
      !isPlatformName('fieldManagers', entry.manager) &&
      !(helmWasRead && HELM_MANAGERS.test(entry.manager)) &&
      !object.entries.some((other) => supersedes(other, entry, object)),
  );
}

/** An entry that is not from `kubectl apply`, server-side apply or Helm, all of which run again with each deploy. */
export function isPlainUpdate(entry: FieldEntry, { lastApplied }: WrittenObject): boolean {
  return entry.operation === 'Update' && lastApplied !== entry.apiVersion && !HELM_MANAGERS.test(entry.manager);
}

/** Whether another manager has since written the whole spec through another version, and not just patched it. */
export function tookOver(laterWriter: FieldEntry, entry: FieldEntry): boolean {
  const { manager, apiVersion, subresource, specFields } = laterWriter;
  if (manager === entry.manager || apiVersion === entry.apiVersion || !isLater(laterWriter, entry)) return false;
  if (specFields === 0 || subresource !== '' || isPlatformName('fieldManagers', manager)) return false;
  // The first writer also owns every defaulted field, so a later one with the same manifest owns only a fraction as many.
  return specFields * 5 >= entry.specFields;
}

/** Times are to the second, so a tie counts as later: writers move forward. */
function isLater(entry: FieldEntry, than: FieldEntry): boolean {
  return (entry.time ?? Infinity) >= (than.time ?? 0);
}

function supersedes(newer: FieldEntry, older: FieldEntry, { lastApplied }: WrittenObject): boolean {
  if (newer.apiVersion === older.apiVersion || newer.subresource !== older.subresource) return false;
  // `kubectl create` and a later `kubectl apply` are one person with one file, under two names.
  const sameWriter =
    newer.manager === older.manager ||
    (WHOLE_MANIFEST_MANAGERS.test(newer.manager) && WHOLE_MANIFEST_MANAGERS.test(older.manager));
  if (!sameWriter) return false;
  if (newer.time !== older.time) return isLater(newer, older);
  if (lastApplied === newer.apiVersion || lastApplied === older.apiVersion) return lastApplied === newer.apiVersion;
  return byVersionPriority(splitApiVersion(newer.apiVersion).version, splitApiVersion(older.apiVersion).version) < 0;
}
