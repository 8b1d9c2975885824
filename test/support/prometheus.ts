import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { toolPath } from './binaries.js';
import type { ControlPlane } from './control-plane.js';
import { eventually, freePort, startDaemon } from './processes.js';

export interface Prometheus {
  readonly url: string;
  /** The result of an instant query. */
  query(expression: string): Promise<{ metric: Record<string, string>; value: [number, string] }[]>;
  stop(): Promise<void>;
}

/** A scrape job for API servers that share an etcd. */
export function apiServerJob(...planes: ControlPlane[]): object {
  return {
    job_name: 'apiserver',
    scheme: 'https',
    bearer_token: planes[0].adminToken,
    // Each server signs its own certificate.
    tls_config: { insecure_skip_verify: true },
    static_configs: [{ targets: planes.map(({ url }) => new URL(url).host) }],
  };
}

/** Starts a real Prometheus on loopback that scrapes and evaluates every second. `config` is that of its file. */
export async function startPrometheus(config: object): Promise<Prometheus> {
  const program = toolPath('prometheus');
  const folder = mkdtempSync(join(tmpdir(), 'apiaudit-prometheus-'));
  const global = { scrape_interval: '1s', evaluation_interval: '1s' };
  writeFileSync(join(folder, 'prometheus.yml'), JSON.stringify({ global, ...config }));
  const address = `127.0.0.1:${await freePort()}`;
  const daemon = startDaemon(program, [
    `--config.file=${join(folder, 'prometheus.yml')}`,
    `--storage.tsdb.path=${join(folder, 'data')}`,
    `--web.listen-address=${address}`,
  ]);
  const url = `http://${address}`;
  await eventually(async () => {
    const ready = daemon.child.exitCode !== null || (await fetch(`${url}/-/ready`)).ok;
    if (!ready) throw new Error(`Prometheus is not ready: ${daemon.output()}`);
  });
  if (daemon.child.exitCode !== null) throw new Error(`Prometheus ended: ${daemon.output()}`);
  return {
    url,
    async query(expression) {
      const answer = await (await fetch(`${url}/api/v1/query?query=${encodeURIComponent(expression)}`)).json();
      if (answer.status !== 'success') throw new Error(`${expression}: ${answer.error}`);
      return answer.data.result;
    },
    async stop() {
      await daemon.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
