import { expect } from 'chai';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { parse } from 'yaml';
import { apiaudit } from '../support/cli.js';
import type { ControlPlane } from '../support/control-plane.js';
import { deployChart } from '../support/helm.js';
import { cronJob, namespace, role } from '../support/objects.js';
import { freePort, type RunResult } from '../support/processes.js';
import { findingsOf, policyFlag, scan, severities } from '../support/scan.js';
import { withControlPlane } from '../support/suite.js';

describe('apiaudit scan', () => {
  let plane: ControlPlane;
  const run = (...flags: string[]) => apiaudit(['scan', `--kubeconfig=${plane.kubeconfig}`, ...flags]);

  withControlPlane({ release: '1.21' }, async (started) => {
    plane = started;
    await plane.apply(namespace('shop', { team: 'retail' }), namespace('lab'));
    const stale = (name: string, metadata: object) =>
      plane.json('POST', `/apis/batch/v1beta1/namespaces/${name === 'argo' ? 'lab' : 'shop'}/cronjobs`, {
        body: cronJob(name, 'batch/v1beta1', metadata),
      });
    for (let index = 0; index < 600; index++)
      await stale(`job-${index}`, index === 0 ? { labels: { team: 'own' } } : {});
    await stale('argo', { annotations: { 'argocd.argoproj.io/tracking-id': 'nightly:batch/CronJob:lab/argo' } });
  });

  describe('as a table', () => {
    it('puts the verdict first, 601 objects in one entry with their fix, and what was not seen last', async () => {
      const { code, stdout, stderr } = await run('--target=1.25', '--cluster-name=prod', '--verbose');
      const blocks = stdout.trim().split('\n\n');
      expect({ code, stderr }).to.deep.equal({ code: 1, stderr: '' });
      expect(blocks[0]).to.match(/^Blocked {2}prod, 1\.21 to 1\.25: 602 blockers.*; safe through 1\.24\n/);
      const objects = blocks.filter((block) => block.includes('deprecated-api-object'));
      expect(objects).to.have.length(1);
      expect(objects[0])
        .to.contain('(601 findings)')
        .and.contain('and 596 more')
        .and.contain('Fix: Before 1.25: have harness write it as batch/v1');
      expect(blocks.at(-2)).to.match(/^What was and was not seen[^]*auditLog +Absent[^]*less than the lookback/);
      expect(blocks.at(-1)).to.match(/^Not checked\n/);
    });
  });

  it('prints the same report as JSON and as YAML, and exits 0 when Ready', async () => {
    const [json, yaml] = await Promise.all([run('-o', 'json'), run('-o', 'yaml')]);
    const objectFindings = (text: string) => findingsOf(parse(text), 'deprecated-api-object');
    expect([json.code, yaml.code]).to.deep.equal([0, 0]);
    expect(objectFindings(yaml.stdout)).to.have.length(601).and.deep.equal(objectFindings(json.stdout));
  });

  it("takes the team from the object, else its namespace, and names Argo CD's Application as the owner", async () => {
    const report = await scan(plane, policyFlag(plane, { teamLabel: 'team' }));
    const named = (name: string) => report.findings.find(({ object }) => object?.name === name);
    expect(['job-0', 'job-1', 'argo'].map((name) => named(name)?.team)).to.deep.equal(['own', 'retail', undefined]);
    expect(named('argo')?.owner).to.include({ kind: 'Application', name: 'nightly' });
    expect(named('argo')?.fix).to.contain('Argo CD Application nightly');
  });

  it('filters by namespace, keeping what has none, and lets flags override the policy', async () => {
    const policy = policyFlag(plane, { targetVersion: '1.22', namespaces: { exclude: ['sh*'] } });
    const report = await scan(plane, policy, '--target=4.12');
    expect(severities(report, 'deprecated-api-object')).to.deep.equal({ argo: 'Blocker' });
    expect(severities(report, 'deprecated-api-call')).to.have.property('');
  });

  describe('by a user who may not list everything', () => {
    let kubeconfig: string;
    before(async () => {
      const token = await plane.serviceAccountToken('audit', 'limited');
      const { groups } = await plane.json('GET', '/apis');
      const others = groups
        .map(({ name }: { name: string }) => name)
        .filter((name: string) => !/^(policy|flowcontrol)/.test(name));
      await plane.grant('audit', 'limited', [
        { apiGroups: ['', ...others], resources: ['*'], verbs: ['get', 'list'] },
        { nonResourceURLs: ['/metrics'], verbs: ['get'] },
      ]);
      kubeconfig = `--kubeconfig=${plane.kubeconfigFor(token)}`;
    });

    it('gives the other findings, and a gap only for the permission that matters', async () => {
      const { code, stdout } = await run(kubeconfig, '-o', 'json');
      const report = JSON.parse(stdout);
      expect([code, report.verdict]).to.deep.equal([3, 'Unknown']);
      expect(findingsOf(report, 'deprecated-api-object')).to.have.length(601);
      expect(findingsOf(report, 'source-gap').map(({ message }) => message)).to.deep.equal([
        'Missing permission: list poddisruptionbudgets.policy, in all namespaces.',
      ]);
      expect(report.sources[1]).to.include({ name: 'objects', state: 'Failed' });
    });

    it('has more gaps for a target that loses more', async () => {
      const gaps = findingsOf(await scan(plane, kubeconfig, '--target=1.26'), 'source-gap');
      expect(gaps.map(({ api }) => api?.kind)).to.have.members([
        'PodDisruptionBudget',
        'PodSecurityPolicy',
        'FlowSchema',
        'PriorityLevelConfiguration',
      ]);
    });

    it('is Ready once the gap is waived', async () => {
      const waivers = [{ rule: 'source-gap', kind: 'PodDisruptionBudget', reason: 'We have none' }];
      expect(await scan(plane, kubeconfig, policyFlag(plane, { waivers }))).to.include({ verdict: 'Ready' });
    });
  });

  describe('of Helm releases', () => {
    const SECRET = 'hunter2-do-not-print';
    const store = (name: string, revision: number, status: string, release: Buffer) =>
      plane.json('POST', '/api/v1/namespaces/lab/secrets', {
        body: {
          metadata: {
            name: `sh.helm.release.v1.${name}.v${revision}`,
            labels: { owner: 'helm', name, status, version: `${revision}` },
          },
          stringData: { release: release.toString('base64') },
        },
      });
    const packed = (object: object) => gzipSync(JSON.stringify({ name: 'any', manifest: JSON.stringify(object) }));

    let scanned: RunResult;
    before(async () => {
      const hook = {
        ...role('hook', 'v1beta1'),
        metadata: { name: 'hook', annotations: { 'helm.sh/hook': 'pre-delete' } },
      };
      await deployChart(plane, 'real', [role('real', 'v1beta1'), hook], { flags: ['--set', `password=${SECRET}`] });
      await store('failed-fix', 9, 'superseded', packed(role('ancient', 'v1beta1')));
      await store('failed-fix', 10, 'deployed', packed(role('deployed', 'v1beta1')));
      await store('failed-fix', 11, 'failed', packed(role('deployed', 'v1')));
      await store('corrupt', 1, 'deployed', gzipSync(`{"config": ${SECRET}`));
      await store('oversized', 1, 'deployed', gzipSync(Buffer.alloc(65 * 1024 * 1024)));
      scanned = await run('-o', 'json');
    });

    it('judges the revision that Helm would upgrade from, and fails only the releases that it cannot read', () => {
      const { stdout, stderr } = scanned;
      const report = JSON.parse(stdout);
      expect(severities(report, 'deprecated-api-helm')).to.deep.equal({
        real: 'Blocker',
        deployed: 'Blocker',
        hook: 'Warning',
      });
      expect(
        findingsOf(report, 'source-gap').map(({ object, message }) => `${object?.name}: ${message.split(': ')[1]}`),
      ).to.deep.equal(['corrupt: its data is not JSON', 'oversized: it unpacks to more than the limit of 64 MiB']);
      expect(stdout + stderr).to.not.contain(SECRET);
    });

    it('downloads no other revision, and takes no copy that is older than the one listed', async () => {
      const downloads = readFileSync(plane.auditLog, 'utf8').match(/failed-fix\.v\d+[^"]*(?=","verb":"get")/g);
      const { metadata } = await plane.json('GET', '/api/v1/namespaces/lab/secrets/sh.helm.release.v1.failed-fix.v10');
      expect([...new Set(downloads)]).to.deep.equal([`failed-fix.v10?resourceVersion=${metadata.resourceVersion}`]);
    });

    it("does not wait for the server's cache unless it has listed every namespace", async () => {
      const logged = readFileSync(plane.auditLog, 'utf8').length;
      await scan(plane, '--helm-namespace=lab');
      const log = readFileSync(plane.auditLog, 'utf8').slice(logged);
      expect([...new Set(log.match(/failed-fix\.v\d+[^"]*(?=","verb":"get")/g))]).to.deep.equal(['failed-fix.v10']);
    });

    it("falls back on Helm's managedFields entry where the release is not read", async () => {
      expect(severities(await scan(plane), 'deprecated-api-object')).to.not.have.property('real');
      for (const flag of ['--disable-source=helm', '--helm-namespace=shop']) {
        expect(severities(await scan(plane, flag), 'deprecated-api-object')).to.have.property('real', 'Blocker');
      }
    });
  });

  describe('refuses with one line and exit code 2', () => {
    const refusal = async (result: ReturnType<typeof run>) => {
      const { code, stdout, stderr } = await result;
      expect({ code, stdout, lines: stderr.trimEnd().split('\n').length }).to.deep.equal({
        code: 2,
        stdout: '',
        lines: 1,
      });
      return stderr;
    };

    it('a server that is not there', async () => {
      const server = `https://127.0.0.1:${await freePort()}`;
      expect(await refusal(run(`--kubeconfig=${plane.kubeconfigFor('token', { server })}`))).to.contain(
        `cannot reach ${server}`,
      );
    });
    it('a token that is refused', async () => {
      expect(await refusal(run(`--kubeconfig=${plane.kubeconfigFor('wrong')}`))).to.contain('401');
    });
    it('a target that is none, or is behind the cluster', async () => {
      expect(await refusal(run('--target=latest'))).to.contain('"latest" is not a target');
      expect(await refusal(run('--target=1.20'))).to.contain("below the cluster's version, 1.21");
    });
    it('no kubeconfig at all, or a broken one, without quoting it', async () => {
      expect(await refusal(apiaudit(['scan']))).to.contain('no cluster');
      for (const token of ['"s3cret', '*s3cret}']) {
        writeFileSync(join(plane.folder, 'broken'), `users:\n- user: {token: ${token}\n`);
        const message = await refusal(run(`--kubeconfig=${join(plane.folder, 'broken')}`));
        expect(message).to.contain('is not valid YAML').and.not.contain('s3cret');
      }
    });
    it('a policy that is missing or misspelt', async () => {
      expect(await refusal(run('--policy=nobody'))).to.contain('no ApiAuditPolicy named "nobody"');
      expect(await refusal(run(policyFlag(plane, { lookBack: '1d' })))).to.contain('lookBack');
    });
  });
});
