import * as z from 'zod';
import { InputError } from '../errors.js';
import { truncate } from '../text/prose.js';

const statusSchema = z.object({
  message: z.string().optional(),
  metadata: z.object({ continue: z.string().optional() }).optional(),
});

/** The server answered, with a status other than success. */
export class ApiError extends InputError {
  readonly code: number;
  /** Lets a list go on after its own token has expired. */
  readonly continueToken?: string;

  constructor(code: number, body: unknown) {
    // A balancer or proxy may have answered, in a format of its own.
    const status = statusSchema.safeParse(body).data;
    super(`HTTP ${code}${status?.message ? `: ${truncate(status.message, 400)}` : ''}`);
    this.code = code;
    this.continueToken = status?.metadata?.continue;
  }
}

/** For `.catch`, where an object that does not exist is no failure. */
export function ignoreNotFound(error: unknown): undefined {
  if (!hasStatus(error, 404)) throw error;
}

/** Says what it was that the server refused. Any other error says enough by itself. */
export function explained(lead: string, error: unknown): unknown {
  return error instanceof ApiError ? new InputError(`${lead}: ${error.message}`, { cause: error }) : error;
}

export function hasStatus(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}
