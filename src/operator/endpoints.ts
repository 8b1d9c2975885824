import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { Registry } from 'prom-client';
import { InputError, messageOf } from '../errors.js';

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** Serves `/metrics`, `/healthz` and `/readyz`. Neither probe fails with the API server, as a restart would not help. */
export async function serveEndpoints(
  { host, port }: Address,
  registry: Registry,
  isReady: () => boolean,
): Promise<Server> {
  async function answer(path: string): Promise<{ status: number; body: string; type?: string }> {
    if (path === '/metrics') return { status: 200, body: await registry.metrics(), type: registry.contentType };
    if (path === '/healthz' || (path === '/readyz' && isReady())) return { status: 200, body: 'ok\n' };
    if (path === '/readyz') return { status: 503, body: 'the policies and the APIs have not been listed yet\n' };
    return { status: 404, body: 'not found\n' };
  }

  const server = createServer((request, response) => {
    answer(request.url?.split('?')[0] ?? '').then(
      ({ status, body, type = 'text/plain' }) => response.writeHead(status, { 'content-type': type }).end(body),
      (error: unknown) => response.writeHead(500).end(messageOf(error)),
    );
  });
  await once(server.listen(port, host || undefined), 'listening').catch((error: unknown) => {
    throw new InputError(`cannot listen on ${host}:${port}: ${messageOf(error)}`);
  });
  return server;
}
