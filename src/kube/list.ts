import { z } from 'zod';
import { hasStatus } from './api-error.js';
import type { ApiRequest, KubeClient } from './client.js';

export const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

// Small enough for a parsed page to die young, which costs the garbage collector nothing.
const PAGE_SIZE = 250;

const pageSchema = z.object({
  metadata: z.object({ continue: z.string().optional(), resourceVersion: z.string().optional() }),
  items: z.custom<unknown[] | null>((items) => items === null || Array.isArray(items), 'is not a list'),
});

export interface Page {
  readonly items: readonly unknown[];
  readonly resourceVersion?: string;
}

/** Lists a collection page by page, so that no more than one page is held at a time. */
export async function* listPages(client: KubeClient, request: ApiRequest, pageSize = PAGE_SIZE): AsyncGenerator<Page> {
  let token: string | undefined;
  let renewed = false;
  for (;;) {
    try {
      const query = { ...request.query, limit: String(pageSize), continue: token };
      const { items, metadata } = await client.json(pageSchema, { ...request, query });
      token = metadata.continue;
      renewed = false;
      yield { items: items ?? [], resourceVersion: metadata.resourceVersion };
      if (!token) return;
    } catch (error) {
      // Going on from a newer snapshot misses no object that exists throughout, and repeats none.
      if (renewed || !hasStatus(error, 410) || !error.continueToken) throw error;
      token = error.continueToken;
      renewed = true;
    }
  }
}
