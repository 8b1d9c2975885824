import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { Agent, type RequestOptions } from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../errors.js';
import { KubeClient } from '../kube/client.js';
import { readText } from '../kube/http.js';
import { formatDuration, MINUTE } from '../text/duration.js';
import { truncate } from '../text/prose.js';
import { loopbackCertificate } from './certificate.js';
import { freePort, type Daemon } from '../processes/daemon.js';
import { Workspace } from '../processes/workspace.js';

const START_TIMEOUT = 3 * MINUTE;
const ETCD_QUOTA = 8 * 2 ** 30;

/** kube-apiserver exited instead of serving. */
export class StartError extends InputError {
  constructor(
    program: string,
    readonly lastWords: string,
  ) {
    super(`${program} did not start: ${lastWords}`);
  }
}

/** A real etcd and kube-apiserver on loopback, which no other user of the machine can read. */
export class LocalControlPlane {
  readonly workspace = new Workspace();
  readonly folder = this.workspace.folder;
  /** The API server writes its own certificate here, just before it listens. */
  readonly caFile = join(this.folder, 'apiserver.crt');
  readonly adminToken: string;
  readonly tokenFile: string;
  readonly serviceAccountKey: string;
  readonly url: string;
  readonly client: KubeClient;
  etcd?: Daemon;
  #apiServer?: Daemon;
  #agent?: Agent;
  readonly #etcdAccess: { readonly url: string; readonly certificate: string; readonly key: string };

