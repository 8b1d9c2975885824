import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Registry } from 'prom-client';
import { failWith, messageOf } from '../errors.js';
import { MINUTE, SECOND } from '../text/duration.js';

export interface Address {
  readonly host: string;
  readonly port: number;
}

type Answer = readonly [path: string, { status: number; body: string; type?: string }];

interface Setup extends Address {
  readonly answers: readonly Answer[];
  /** How long a request waits for a fresh answer, before it gets the last one. */
  readonly patience: number;
  /** After this long with no answer, the operator is not busy but stuck. */
  readonly stuckAfter: number;
}

/** Serves `/metrics`, `/healthz` and `/readyz`. Neither probe fails with the API server, as a restart would not help. */
export async function serveEndpoints(
  { host, port }: Address,
  registry: Registry,
  isReady: () => boolean,
  timing = { patience: 3 * SECOND, stuckAfter: 10 * MINUTE },
): Promise<{ address: unknown; close(): Promise<unknown> }> {
  async function answer(path: string): Promise<Answer> {
    try {
      if (path === '/metrics')
        return [path, { status: 200, body: await registry.metrics(), type: registry.contentType }];
      if (path === '/healthz' || isReady()) return [path, { status: 200, body: 'ok\n' }];
      return [path, { status: 503, body: 'the policies and the APIs have not been listed yet\n' }];
    } catch (error) {
      return [path, { status: 500, body: messageOf(error) }];
    }
  }

  const answers = await Promise.all(['/metrics', '/healthz', '/readyz'].map(answer));
  const workerData: Setup = { host, port, answers, ...timing };
  const worker = new Worker(`(${listen.toString()})()`, { eval: true, workerData });
  const [address] = (await once(worker, 'message').catch(failWith(`cannot listen on ${host}:${port}`))) as unknown[];
  worker.on('message', (path: string) => void answer(path).then((fresh) => worker.postMessage(fresh)));
  return { address, close: () => worker.terminate() };
}

/** Runs in a thread of its own, as judging keeps the main one busy. It is sent as text, so it can use no import. */
function listen(): void {
  const threads = process.getBuiltinModule('node:worker_threads');
  const events = process.getBuiltinModule('node:events');
  const { host, port, answers, patience, stuckAfter } = threads.workerData as Setup;
  const latest = new Map(answers);
  const arrivals = new events.EventEmitter().setMaxListeners(0);
  let unansweredSince: number | undefined;
  threads.parentPort?.on('message', ([path, answer]: Answer) => {
    unansweredSince = undefined;
    latest.set(path, answer);
    arrivals.emit(path);
  });
  const server = process.getBuiltinModule('node:http').createServer((request, response) => {
    const path = request.url?.split('?')[0] ?? '';
    if (!latest.has(path)) return void response.writeHead(404).end('not found\n');
    unansweredSince ??= performance.now();
    if (performance.now() - unansweredSince > stuckAfter) return void response.writeHead(503).end('stuck\n');
    threads.parentPort?.postMessage(path);
    void Promise.allSettled([events.once(arrivals, path, { signal: AbortSignal.timeout(patience) })]).then(() => {
      const { status = 500, body, type = 'text/plain' } = latest.get(path) ?? {};
      response.writeHead(status, { 'content-type': type }).end(body);
    });
  });
  server.listen(port, host || undefined, () => threads.parentPort?.postMessage(server.address()));
}
