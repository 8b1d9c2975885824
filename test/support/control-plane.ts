import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readText, send } from '../../src/kube/http.js';
import { serverPath, toolPath, type ServerRelease } from './binaries.js';
import { eventually, freePort, output, startDaemon, type Daemon } from './processes.js';

export interface ControlPlaneOptions {
  readonly release: ServerRelease;
  readonly controllerManager?: boolean;
  /** Writes a Metadata-level log of every request to `auditLog`. On by default. */
  readonly auditLog?: boolean;
  readonly flags?: readonly string[];
  /** Starts a second API server on that control plane's etcd, with the same users. */
  readonly joining?: ControlPlane;
}

export interface RequestOptions {
  readonly body?: unknown;
  readonly token?: string;
  readonly headers?: Record<string, string>;
}

/** A real etcd and kube-apiserver, and optionally kube-controller-manager, all on loopback. */
export class ControlPlane {
  readonly folder = mkdtempSync(join(tmpdir(), 'apiaudit-'));
  readonly auditLog = join(this.folder, 'audit.log');
  readonly caFile = join(this.folder, 'apiserver.crt');
  readonly adminToken: string;
  kubeconfig = '';
  url = '';
  release: ServerRelease;
  readonly #options: ControlPlaneOptions;
  readonly #secrets: string;
  readonly #controllerToken = randomUUID();
  #etcdPorts: number[] = [];
  #agent?: Agent;
  #daemons: { etcd?: Daemon; apiServer?: Daemon; controllerManager?: Daemon } = {};

  private constructor(options: ControlPlaneOptions) {
    this.#options = options;
    this.release = options.release;
    this.adminToken = options.joining?.adminToken ?? randomUUID();
    this.#secrets = options.joining?.folder ?? this.folder;
  }

  static async start(options: ControlPlaneOptions): Promise<ControlPlane> {
    const plane = new ControlPlane(options);
    try {
      plane.url = `https://127.0.0.1:${await freePort()}`;
      plane.kubeconfig = plane.kubeconfigFor(plane.adminToken);
      plane.#etcdPorts = options.joining ? options.joining.#etcdPorts : [await freePort(), await freePort()];
      if (!options.joining) {
        plane.#writeSecrets();
        plane.startEtcd();
      }
      await plane.restart();
      return plane;
    } catch (error) {
      await plane.stop();
      throw error;
    }
  }

  /** Kills the API server and starts it again on the same etcd and port. With another release, this is an upgrade. */
  async restart(release = this.release): Promise<void> {
    await this.stopApiServer();
    this.release = release;
    const server = startDaemon(serverPath('kube-apiserver', release), this.#apiServerFlags());
    this.#daemons.apiServer = server;
    await eventually(async () => {
      for (const path of ['/readyz', '/api/v1/namespaces/default']) {
        if (server.child.exitCode === null) await this.json('GET', path);
      }
    }, 90_000);
    if (server.child.exitCode !== null) throw new Error(`kube-apiserver ended: ${server.output().slice(-2000)}`);
    if (this.#options.controllerManager) await this.#startControllerManager();
  }

  async stopApiServer(): Promise<void> {
    await this.#daemons.controllerManager?.stop();
    await this.#daemons.apiServer?.stop();
  }

  startEtcd(): void {
    const [client, peer] = this.#etcdPorts.map((port) => `http://127.0.0.1:${port}`);
    this.#daemons.etcd = startDaemon(toolPath('etcd'), [
      `--data-dir=${join(this.folder, 'etcd')}`,
      '--unsafe-no-fsync',
      `--listen-client-urls=${client}`,
      `--advertise-client-urls=${client}`,
      `--listen-peer-urls=${peer}`,
      `--initial-advertise-peer-urls=${peer}`,
      `--initial-cluster=default=${peer}`,
    ]);
  }

  /** Freezes etcd, as a lost quorum would, until the returned function is called. */
  pauseEtcd(): () => void {
    this.#daemons.etcd?.child.kill('SIGSTOP');
    return () => this.#daemons.etcd?.child.kill('SIGCONT');
  }

