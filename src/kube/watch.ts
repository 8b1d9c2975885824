import { createInterface } from 'node:readline';
import * as z from 'zod';
import { validate } from '../errors.js';
import { SECOND } from '../text/duration.js';
import { parseJson } from '../text/json.js';
import { ApiError, hasStatus } from './api-error.js';
import { backoff } from './backoff.js';
import type { KubeClient } from './client.js';
import { readText } from './http.js';
import { listPages } from './list.js';
import { pause } from './waiting.js';

const eventSchema = z.object({
  type: z.enum(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK', 'ERROR']),
  object: z.looseObject({
    code: z.number().optional(),
    metadata: z.looseObject({ resourceVersion: z.string().optional() }),
  }),
});

export interface Watcher {
  /** The whole collection, at the start and whenever events may have been missed. */
  replace(objects: readonly unknown[]): void;
  update(object: unknown): void;
  remove(object: unknown): void;
  failed(error: unknown): void;
}

/**
 * Follows a collection until the signal fires. The server is asked to end each watch after `period`, so a connection
 * that stays silent for half as long again is known to be dead, though nothing has closed it.
 */
export async function watch(
  client: KubeClient,
  path: string,
  watcher: Watcher,
  signal: AbortSignal,
  period = 30 * SECOND,
): Promise<void> {
  let resourceVersion: string | undefined;
  let failures = 0;

  async function list(): Promise<void> {
    const objects: unknown[] = [];
    for await (const page of listPages(client, { path, signal }, 50)) {
      objects.push(...page.items);
      resourceVersion ??= page.resourceVersion;
    }
    watcher.replace(objects);
  }

  async function follow(): Promise<void> {
    const timeoutSeconds = String(Math.ceil(period / SECOND));
    const query = { watch: 'true', allowWatchBookmarks: 'true', resourceVersion, timeoutSeconds };
    const response = await client.open({ path, query, timeout: period * 1.5, signal });
    if (response.statusCode !== 200) throw new ApiError(response.statusCode ?? 0, parseJson(await readText(response)));
    try {
      for await (const line of createInterface({ input: response, crlfDelay: Infinity })) {
        const { type, object } = validate(eventSchema, parseJson(line), `a watch event of ${path}`);
        if (type === 'ERROR') throw new ApiError(object.code ?? 500, object);
        if (type === 'DELETED') watcher.remove(object);
        else if (type !== 'BOOKMARK') watcher.update(object);
        resourceVersion = object.metadata.resourceVersion;
      }
    } finally {
      response.destroy();
    }
  }

  for (;;) {
    try {
      if (resourceVersion === undefined) await list();
      await follow();
      failures = 0;
    } catch (error) {
      if (signal.aborted) return;
      // 410 only says that our resource version is too old. Whatever the cause, a fresh list misses nothing.
      if (!hasStatus(error, 410)) watcher.failed(error);
      resourceVersion = undefined;
      failures++;
    }
    await pause(backoff(failures, 10 * SECOND), signal);
  }
}
