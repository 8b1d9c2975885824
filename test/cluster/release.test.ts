import { once } from 'node:events';
import { copyFileSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect } from 'chai';
import { parse } from 'yaml';
import { VERSION } from '../../src/version.js';
import { mayBuildImages, pushBaseImage } from '../support/base-image.js';
import { actionlint, toolPath } from '../support/binaries.js';
import { ROOT } from '../support/cli.js';
import type { ControlPlane } from '../support/control-plane.js';
import { helm } from '../support/helm.js';
import { auditNow, statusOf } from '../support/operator.js';
import { eventually, freePort, output, run, startDaemon, type Daemon } from '../support/processes.js';
import { yamlFile } from '../support/scan.js';
import { beforeOrSkip, withControlPlane } from '../support/suite.js';

const SECRETS = '/api/v1/namespaces/apiaudit/secrets';
const MAX_APP_MB = 15;

describe('the workflows', () => {
  let program: string;
  beforeOrSkip(() => (program = actionlint()));

  it('pass actionlint', async () => {
    const env = { PATH: dirname(program) + delimiter + process.env.PATH };
    expect(await run(program, [], { cwd: ROOT, env })).to.include({ code: 0, stdout: '' });
  });

  it('publish only what has passed CI', () => {
    const { jobs } = parse(readFileSync(`${ROOT}.github/workflows/release.yaml`, 'utf8'));
    expect(jobs.publish.needs).to.include('ci');
    expect(jobs.ci.steps.at(-1)).to.deep.equal({ run: '.ci/run' });
  });

  it('list the libraries that are bundled, and not the tools that test them', async () => {
    const { components } = JSON.parse(await output(process.execPath, ['scripts/sbom.js'], { cwd: ROOT }));
    expect(components.map(({ name }) => name))
      .to.include.members(['@kubernetes/client-node', 'winston'])
      .and.not.include('mocha');
  });
});

