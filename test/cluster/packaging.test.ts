import { expect } from 'chai';
import { hash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { parse } from 'yaml';
import { VERSION } from '../../src/version.js';
import { auditEvent, jsonLines } from '../support/audit-events.js';
import { toolPath } from '../support/binaries.js';
import { NO_CLUSTER, ROOT } from '../support/cli.js';
import type { ControlPlane } from '../support/control-plane.js';
import { role } from '../support/objects.js';
import { output, run } from '../support/processes.js';
import { withControlPlane } from '../support/suite.js';

const NPM = { npm_config_prefer_offline: 'true', npm_config_audit: 'false', npm_config_fund: 'false' };

describe('apiaudit, installed outside the checkout', function () {
  this.timeout(300_000);
  let plane: ControlPlane;
  let source: string;

  function folder(name: string): string {
    const path = join(plane.folder, name);
    mkdirSync(path, { recursive: true });
    return path;
  }
  const shell = (command: string, cwd: string) => output('sh', ['-c', command], { cwd, env: NPM });

  withControlPlane({ release: '1.21', auditLog: false }, async (started) => {
    plane = started;
    await plane.apply(role('outdated', 'v1beta1'));
    source = folder('source');
    const files = await output('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: ROOT });
    for (const file of files.split('\0').filter((name) => name && existsSync(ROOT + name))) {
      cpSync(ROOT + file, join(source, file));
    }
    await shell(
      'git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm all',
      source,
    );
  });

  async function expectScan(program: string, args: string[], path = ''): Promise<void> {
    const env = { ...NO_CLUSTER, KUBECONFIG: plane.kubeconfig, PATH: path + delimiter + process.env.PATH };
    const { code, stdout, stderr } = await run(program, [...args, 'scan', '-o', 'html'], { cwd: plane.folder, env });
    expect(code, stderr).to.equal(1);
    expect(stdout).to.contain('Role default/outdated');
  }

  async function expectCommands(bin: string): Promise<void> {
    await expectScan('apiaudit', [], bin);
    await expectScan(toolPath('kubectl'), ['apiaudit'], bin);
  }

  describe('from `npm pack`', () => {
    let clone: string;
    before(async () => {
      clone = join(plane.folder, 'clone');
      await output('git', ['clone', '-q', source, clone]);
      symlinkSync(`${ROOT}node_modules`, join(clone, 'node_modules'));
      await shell('npm pack', clone);
    });

    it('scans when installed globally', async () => {
      await shell(`npm install --global --prefix ../global ./apiaudit-${VERSION}.tgz`, clone);
      await expectCommands(folder('global/bin'));
    });

    it('gives a project that installs that package scan, check and the schema of a report, with their types', async () => {
      const program = `
      import { check, reportSchema, scan, type Report } from 'apiaudit';
      const live: Report = await scan({ kubeconfig: ${JSON.stringify(plane.kubeconfig)}, policy: { targetVersion: '1.22' } });
      const files = await check(['role.json'], { policy: { targetVersion: '1.21' } });
      // @ts-expect-error A policy has no such field.
      const refusal = await check(['role.json'], { policy: { target: '1.21' } }).catch((error: Error) => error.message);
      console.log(reportSchema.parse(live).verdict, files.findings[0]?.severity, refusal);`;
      const project = folder('project');
      await shell(`npm init -y && npm install ../clone/apiaudit-${VERSION}.tgz`, project);
      writeFileSync(join(project, 'audit.mts'), program);
      writeFileSync(join(project, 'role.json'), JSON.stringify(role('outdated', 'v1beta1')));
      await shell(`${ROOT}node_modules/.bin/tsc --strict --module nodenext --target es2023 audit.mts`, project);
      expect(await shell('node audit.mjs', project)).to.match(/^Blocked Warning policy: .*target/);
    });
  });

  it('scans when installed from a git URL, as pre-commit does it @long', async () => {
    const prefix = folder('hook');
    await shell(
      `npm_config_allow_git=all npm_config_prefix=${prefix} npm install --global --install-links git+file://${source}`,
      prefix,
    );
    await expectCommands(folder('hook/bin'));
  });

  it('scans and reads a log as a single executable, with no Node on the path, installed as its krew manifest says @long', async () => {
    const [built, unpacked, bin] = ['executable', 'unpacked', 'krew-bin'].map(folder);
    const archive = join(plane.folder, 'apiaudit-linux-amd64.tar.gz');
    await shell(`node scripts/build-executable.js ${built} && tar -C ${built} -cf - . | gzip -1 > ${archive}`, ROOT);
    const { spec } = parse(await shell(`node scripts/krew-manifest.js https://example.com/apiaudit ${archive}`, ROOT));
    expect(spec.platforms[0]).to.include({ sha256: hash('sha256', readFileSync(archive)) });
    await output('tar', ['-C', unpacked, '-xf', archive]);
    symlinkSync(join(unpacked, spec.platforms[0].bin), join(bin, 'kubectl-apiaudit'));

    const options = { cwd: bin, env: { ...NO_CLUSTER, KUBECONFIG: plane.kubeconfig, PATH: bin } };
    const plugin = (args: string[], input = '') =>
      run(toolPath('kubectl'), ['apiaudit', ...args], { ...options, input });
    expect(await plugin(['--version'])).to.deep.equal({ code: 0, stdout: `${VERSION}\n`, stderr: '' });
    expect((await plugin(['--help'])).stdout).to.contain('Usage: kubectl apiaudit');
    expect((await plugin(['scan', '-o', 'html'])).stdout).to.contain('Role default/outdated');
    expect(await plugin(['usage', '-'], jsonLines([auditEvent()]))).to.include({ code: 1, stderr: '' });
  });

  // With no container engine, each stage is a folder, and only what .dockerignore admits is in the context.
  it("scans from the entry point that the Dockerfile's steps build", async () => {
    const context = folder('context');
    for (const [, path] of readFileSync(`${ROOT}.dockerignore`, 'utf8').matchAll(/^!(.+)$/gm)) {
      cpSync(join(source, path), join(context, path), { recursive: true });
    }
    let root = '';
    let workdir = '';
    const settings: Record<string, string> = {};
    for (const [, instruction, rest] of readFileSync(`${ROOT}Dockerfile`, 'utf8').matchAll(/^([A-Z]+) (.+)$/gm)) {
      if (instruction === 'FROM') root = folder(`stage-${/ AS (\w+)/.exec(rest)?.[1] ?? 'final'}`);
      else if (instruction === 'WORKDIR') workdir = folder(join(basename(root), rest));
      else if (instruction === 'RUN') await shell(rest, workdir);
      else if (instruction === 'COPY') copy(rest.split(' '), context, workdir);
      else settings[instruction] = rest;
    }

    expect(settings.USER).to.match(/^[1-9]\d*(:\d+)?$/);
    expect(Number.parseInt(await output('du', ['-sk', workdir]))).to.be.below(15_000);
    const [program, script] = JSON.parse(settings.ENTRYPOINT);
    // Node's permission model stands in for a read-only root.
    const flag = process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission';
    const network = process.allowedNodeEnvironmentFlags.has('--allow-net') ? ['--allow-net'] : [];
    await expectScan(program, [flag, '--allow-fs-read=*', ...network, join(root, script)]);
  });
});

/** Dockerfile's COPY, to a folder: a file goes into it, and so does a folder's content. */
function copy(words: string[], context: string, workdir: string): void {
  const stage = /^--from=(\w+)$/.exec(words[0])?.[1];
  const origin = stage ? join(dirname(context), `stage-${stage}`) : context;
  const target = resolve(workdir, words[words.length - 1]);
  for (const path of words.slice(stage ? 1 : 0, -1).map((word) => join(origin, word))) {
    const isFolder = statSync(path).isDirectory();
    cpSync(path, isFolder ? target : join(target, basename(path)), { recursive: true, verbatimSymlinks: true });
  }
}
