import { z } from 'zod';

// The API server reads null as unset, and so do we: files are full of `labels:` with nothing under it.

export function optional<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item> | undefined> {
  return item.nullish().transform((value) => value ?? undefined);
}

export function arrayOf<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

export const text = optional(z.string());
export const texts = arrayOf(z.string());
export const flag = optional(z.boolean());
export const textMap = z
  .record(z.string(), z.coerce.string())
  .nullish()
  .transform((map) => map ?? {});

/** An object whose keys matter and whose values are not looked into. */
export const opaque = z.custom<object>((value) => typeof value === 'object' && value !== null, 'expected an object');

export const conditions = arrayOf(z.object({ type: z.string(), status: z.string(), reason: text, message: text }));

export const metadataSchema = z.object({
  name: optional(z.coerce.string()),
  generateName: text,
  namespace: optional(z.coerce.string()),
  creationTimestamp: optional(z.coerce.string()),
  labels: textMap,
  annotations: textMap,
  ownerReferences: arrayOf(z.object({ apiVersion: z.string(), kind: z.string(), name: z.string(), controller: flag })),
  managedFields: arrayOf(
    z.object({
      manager: text,
      operation: text,
      apiVersion: text,
      subresource: text,
      time: optional(z.coerce.string()),
      fieldsV1: optional(opaque),
    }),
  ),
});

export type Metadata = z.output<typeof metadataSchema>;