describe('a release, published to a registry on loopback @long', function () {
  this.timeout(600_000);
  let plane: ControlPlane;
  let registry: Daemon;
  let env: NodeJS.ProcessEnv;
  let published: Record<string, string>;
  let container: { image: string; args: string[] };
  let root: string;
  let config: { Env: string[]; Entrypoint: string[]; User: string };
  let pod: Daemon;
  const buildah = async (...args: string[]) => (await output('buildah', args, { env })).trim();

  /** The arguments of `unshare` that run the image as a kubelet would. */
  function inImage(...args: string[]): string[] {
    const service = ['KUBERNETES_SERVICE_HOST=127.0.0.1', `KUBERNETES_SERVICE_PORT=${new URL(plane.url).port}`];
    const isolation = ['--pid', '--kill-child', `--mount-proc=${root}/proc`];
    const user = ['chroot', `--userspec=${config.User}`, root];
    return [...isolation, ...user, '/usr/bin/env', '-i', ...config.Env, ...service, ...config.Entrypoint, ...args];
  }

  /** A token that is bound to a Secret stops working when that is deleted, as a Pod's does when it expires. */
  async function projectToken(name: string): Promise<string> {
    const account = join(root, 'var/run/secrets/kubernetes.io/serviceaccount');
    await plane.json('POST', SECRETS, { body: { metadata: { name } } });
    const token = await plane.serviceAccountToken('apiaudit', 'apiaudit', { apiVersion: 'v1', kind: 'Secret', name });
    mkdirSync(account, { recursive: true });
    copyFileSync(plane.caFile, join(account, 'ca.crt'));
    writeFileSync(join(account, 'namespace'), 'apiaudit');
    writeFileSync(join(account, 'next'), token);
    renameSync(join(account, 'next'), join(account, 'token'));
    return token;
  }

  async function deploy(...flags: string[]): Promise<typeof container> {
    const chart = [`oci://${published.chart}`, `--version=${VERSION}`, `--ca-file=${plane.caFile}`];
    await helm(plane, ['upgrade', '--install', 'apiaudit', ...chart, '-n=apiaudit', '--create-namespace', ...flags]);
    return (await plane.json('GET', '/apis/apps/v1/namespaces/apiaudit/deployments/apiaudit')).spec.template.spec
      .containers[0];
  }

  before(function () {
    if (!mayBuildImages()) this.skip();
  });
  after(() => Promise.all([pod?.stop(), registry?.stop()]));

  withControlPlane({ release: '1.34', auditLog: false }, async (started) => {
    plane = started;
    const inFolder = (name: string) => join(plane.folder, name);
    const addr = `127.0.0.1:${await freePort()}`;
    const http = { addr, tls: { certificate: inFolder('apiserver.crt'), key: inFolder('apiserver.key') } };
    const storage = { filesystem: { rootdirectory: inFolder('registry') } };
    registry = startDaemon('docker-registry', ['serve', yamlFile(plane, { version: '0.1', http, storage })]);
    await eventually(() => expect(registry.output()).to.contain('listening on'));

    const store = `[storage]\ndriver = "vfs"\ngraphroot = "${inFolder('images')}"\nrunroot = "${inFolder('run')}"\n`;
    writeFileSync(inFolder('storage.conf'), store);
    env = {
      PATH: dirname(toolPath('helm3')) + delimiter + process.env.PATH,
      HOME: plane.folder,
      SSL_CERT_FILE: plane.caFile,
      BUILDAH_ISOLATION: 'chroot',
      CONTAINERS_STORAGE_CONF: inFolder('storage.conf'),
      RELEASE_FOLDER: inFolder('release'),
    };
    await pushBaseImage(`${addr}/base:24`, buildah);
    const base = `--build-context=node:24-slim=docker://${addr}/base:24`;
    const printed = await output(`${ROOT}scripts/publish.sh`, [`${addr}/Owner/apiaudit`, base], { env });
    published = Object.fromEntries(printed.split('\n').map((line) => line.split('=')));

    container = await deploy(`--set=listenHost=127.0.0.1,metrics.port=${await freePort()}`);
    const pulled = await buildah('from', '--pull-always', container.image);
    root = await buildah('mount', pulled);
    ({ config } = JSON.parse(await buildah('inspect', pulled)).OCIv1);
  });

  it('has a small image for two architectures', async () => {
    const { manifests } = JSON.parse(await buildah('manifest', 'inspect', `${published.image}:${VERSION}`));
    expect(manifests.map(({ platform }) => platform.architecture)).to.have.members(['amd64', 'arm64']);
    expect(Number.parseInt(await output('du', ['-sm', join(root, 'app')]))).to.be.below(MAX_APP_MB);
  });

  it('has a chart that names that image by its digest, unless another is asked for', async () => {
    expect(container.image).to.equal(`${published.image}:${VERSION}@${published['image-digest']}`);
    expect(published['chart-digest']).to.match(/^sha256:\w{64}$/);
    expect((await deploy('--set=image.tag=patched')).image).to.equal(`${published.image}:patched`);
  });

  it('audits as process 1 and user 1000, gates, takes a new token, and stops on SIGTERM', async () => {
    const firstToken = await projectToken('first');
    pod = startDaemon('unshare', inImage(...container.args));
    await eventually(() => expect(pod.output(), pod.output()).to.contain('"audited"'), 30_000);
    expect((await statusOf(plane, 'default')).verdict).to.equal('Ready');
    const pid = Number(readFileSync(`/proc/${pod.child.pid}/task/${pod.child.pid}/children`, 'utf8'));
    expect(readFileSync(`/proc/${pid}/status`, 'utf8'))
      .to.match(/^NSpid:.*\s1$/m)
      .and.match(/^Uid:\s1000\s/m);
    expect(await output('unshare', inImage('gate', 'default', '--roll'))).to.match(/^Healthy/);

    await projectToken('second');
    await plane.json('DELETE', `${SECRETS}/first`);
    await eventually(async () =>
      expect((await plane.request('GET', '/api', { token: firstToken })).code).to.equal(401),
    );
    expect((await auditNow(plane, 'default')).verdict).to.equal('Ready');

    const ended = once(pod.child, 'close');
    process.kill(pid, 'SIGTERM');
    expect(await ended).to.deep.equal([0, null]);
    expect(pod.output()).to.contain('"stopped"').and.not.contain('"level":"warn"');
  });
});
