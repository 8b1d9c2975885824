import { expect } from 'chai';
import { chartObjects } from '../support/chart.js';
import { apiaudit, reportOf } from '../support/cli.js';
import { node } from '../support/components.js';
import type { ControlPlane } from '../support/control-plane.js';
import { admissionRule, deployment, namespace, webhookConfiguration } from '../support/objects.js';
import {
  applyPolicy,
  auditNow,
  installCrds,
  POLICIES,
  startOperator,
  statusWhen,
  type RunningOperator,
} from '../support/operator.js';
import { eventually } from '../support/processes.js';
import { withControlPlane } from '../support/suite.js';

const REPORTS = '/apis/apiaudit.dev/v1/apiauditreports';
const GIT_REPO = { volumes: [{ name: 'source', gitRepo: { repository: 'https://git.example/site' } }] };
const CROWD = 900;
const SPEC = {
  targetVersion: '1.33',
  teamLabel: 'team',
  owners: [{ username: '*:ci:*', team: 'delivery' }, { team: 'platform' }],
};

describe("each team's own findings", () => {
  let plane: ControlPlane;
  let operator: RunningOperator;
  let [asOperator, asViewer] = ['', ''];

  const plant = (where: string, name: string, metadata = {}) =>
    plane.json('POST', `/apis/apps/v1/namespaces/${where}/deployments`, {
      body: deployment(name, metadata, GIT_REPO, 0),
    });
  const start = async (...flags: string[]) =>
    (operator = await startOperator(plane, [
      asOperator,
      '--no-leader-election',
      `--audit-log=${plane.auditLog}`,
      ...flags,
    ]));
  const reports = async () =>
    Object.fromEntries((await plane.json('GET', REPORTS)).items.map((one) => [one.metadata.namespace, one]));
  const reportsAreIn = (...names: string[]) => eventually(async () => expect(await reports()).to.have.all.keys(names));
  const blockerEvents = async () =>
    (await plane.json('GET', '/api/v1/events?fieldSelector=reason=UpgradeBlocker')).items;
  const exported = async () => (await operator.metrics()).match(/^apiaudit_findings\{.*/gm)?.sort();

  withControlPlane({ release: '1.31', controllerManager: true }, async (started) => {
    plane = started;
    await installCrds(plane);
    const access = (await chartObjects()).filter(({ kind }) => /Role|ServiceAccount/.test(kind));
    asOperator = `--kubeconfig=${plane.kubeconfigFor(await plane.serviceAccountToken('apiaudit', 'apiaudit'))}`;
    await plane.apply(
      ...access,
      namespace('shop', { team: 'web' }),
      namespace('vault-x', { team: 'security' }),
      namespace('crowded', { team: 'batch' }),
      namespace('closed', { refuse: 'yes' }),
      node('old', { kubeletVersion: 'v1.28.4' }),
      webhookConfiguration('refuses', {
        failurePolicy: 'Fail',
        rules: [admissionRule('apiaudit.dev', ['v1'], 'apiauditreports')],
        namespaceSelector: { matchLabels: { refuse: 'yes' } },
      }),
    );
    const flux = { 'kustomize.toolkit.fluxcd.io/name': 'apps', 'kustomize.toolkit.fluxcd.io/namespace': 'vault-x' };
    await Promise.all([plant('shop', 'site', { labels: flux }), plant('vault-x', 'keys'), plant('closed', 'app')]);

    const token = await plane.serviceAccountToken('ci', 'deployer');
    await plane.grant('ci', 'deployer', 'cluster-admin');
    await eventually(() => plane.json('GET', '/apis/flowcontrol.apiserver.k8s.io/v1beta3/flowschemas', { token }));

    asViewer = `--kubeconfig=${plane.kubeconfigFor(await plane.serviceAccountToken('shop', 'dev'))}`;
    await plane.kubectl(['create', 'rolebinding', 'dev', '-n=shop', '--clusterrole=view', '--serviceaccount=shop:dev']);
    await applyPolicy(plane, 'next', SPEC);
    await start();
    await statusWhen(plane, 'next', (status) => status?.findings?.some(({ caller }) => caller?.username) ?? false);
    await eventually(async () => expect(await reports()).to.include.keys('shop', 'vault-x', 'ci'));
  });
  after(() => operator?.stop());

  it('writes a report where there are findings, though one namespace refuses it', async () => {
    await reportsAreIn('shop', 'vault-x', 'ci');
    expect(await plane.kubectl(['get', 'aar', '-n=shop'])).to.match(
      /next +1.33 +Blocked +1 +0 +deprecated-field +1.33/,
    );
    expect((await auditNow(plane, 'next')).conditions?.[0]).to.include({ type: 'Audited', status: 'True' });
  });

  it('lets `view` read its own namespace, and nothing of another', async () => {
    const own = await eventually(() => reportOf(['report', 'next', '-n', 'shop', asViewer]));
    expect([own.verdict, own.findings.map(({ object }) => object?.name)]).to.deep.equal(['Blocked', ['site']]);
    expect(JSON.stringify((await reports()).shop)).not.to.match(/vault-x|closed|deployer/);
    expect(await apiaudit(['report', 'next', '-n', 'vault-x', asViewer])).to.include({ code: 2, stdout: '' });
  });

  it("answers the alerts' command in a few lines, with `view` alone", async () => {
    const brief = await plane.kubectl([
      'get',
      'apiauditreports',
      '-n=shop',
      '-o=jsonpath={..brief}',
      '--as=system:serviceaccount:shop:dev',
    ]);
    expect(brief.trim()).to.match(
      /^Upgrade to 1.33. To fix:\nDeployment shop\/site\n {2}Uses .*gitRepo.*\n {2}Fix: .*$/,
    );
  });

  it('gives nodes and callers a team by `owners`, where no label does', async () => {
    const { findings = [] } = await auditNow(plane, 'next');
    const teamOf = (name: string) =>
      findings.find(({ object, caller }) => (object?.name ?? caller?.username) === name)?.team;
    expect(['site', 'old', 'system:serviceaccount:ci:deployer'].map(teamOf)).to.deep.equal([
      'web',
      'platform',
      'delivery',
    ]);
  });

  it('writes no report for an unchanged audit, nor after a restart', async () => {
    const before = await reports();
    await operator.stop();
    await start();
    await auditNow(plane, 'next');
    await auditNow(plane, 'next');
    expect(await reports()).to.deep.equal(before);
    expect(operator.output()).not.to.contain('cannot write reports');
  });

  it('raises one Event on a new Blocker, and none for those of the first audit', async () => {
    const { metadata } = await plant('shop', 'blog');
    const onWorkloads = async () =>
      (await blockerEvents()).filter(({ involvedObject }) => involvedObject.kind === 'Deployment');
    await auditNow(plane, 'next');
    await eventually(async () => expect(await onWorkloads()).to.have.length(1));
    await auditNow(plane, 'next');
    expect((await onWorkloads()).map(({ involvedObject, count }) => [involvedObject.uid, count])).to.deep.equal([
      [metadata.uid, 1],
    ]);
  });

  it('deletes a report with its findings', async () => {
    await plane.json('DELETE', '/apis/apps/v1/namespaces/vault-x/deployments/keys');
    await auditNow(plane, 'next');
    await reportsAreIn('shop', 'ci');
  });

  describe('with more findings than a status holds', () => {
    before(async () => {
      await operator.stop();
      await plant('shop', 'wiki');
      await Promise.all(
        [0, 1, 2].map(async (lane) => {
          for (let index = lane; index < CROWD; index += 3) await plant('crowded', `job-${index}`);
        }),
      );
      await start();
      await auditNow(plane, 'next');
      await eventually(async () => expect(await reports()).to.include.keys('shop', 'ci', 'crowded'));
    });

    it('keeps every cause and every small team in the status, and prints all from the reports', async () => {
      const { findings = [], omittedFindings, summary } = await auditNow(plane, 'next');
      expect(omittedFindings).to.be.above(100);
      expect(findings.map(({ object }) => object?.name)).to.include.members(['site', 'wiki', 'app', 'old']);
      const whole = await reportOf(['report', 'next', `--kubeconfig=${plane.kubeconfig}`]);
      expect(whole.findings.filter(({ severity }) => severity === 'Blocker')).to.have.length(summary!.blockers);
    });

    it('prints the status, and says what is missing, to one who may not list reports', async () => {
      const token = await plane.serviceAccountToken('ci', 'reader');
      await plane.grant('ci', 'reader', [
        { apiGroups: ['apiaudit.dev'], resources: ['apiauditpolicies'], verbs: ['get'] },
      ]);
      const part = await eventually(() => reportOf(['report', 'next', `--kubeconfig=${plane.kubeconfigFor(token)}`]));
      expect(part.urgentNotices?.[0])
        .to.contain(`${part.omittedFindings} more findings`)
        .and.contain('cannot be listed');
    });

    it('has every date and metric after a restart, and announces nothing again', async () => {
      const dates = async () => (await reports()).crowded.status.findings.map(({ firstSeen }) => firstSeen);
      await eventually(async () => expect((await exported())?.join()).to.contain('crowded'));
      const [before, series] = [await dates(), await exported()];
      await operator.stop();
      await start();
      expect(await eventually(async () => (await exported()) ?? expect.fail('no findings yet'))).to.deep.equal(series);
      await plant('crowded', 'one-more');
      await eventually(async () => expect(await dates()).to.have.length(CROWD + 1));
      expect((await dates()).filter((date) => date === before[0])).to.have.length(CROWD);
    });
  });

  describe('in the end', () => {
    it('marks the reports of a suspended policy as out of date, also after a restart', async () => {
      await operator.stop();
      await applyPolicy(plane, 'next', { ...SPEC, suspend: true });
      await start();
      await eventually(async () => expect((await reports()).shop.status.stale).to.equal(true));
      expect((await reports()).shop.status.brief).to.match(/^Out of date/);
      const { urgentNotices } = await reportOf(['report', 'next', '-n', 'shop', asViewer]);
      expect(urgentNotices?.[0]).to.contain('Out of date');
    });

    it('deletes the reports with their policy', async () => {
      await plane.json('DELETE', `${POLICIES}/next`);
      await eventually(async () => expect(await reports()).to.deep.equal({}));
    });
  });
});
