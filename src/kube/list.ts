import * as z from 'zod';
import { hasStatus } from './api-error.js';
import { parseAnswer, type ApiRequest, type KubeClient } from './client.js';
import { TooLargeError } from './http.js';
import { PROTOBUF, PROTOBUF_OR_JSON } from './protobuf/envelope.js';
import { PROTOBUF_KINDS } from './protobuf/kinds.js';

const AS_METADATA = 'as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';

export const METADATA_OF_ONE = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';
export const METADATA_ONLY = `application/json;${AS_METADATA},application/json`;

// Protobuf spares the API server a third of its work, and lets us pass over every field that no rule reads.
export const METADATA_FOR_RULES = `${PROTOBUF};${AS_METADATA},${METADATA_ONLY}`;

/** What to accept when listing whole objects for rules. */
export function objectsForRules(apiVersion: string, kind: string): string {
  return PROTOBUF_KINDS.has(`${apiVersion} ${kind}`) ? PROTOBUF_OR_JSON : 'application/json';
}

// A parsed page this small is dropped before V8 moves it to the old heap, which makes collecting it cheap.
const PAGE_SIZE = 250;
// The server pages by count alone, and even metadata can be large: last-applied holds a copy of the whole object.
const PAGE_BYTES = 2 * 2 ** 20;
const MAX_PAGE_BYTES = 3 * PAGE_BYTES;

const pageSchema = z.object({
  metadata: z.object({ continue: z.string().optional(), resourceVersion: z.string().optional() }),
  // For some kinds, Kubernetes 1.30 leaves `items` out of an empty list.
  items: z.custom<unknown[]>(Array.isArray, 'is not a list').nullish(),
});

export interface Page {
  readonly items: readonly unknown[];
  readonly resourceVersion?: string;
}

/** Lists a collection page by page. A page is emptied when the next is asked for. */
export async function* listPages(client: KubeClient, request: ApiRequest, pageSize = PAGE_SIZE): AsyncGenerator<Page> {
  let token: string | undefined;
  let renewed = false;
  let limit = pageSize;
  for (;;) {
    try {
      const { items, metadata, bytes } = await getPage(client, request, limit, token);
      token = metadata.continue;
      renewed = false;
      limit = Math.min(pageSize, 2 * limit, Math.ceil((limit * PAGE_BYTES) / bytes));
      yield { items: items ?? [], resourceVersion: metadata.resourceVersion };
      // The waiting loops still refer to this array. Copying it in each garbage collection costs a fifth more CPU.
      items?.splice(0);
      if (!token) return;
    } catch (error) {
      if (error instanceof TooLargeError && limit > 1) {
        limit = Math.ceil(limit / 16);
        continue;
      }
      // Going on from a newer snapshot misses no object that exists throughout, and repeats none.
      if (renewed || !hasStatus(error, 410) || !error.continueToken) throw error;
      token = error.continueToken;
      renewed = true;
    }
  }
}

/** The same, an item at a time. */
export async function* listItems(client: KubeClient, request: ApiRequest, pageSize?: number): AsyncGenerator {
  for await (const { items } of listPages(client, request, pageSize)) yield* items;
}

async function getPage(
  client: KubeClient,
  request: ApiRequest,
  limit: number,
  token: string | undefined,
): Promise<z.infer<typeof pageSchema> & { bytes: number }> {
  const query = { ...request.query, limit: String(limit), continue: token };
  // Some aggregated servers ignore the limit, so the smallest page has to be taken as it comes.
  const body = await client.body({ ...request, query, maxBytes: limit > 1 ? MAX_PAGE_BYTES : undefined });
  return { ...parseAnswer(pageSchema, body, request), bytes: body.length };
}
