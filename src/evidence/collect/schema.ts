import * as z from 'zod';
import { textOf } from '../../catalog/validation/field-pattern.js';
import { isObject } from '../../text/json.js';

// The API server reads null as unset, and so do we: files are full of `labels:` with nothing under it.

/**
 * Converts a field that is there. One that is absent stays so, unless it is given a default. `transform` would need no
 * cast, but allocates for every field of every object.
 */
function converted<Given, Value>(schema: z.ZodType<Given>, convert: (given: Given) => Value): z.ZodType<Value> {
  return (schema as z.ZodType).overwrite((given) => convert(given as Given)) as z.ZodType<Value>;
}

export function optional<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item> | undefined> {
  return converted(item.nullish(), (value) => value ?? undefined);
}

/** An object in which a mistake is left to the server, and must not make a file unreadable. */
export function lenient<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.infer<z.ZodObject<Shape>> | undefined> {
  return optional(z.object(shape)).catch(undefined);
}

export function arrayOf<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return converted(z.array(item).nullable(), (items) => items ?? []).default(() => []);
}

export const text = optional(z.string());
/** Text that YAML may have read as a number. Every object has several, and `z.coerce` does not compile. */
export const scalarText = converted(z.unknown().optional(), textOf);
/** In epoch milliseconds. JSON has it as text, and protobuf as a Date. */
export const timestamp = converted(z.unknown().optional(), (time) =>
  time instanceof Date ? time.getTime() : typeof time === 'string' ? Date.parse(time) : undefined,
);
export const texts = arrayOf(z.string());
export const flag = optional(z.boolean());
/** Labels and annotations. Every object has them, so they are checked in place rather than copied. */
export const textMap = converted(
  z.custom<Record<string, unknown> | null>(
    (value) => typeof value === 'object' && !Array.isArray(value),
    'expected a map',
  ),
  (map) => withTextValues(map ?? {}),
).default(() => ({}));

function withTextValues(map: Record<string, unknown>): Record<string, string> {
  if (Object.values(map).every((value) => typeof value === 'string')) return map as Record<string, string>;
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, textOf(value) ?? '']));
}

/** An object whose keys matter and whose values are not looked into. */
export const opaque = z.custom<object>(isObject, 'expected an object');

export const conditions = arrayOf(z.object({ type: z.string(), status: z.string(), reason: text, message: text }));

export const timedConditions = arrayOf(
  z.object({ type: z.string(), status: z.string(), reason: text, message: text, lastTransitionTime: timestamp }),
);

export const labelSelector = optional(
  z.object({
    matchLabels: textMap,
    matchExpressions: arrayOf(z.object({ key: z.string(), operator: z.string(), values: texts })),
  }),
);

const nodeRequirements = arrayOf(z.object({ key: z.string(), operator: text, values: arrayOf(scalarText) }));
export const nodeTerm = z.object({ matchExpressions: nodeRequirements, matchFields: nodeRequirements });
export const nodeSelector = optional(z.object({ nodeSelectorTerms: arrayOf(nodeTerm) }));

export const metadataSchema = z.object({
  name: scalarText,
  generateName: text,
  namespace: scalarText,
  creationTimestamp: timestamp,
  deletionTimestamp: timestamp,
  labels: textMap,
  annotations: textMap,
  ownerReferences: arrayOf(z.object({ apiVersion: z.string(), kind: z.string(), name: z.string(), controller: flag })),
  managedFields: arrayOf(
    z.object({
      manager: text,
      operation: text,
      apiVersion: text,
      subresource: text,
      time: timestamp,
      fieldsV1: optional(opaque),
    }),
  ),
});

export type Metadata = z.output<typeof metadataSchema>;
