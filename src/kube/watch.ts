import { createInterface } from 'node:readline';
import * as z from 'zod';
import { InputError, validate } from '../errors.js';
import { SECOND } from '../text/duration.js';
import { parseJson } from '../text/json.js';
import { ApiError, hasStatus } from './api-error.js';
import { backoff } from './backoff.js';
import type { ApiRequest, KubeClient } from './client.js';
import { readText } from './http.js';
import { listPages } from './list.js';
import { pause } from './waiting.js';

/** How long after its end a watch may stay open before its connection counts as dead. */
const GRACE = 10 * SECOND;
/** Under the minute after which many load balancers drop a quiet connection. */
const PERIOD = 50 * SECOND;

const eventSchema = z.compile(
  z.object({
    type: z.enum(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK', 'ERROR']),
    object: z.looseObject({ metadata: z.looseObject({ resourceVersion: z.string().optional() }) }),
  }),
);

export interface Watcher {
  /** Where the next watch starts. Each event moves it on. */
  resourceVersion?: string;
  update(object: unknown): void;
  remove(object: unknown): void;
}

/**
 * Passes on a collection's events for one period, and resolves only if the server closes the watch on time. Silence
 * proves nothing, as a quiet watch and a dead connection look the same until then. Periods vary, so that the watches
 * of many collections are not renewed at once.
 */
export async function watchOnce(
  client: KubeClient,
  request: ApiRequest,
  watcher: Watcher,
  period = PERIOD * (0.8 + Math.random() / 5),
): Promise<void> {
  const seconds = Math.ceil(period / SECOND);
  const { resourceVersion } = watcher;
  const query = { watch: 'true', allowWatchBookmarks: 'true', resourceVersion, timeoutSeconds: String(seconds) };
  const endsAt = performance.now() + seconds * SECOND;
  const response = await client.open({ ...request, query: { ...request.query, ...query }, timeout: period + GRACE });
  const overdue = (): void => void response.destroy(new InputError('the watch was not closed at its deadline'));
  const deadline = setTimeout(overdue, endsAt + GRACE - performance.now());
  try {
    if (response.statusCode !== 200) throw new ApiError(response.statusCode ?? 0, parseJson(await readText(response)));
    for await (const line of createInterface({ input: response, crlfDelay: Infinity })) {
      const { type, object } = validate(eventSchema, parseJson(line), `a watch event of ${request.path}`);
      if (type === 'ERROR') throw new ApiError(Number(object.code ?? 500), object);
      if (type === 'DELETED') watcher.remove(object);
      else if (type !== 'BOOKMARK') watcher.update(object);
      watcher.resourceVersion = object.metadata.resourceVersion;
    }
    if (!response.complete || performance.now() < endsAt - SECOND / 4) throw new InputError('the watch ended early');
  } finally {
    clearTimeout(deadline);
    response.destroy();
  }
}

export interface Follower extends Watcher {
  /** The whole collection, at the start and whenever events may have been missed. */
  replace(objects: readonly unknown[]): void;
  failed(error: unknown): void;
}

/** Follows a small collection until the signal fires, and lists it again after any failure. */
export async function follow(client: KubeClient, path: string, follower: Follower, signal: AbortSignal): Promise<void> {
  for (let failures = 0; !signal.aborted;) {
    try {
      if (follower.resourceVersion === undefined) {
        const objects: unknown[] = [];
        for await (const page of listPages(client, { path, signal }, 50)) {
          objects.push(...page.items);
          follower.resourceVersion ??= page.resourceVersion;
        }
        follower.replace(objects);
      }
      await watchOnce(client, { path, signal }, follower, 30 * SECOND);
      failures = 0;
    } catch (error) {
      // 410 only says that our resource version is too old.
      if (!hasStatus(error, 410) && signal.reason === undefined) follower.failed(error);
      follower.resourceVersion = undefined;
      await pause(backoff(++failures, 10 * SECOND), signal);
    }
  }
}
