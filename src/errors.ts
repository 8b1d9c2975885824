import type * as z from 'zod';

/** A fault in what the user gave us or pointed us at. Its message is shown as one line, with no stack trace. */
export class InputError extends Error {}

export function messageOf(error: unknown): string {
  // A connection tried over both IPv4 and IPv6 fails with an AggregateError that has no message of its own.
  if (error instanceof AggregateError && error.message === '') return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** For `.catch`: throws an InputError that says what was being done, and why it failed. */
export function failWith(lead: string, describe = messageOf): (error: unknown) => never {
  return (error) => {
    throw new InputError(`${lead}: ${describe(error)}`);
  };
}

/** Validates outside data. The error names the subject and the field, but never quotes the value. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown, subject: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, 3)
    .map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message));
  throw new InputError(`${subject}: ${problems.join('; ')}`);
}
