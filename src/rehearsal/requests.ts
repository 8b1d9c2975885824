import { setTimeout as sleep } from 'node:timers/promises';
import { listPathOf, type ApiId } from '../catalog/api-id.js';
import { InputError, messageOf } from '../errors.js';
import type { ApiRequest } from '../kube/client.js';
import { readText } from '../kube/http.js';
import { METADATA_OF_ONE } from '../kube/list.js';
import { SECOND } from '../text/duration.js';
import type { LocalControlPlane } from './control-plane.js';

/** Enough to keep a server's cores busy. */
const CONCURRENT_REQUESTS = 16;
/** A server that has just started says this until it has loaded a CRD, or the parameters of a policy. */
const WARMING_UP = /not yet synced|not yet ready|failed to find resource referenced by paramKind/;
/** A server looks for the kind of an admission policy's parameters again every 30 seconds. */
export const WARM_UP_TIME = 40 * SECOND;
const ATTEMPTS = 3;

export interface Answer {
  /** The HTTP status, or 0 if the connection failed. */
  readonly code: number;
  readonly text: string;
}

export function pathOf(api: ApiId, namespace: string | undefined, name?: string): string {
  return listPathOf(api, namespace) + (name === undefined ? '' : `/${encodeURIComponent(name)}`);
}

/** Sends a request to the copy, again while the answer says nothing about the object. It throws if the copy is broken. */
export async function ask(plane: LocalControlPlane, request: ApiRequest, warmBy = 0): Promise<Answer> {
  for (let attempt = 1; ; attempt++) {
    const answer = await send(plane, request);
    const isWarmingUp = answer.code >= 400 && Date.now() < warmBy && WARMING_UP.test(answer.text);
    if (!isWarmingUp && isAboutTheObject(answer)) return answer;
    plane.throwIfEnded();
    if (!isWarmingUp && attempt >= ATTEMPTS) {
      // A server that panics on one object drops that connection, and goes on serving.
      const isDown = answer.code === 0 && (await send(plane, { path: '/version' })).code === 0;
      if (isDown) throw new InputError(`the copy does not answer: ${answer.text}`);
      if (/etcdserver:|no space left/.test(answer.text)) {
        throw new InputError(`the copy's etcd cannot store more. Is the disk of ${plane.folder} full?`);
      }
      return answer;
    }
    await sleep(Math.min(200 * attempt, SECOND));
  }
}

export function isAboutTheObject({ code }: Answer): boolean {
  return code !== 0 && code !== 429 && code < 500;
}

async function send({ client }: LocalControlPlane, request: ApiRequest): Promise<Answer> {
  // An answer repeats the whole object unless it is asked for less.
  try {
    const response = await client.open({ accept: METADATA_OF_ONE, ...request });
    return { code: response.statusCode ?? 0, text: await readText(response) };
  } catch (error) {
    return { code: 0, text: messageOf(error) };
  }
}

/** Works through a stream several items at a time, and takes no more from it than that. */
export async function forEachConcurrently<Item>(
  items: AsyncGenerator<Item>,
  work: (item: Item) => Promise<void>,
): Promise<void> {
  // A worker that fails closes the generator, which ends the others.
  const workers = Array.from({ length: CONCURRENT_REQUESTS }, async () => {
    for await (const item of items) await work(item);
  });
  await Promise.allSettled(workers);
  await Promise.all(workers);
}