  private constructor(port: number, etcdPort: number, first?: LocalControlPlane) {
    this.url = `https://127.0.0.1:${port}`;
    this.adminToken = first?.adminToken ?? randomUUID();
    this.tokenFile = first?.tokenFile ?? join(this.folder, 'tokens.csv');
    this.serviceAccountKey = first?.serviceAccountKey ?? join(this.folder, 'sa.key');
    const [certificate, key] = [join(this.folder, 'etcd.crt'), join(this.folder, 'etcd.key')];
    this.#etcdAccess = first ? first.#etcdAccess : { url: `https://127.0.0.1:${etcdPort}`, certificate, key };
    this.client = new KubeClient(this.url, { options: () => this.#requestOptions(), forget: () => undefined }, false);
  }

  /** Starts etcd. There is no API server until `serve`. */
  static async start(etcd: string): Promise<LocalControlPlane> {
    const [port, etcdPort, peerPort] = await Promise.all([freePort(), freePort(), freePort()]);
    const plane = new LocalControlPlane(port, etcdPort);
    try {
      plane.#writeSecrets();
      plane.etcd = plane.workspace.start(etcd, plane.#etcdFlags(peerPort));
      return plane;
    } catch (error) {
      await plane.stop();
      throw error;
    }
  }

  /** For a second API server on this etcd, with the same users. */
  async sibling(): Promise<LocalControlPlane> {
    return new LocalControlPlane(await freePort(), 0, this);
  }

  /** Replaces the API server, on the same etcd and port. With the binary of another release, this is an upgrade. */
  async serve(apiServer: string, flags: readonly string[], env?: NodeJS.ProcessEnv): Promise<void> {
    await this.stopApiServer();
    const server = this.workspace.start(apiServer, [...this.#apiServerFlags(), ...flags], env);
    this.#apiServer = server;
    const deadline = Date.now() + START_TIMEOUT;
    while (!(await this.#answers('/readyz')) || !(await this.#answers('/api/v1/namespaces/default'))) {
      this.#throwIfEtcdEnded();
      if (server.hasEnded()) throw new StartError(apiServer, lastWordsOf(server));
      if (Date.now() > deadline) {
        throw new InputError(
          `${apiServer} is not ready after ${formatDuration(START_TIMEOUT)}: ${lastWordsOf(server)}`,
        );
      }
      await sleep(100);
    }
  }

  /** Explains a request that failed because a server is gone. */
  throwIfEnded(): void {
    this.#throwIfEtcdEnded();
    if (this.#apiServer?.hasEnded())
      throw new InputError(`the copy's API server ended: ${lastWordsOf(this.#apiServer)}`);
  }

  async stopApiServer(): Promise<void> {
    await this.#apiServer?.stop();
    this.#agent?.destroy();
    this.#agent = undefined;
  }

  async stop(): Promise<void> {
    await this.stopApiServer();
    await this.workspace.close();
  }

  /** Writes a kubeconfig, by default the administrator's, and returns its path. */
  kubeconfigFor(
    context: string,
    token = this.adminToken,
    cluster: object = { server: this.url, 'certificate-authority': this.caFile },
  ): string {
    const file = join(this.folder, `kubeconfig-${randomUUID().slice(0, 8)}`);
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': context,
      contexts: [{ name: context, context: { cluster: context, user: context } }],
      clusters: [{ name: context, cluster }],
      users: [{ name: context, user: { token } }],
    };
    writeFileSync(file, JSON.stringify(config), { mode: 0o600 });
    return file;
  }

  async #requestOptions(): Promise<RequestOptions> {
    if (!this.#agent) {
      const ca = await readFile(this.caFile, 'utf8');
      if (ca === '') throw new Error('the certificate is not written yet');
      this.#agent = new Agent({ keepAlive: true, ca });
    }
    return { agent: this.#agent, headers: { authorization: `Bearer ${this.adminToken}` } };
  }

  async #answers(path: string): Promise<boolean> {
    try {
      const response = await this.client.open({ path });
      await readText(response);
      return response.statusCode === 200;
    } catch {
      return false;
    }
  }

  #throwIfEtcdEnded(): void {
    if (this.etcd?.hasEnded()) throw new InputError(`etcd ended, in ${this.folder}: ${lastWordsOf(this.etcd)}`);
  }

  #writeSecrets(): void {
    const { certificate, key } = loopbackCertificate();
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const write = (file: string, text: string | Buffer): void => writeFileSync(file, text, { mode: 0o600 });
    write(this.#etcdAccess.certificate, certificate);
    write(this.#etcdAccess.key, key);
    write(this.serviceAccountKey, privateKey.export({ type: 'sec1', format: 'pem' }));
    write(this.tokenFile, `${this.adminToken},admin,admin,system:masters\n`);
  }

  #etcdFlags(peerPort: number): string[] {
    const { url, certificate, key } = this.#etcdAccess;
    const peer = `https://127.0.0.1:${peerPort}`;
    const tls = [`cert-file=${certificate}`, `key-file=${key}`, `trusted-ca-file=${certificate}`, 'client-cert-auth'];
    return [
      `--data-dir=${join(this.folder, 'etcd')}`,
      '--unsafe-no-fsync',
      `--quota-backend-bytes=${ETCD_QUOTA}`,
      `--listen-client-urls=${url}`,
      `--advertise-client-urls=${url}`,
      `--listen-peer-urls=${peer}`,
      `--initial-advertise-peer-urls=${peer}`,
      `--initial-cluster=default=${peer}`,
      ...tls.flatMap((flag) => [`--${flag}`, `--peer-${flag}`]),
    ];
  }

  // The service range is on loopback too, so that no Service can make the server dial out.
  #apiServerFlags(): string[] {
    const { url, certificate, key } = this.#etcdAccess;
    return [
      `--etcd-servers=${url}`,
      `--etcd-cafile=${certificate}`,
      `--etcd-certfile=${certificate}`,
      `--etcd-keyfile=${key}`,
      `--cert-dir=${this.folder}`,
      `--secure-port=${new URL(this.url).port}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      '--service-cluster-ip-range=127.96.0.0/16',
      '--authorization-mode=RBAC',
      `--token-auth-file=${this.tokenFile}`,
      `--service-account-key-file=${this.serviceAccountKey}`,
      `--service-account-signing-key-file=${this.serviceAccountKey}`,
      '--service-account-issuer=https://127.0.0.1',
      '--allow-privileged=true',
    ];
  }
}

/** Why a server exited. Old releases print their whole usage after the error. */
function lastWordsOf(daemon: Daemon): string {
  const lines = daemon.output().trim().split('\n');
  const complaint = lines.filter((line) => /^(Error|panic):|"command failed"|no space left/.test(line)).at(-1);
  const words = (complaint ?? lines.at(-1) ?? '').replace(/^Error: |^.*"command failed" err="(.*)"$/, '$1');
  return truncate(words.replaceAll('\\"', '"'), 1000) || `it got ${daemon.child.signalCode ?? 'no signal'}`;
}