  async stop(): Promise<void> {
    await this.stopApiServer();
    await this.#daemons.etcd?.stop();
    this.#agent?.destroy();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Sends a request, as the administrator unless given a token, and leaves the response unread. */
  open(method: string, path: string, { body, token = this.adminToken, headers }: RequestOptions = {}) {
    // The server writes its certificate just before it listens.
    const agent = this.#agent ?? new Agent({ keepAlive: true, ca: readFileSync(this.caFile) });
    const contentType = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const all = { authorization: `Bearer ${token}`, 'content-type': contentType, 'user-agent': 'harness', ...headers };
    const text = body === undefined ? undefined : JSON.stringify(body);
    return send(new URL(this.url + path), { method, agent, headers: all, timeout: 120_000 }, text).then((response) => {
      this.#agent ??= agent;
      return response;
    });
  }

  async request(method: string, path: string, options?: RequestOptions): Promise<{ code: number; text: string }> {
    const response = await this.open(method, path, options);
    return { code: response.statusCode ?? 0, text: await readText(response) };
  }

  /** A request that has to succeed. */
  async json(method: string, path: string, options?: RequestOptions) {
    const { code, text } = await this.request(method, path, options);
    if (code >= 300) throw new Error(`${method} ${path}: ${code} ${text}`);
    return JSON.parse(text.startsWith('{') ? text : '{}');
  }

  kubectl(args: string[], input?: string): Promise<string> {
    const cache = `--cache-dir=${join(this.folder, `kubectl-${this.release}`)}`;
    return output(toolPath('kubectl'), [`--kubeconfig=${this.kubeconfig}`, cache, ...args], { input });
  }

  /** `kubectl apply` of objects. */
  apply(...objects: object[]): Promise<string> {
    const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects });
    return this.kubectl(['apply', '--validate=false', '-f', '-'], list);
  }

  /** A token for a service account, which is created if need be, with its namespace. It has no permissions yet. */
  async serviceAccountToken(namespace: string, name: string, boundObjectRef?: object): Promise<string> {
    const accounts = `/api/v1/namespaces/${namespace}/serviceaccounts`;
    await this.request('POST', '/api/v1/namespaces', { body: { metadata: { name: namespace } } });
    await this.request('POST', accounts, { body: { metadata: { name } } });
    const body = { spec: { expirationSeconds: 7200, boundObjectRef } };
    return (await this.json('POST', `${accounts}/${name}/token`, { body })).status.token;
  }

  /** Binds a service account to a ClusterRole: one that exists, by name, or a new one with these rules. */
  async grant(namespace: string, name: string, role: string | object[]): Promise<void> {
    const rbac = '/apis/rbac.authorization.k8s.io/v1';
    const metadata = { name: `${name}-${randomUUID()}` };
    if (typeof role !== 'string') await this.json('POST', `${rbac}/clusterroles`, { body: { metadata, rules: role } });
    const roleRef = { kind: 'ClusterRole', name: typeof role === 'string' ? role : metadata.name };
    const subjects = [{ kind: 'ServiceAccount', namespace, name }];
    await this.json('POST', `${rbac}/clusterrolebindings`, { body: { metadata, roleRef, subjects } });
  }

  /** Writes a kubeconfig for a token, to this server or to a proxy before it. */
  kubeconfigFor(token: string, cluster: object = { server: this.url, 'certificate-authority': this.caFile }): string {
    const file = join(this.folder, `kubeconfig-${randomUUID().slice(0, 8)}`);
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'local',
      contexts: [{ name: 'local', context: { cluster: 'local', user: 'local' } }],
      clusters: [{ name: 'local', cluster }],
      users: [{ name: 'local', user: { token } }],
    };
    writeFileSync(file, JSON.stringify(config), { mode: 0o600 });
    return file;
  }

  #writeSecrets(): void {
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    writeFileSync(join(this.folder, 'sa.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
    const users = [
      `${this.adminToken},admin,admin,system:masters`,
      `${this.#controllerToken},system:kube-controller-manager,controller-manager`,
    ];
    writeFileSync(join(this.folder, 'tokens.csv'), users.join('\n'));
    const policy = { apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules: [{ level: 'Metadata' }] };
    writeFileSync(join(this.folder, 'audit-policy.json'), JSON.stringify(policy));
  }

  // The service range is on loopback too, so that no fixture can make the server dial out.
  #apiServerFlags(): string[] {
    const key = join(this.#secrets, 'sa.key');
    return [
      `--etcd-servers=http://127.0.0.1:${this.#etcdPorts[0]}`,
      `--cert-dir=${this.folder}`,
      `--secure-port=${new URL(this.url).port}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      '--service-cluster-ip-range=127.96.0.0/16',
      '--authorization-mode=RBAC',
      `--token-auth-file=${join(this.#secrets, 'tokens.csv')}`,
      `--service-account-key-file=${key}`,
      `--service-account-signing-key-file=${key}`,
      '--service-account-issuer=https://127.0.0.1',
      '--disable-admission-plugins=ServiceAccount',
      '--allow-privileged=true',
      `--audit-policy-file=${join(this.#secrets, 'audit-policy.json')}`,
      ...(this.#options.auditLog === false ? [] : [`--audit-log-path=${this.auditLog}`]),
      ...(this.#options.flags ?? []),
    ];
  }

  async #startControllerManager(): Promise<void> {
    this.#daemons.controllerManager = startDaemon(serverPath('kube-controller-manager', this.release), [
      `--kubeconfig=${this.kubeconfigFor(this.#controllerToken)}`,
      '--leader-elect=false',
      '--secure-port=0',
      ...(this.release < '1.24' ? ['--port=0'] : []),
      '--bind-address=127.0.0.1',
      '--use-service-account-credentials',
      `--service-account-private-key-file=${join(this.#secrets, 'sa.key')}`,
      '--kube-api-qps=200',
      '--kube-api-burst=400',
    ]);
    // The garbage collector is among the last to start, as it first watches every resource.
    await eventually(() => {
      if (
        !/all resource monitors have synced|synced garbage collector|Caches are synced.*garbage collector/i.test(
          this.#daemons.controllerManager?.output() ?? '',
        )
      ) {
        throw new Error(
          `kube-controller-manager has not started: ${this.#daemons.controllerManager?.output().slice(-1000)}`,
        );
      }
    });
  }
}
