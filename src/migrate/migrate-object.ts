import { apiVersionOf } from '../catalog/api-id.js';
import { findKind, isServedIn, type CatalogApi, type Successor } from '../catalog/apis.js';
import { formatRelease, type Release } from '../catalog/release.js';
import { fieldsAt, textAt } from '../yaml/fields.js';
import { misspellingOf } from '../manifests/misspelling.js';
import type { ManifestObject } from '../manifests/objects.js';
import { describeProblem } from '../manifests/validation/problem.js';
import { isPatch, problemsOf } from '../manifests/validation/validate.js';
import { ConversionDraft, Moves, NotAMapping, remove, type Conversion } from './conversion.js';
import { conversionOf } from './conversions/index.js';

export interface Outcome {
  /** Set when the object was changed. */
  readonly change?: string;
  readonly notes: readonly string[];
  readonly needs: readonly string[];
}

/**
 * Converts an object in place if the target no longer serves its version and nothing is left to decide. `hold` is a
 * reason, outside the object, why it cannot be converted.
 */
export function migrateObject(
  object: ManifestObject,
  target: Release,
  moves: Moves,
  hold?: string,
): Outcome | undefined {
  const misspelling = misspellingOf(object);
  if (misspelling !== undefined) return { notes: [], needs: [misspelling] };
  const api = removedApi(object.apiVersion, object.kind, target);
  if (!api) {
    const change = retarget(hold === undefined ? object : trialOf(object), target);
    if (change === undefined) return undefined;
    return hold === undefined ? { change, notes: [], needs: [] } : { notes: [], needs: [hold] };
  }
  const successor = successorIn(api, target);
  const conversion = conversionOf(api);
  if (!successor) return { notes: [], needs: [noSuccessor(api, target)] };
  if (hold !== undefined) return { notes: [], needs: [hold] };
  if (!conversion || isPatch(object)) {
    const reason = conversion ? 'it looks like a patch' : `there is no conversion from ${object.apiVersion}`;
    return { notes: [], needs: [`${reason}: rewrite it for ${apiVersionOf(successor)}`] };
  }

  const { needs } = convert(trialOf(object), conversion, successor, new Moves());
  if (needs.length > 0) return { notes: [], needs: [...new Set(needs)] };
  const { notes } = convert(object, conversion, successor, moves);
  const retargeted = retarget(object, target);
  if (retargeted !== undefined) notes.push(`converted ${retargeted}`);
  if (successor.introduced === target) {
    notes.push(`${apiVersionOf(successor)} is first served by ${formatRelease(target)}: apply this after the upgrade`);
  }
  return { change: `${object.apiVersion} to ${apiVersionOf(successor)}`, notes: [...new Set(notes)], needs: [] };
}

/** A copy to try a change on. The list that the object is in may be huge, and is not copied. */
function trialOf(object: ManifestObject): ManifestObject {
  return { ...object, fields: structuredClone(object.fields) };
}

function convert(object: ManifestObject, conversion: Conversion, successor: Successor, moves: Moves): ConversionDraft {
  const draft = new ConversionDraft(object.apiVersion, successor, moves);
  const apiVersion = apiVersionOf(successor);
  try {
    conversion(object.fields, draft);
  } catch (error) {
    if (!(error instanceof NotAMapping)) throw error;
    draft.needs.push(error.message);
  }
  Object.assign(object.fields, { apiVersion, kind: object.kind });
  if (draft.needs.length > 0) return draft;
  for (const problem of problemsOf({ ...object, apiVersion })) {
    if (!problem.unknownKey) {
      draft.needs.push(`in ${apiVersion}, ${describeProblem(problem)}`);
    } else if (problem.key in problem.place.fields) {
      remove(problem.place.fields, problem.key);
      draft.notes.push(`dropped what the old server ignored and a strict one rejects: ${describeProblem(problem)}`);
    }
  }
  return draft;
}

/** An autoscaler finds what it scales through the version that it names. */
function retarget({ kind, fields }: ManifestObject, target: Release): string | undefined {
  const reference = kind === 'HorizontalPodAutoscaler' ? fieldsAt(fields, 'spec', 'scaleTargetRef') : undefined;
  const api = removedApi(textAt(reference, 'apiVersion') ?? '', textAt(reference, 'kind') ?? '', target);
  const successor = api && successorIn(api, target);
  if (!reference || !successor) return undefined;
  reference.apiVersion = apiVersionOf(successor);
  return `scaleTargetRef from ${apiVersionOf(api)} to ${apiVersionOf(successor)}`;
}

export function removedApi(apiVersion: string, kind: string, target: Release): CatalogApi | undefined {
  const api = findKind(apiVersion, kind);
  return api?.removed !== undefined && api.removed <= target ? api : undefined;
}

function successorIn(api: CatalogApi, target: Release): Successor | undefined {
  return api.successors.find((successor) => isServedIn(successor, target));
}

function noSuccessor({ kind }: CatalogApi, target: Release): string {
  const advice =
    kind === 'PodSecurityPolicy'
      ? 'enforce it with Pod Security Admission labels on namespaces, or with a policy engine, then delete it'
      : 'delete it, or replace it with another kind';
  return `${formatRelease(target)} serves no ${kind}: ${advice}`;
}
