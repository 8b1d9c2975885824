import { createConfiguration } from '@kubernetes/client-node/dist/gen/configuration.js';
import { ResponseContext, SelfDecodingBody, wrapHttpLibrary } from '@kubernetes/client-node/dist/gen/http/http.js';
import type { RequestContext } from '@kubernetes/client-node/dist/gen/http/http.js';
import { ServerConfiguration } from '@kubernetes/client-node/dist/gen/servers.js';
import * as generated from '@kubernetes/client-node/dist/gen/types/ObjectParamAPI.js';
import type { ApiRequest, KubeClient } from './client.js';
import { METADATA_OF_ONE } from './list.js';

// These are slow to load, so code that other commands share with the operator imports this file lazily.

export interface TypedClients {
  readonly core: generated.ObjectCoreV1Api;
  readonly coordination: generated.ObjectCoordinationV1Api;
  readonly custom: generated.ObjectCustomObjectsApi;
}

/** For a server-side apply whose answer is not read. */
export const APPLYING = { accept: METADATA_OF_ONE, contentType: 'application/apply-patch+yaml' };

/** client-node's clients, over our transport: they get its credentials and retries, and throw its `ApiError`. */
export function typedClients(
  client: KubeClient,
  options: Pick<ApiRequest, 'signal' | 'timeout' | 'accept' | 'contentType'> = {},
): TypedClients {
  async function send(request: RequestContext): Promise<ResponseContext> {
    const { pathname: path, searchParams } = new URL(request.getUrl());
    const method = request.getHttpMethod() as ApiRequest['method'];
    const contentType = request.getHeaders()['Content-Type'];
    const query = Object.fromEntries(searchParams);
    const body = await client.body({ path, method, query, contentType, body: request.getBody(), ...options });
    const headers = { 'content-type': 'application/json' };
    return new ResponseContext(200, headers, new SelfDecodingBody(Promise.resolve(body)));
  }

  const configuration = createConfiguration({
    // Only the path and the query of its URLs are used.
    baseServer: new ServerConfiguration('https://kubernetes.invalid', {}),
    httpApi: wrapHttpLibrary({ send }),
  });
  return {
    core: new generated.ObjectCoreV1Api(configuration),
    coordination: new generated.ObjectCoordinationV1Api(configuration),
    custom: new generated.ObjectCustomObjectsApi(configuration),
  };
}
