import { expect } from 'chai';
import type { Report } from '../../src/api/report.js';
import type { ControlPlane } from '../support/control-plane.js';
import { deployChart } from '../support/helm.js';
import { documentsOf, fixture } from '../support/manifests.js';
import { admissionRule, crd, deployment, webhookConfiguration } from '../support/objects.js';
import { eventually } from '../support/processes.js';
import { findingsOf, followFix, policyFlag, scan, severities, yamlFile } from '../support/scan.js';
import { story, withControlPlane } from '../support/suite.js';
import { calling, failureOf, released } from '../support/trials.js';

const GROUP = 'source.example.com';
const installed = crd(GROUP, 'Repo', [{ name: 'v1beta1' }, { name: 'v1' }]);
const incoming = crd(GROUP, 'Repo', [{ name: 'v1' }]);
const repo = (name: string, version: string) => ({
  apiVersion: `${GROUP}/${version}`,
  kind: 'Repo',
  metadata: { name },
  spec: { url: name },
});
const repos = (version: string) => `/apis/${GROUP}/${version}/namespaces/default/repos`;

describe('an add-on upgrade that drops a CRD version, on 1.34', () => {
  let plane: ControlPlane;
  let report: Report;
  const oldCaller = calling('flux', 'old-controller', 'GET', repos('v1beta1'));
  const newCaller = calling('flux', 'new-controller', 'GET', repos('v1'));
  const oldChart = released('old-chart', [repo('old-chart', 'v1beta1')], repo('old-chart', 'v1'));
  const audit = () => scan(plane, `--with-crds=${yamlFile(plane, incoming)}`, `--audit-log=${plane.auditLog}`);
  const serverSideApply = (name: string, version: string, manager = 'gitops') =>
    plane.request('PATCH', `${repos(version)}/${name}?fieldManager=${manager}&force=true`, {
      headers: { 'content-type': 'application/apply-patch+yaml' },
      body: repo(name, version),
    });

  withControlPlane({ release: '1.34' }, async (started) => {
    plane = started;
    await plane.apply(installed);
    for (const trial of [oldCaller, newCaller, oldChart]) await trial.plant(plane);
    await deployChart(plane, 'new-chart', [repo('new-chart', 'v1')]);
    for (const name of ['leftover', 'cleaned']) await serverSideApply(name, 'v1beta1', 'long-gone');
    await serverSideApply('modern', 'v1');
    for (const version of ['v1beta1', 'v1']) await plane.apply(repo('reapplied', version));
    await plane.apply(webhookConfiguration('guard', { rules: [admissionRule(GROUP, ['v1beta1'], 'repos')] }));
    const { uid } = (await plane.json('GET', `${repos('v1')}/modern`)).metadata;
    const ownerReferences = [{ apiVersion: `${GROUP}/v1beta1`, kind: 'Repo', name: 'modern', uid }];
    await plane.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'child', ownerReferences } });
    report = await audit();
  });

  it('has nothing to say until the version is retired', async () => {
    expect(await scan(plane, `--audit-log=${plane.auditLog}`)).to.deep.include({ verdict: 'Ready', findings: [] });
  });

  it('names the callers, writers, releases, stored versions and rules in the way, and the order to go in', () => {
    expect(severities(report, 'deprecated-api-call')).to.deep.equal({
      admin: 'Blocker',
      'system:serviceaccount:flux:old-controller': 'Blocker',
    });
    expect(severities(report, 'deprecated-api-object')).to.deep.equal({
      cleaned: 'Blocker',
      leftover: 'Blocker',
      reapplied: 'Blocker',
      'old-chart': 'Blocker',
    });
    expect(severities(report, 'deprecated-api-helm')).to.deep.equal({ 'old-chart': 'Blocker' });
    expect(severities(report, 'deprecated-api-reference')).to.deep.equal({ child: 'Blocker' });
    expect(severities(report, 'admission-rule-removed-version')).to.deep.equal({ guard: 'Blocker' });
    expect(severities(report, 'crd-stored-version')).to.deep.equal({ [installed.metadata.name]: 'Blocker' });
    expect(report.notices?.join()).to.contain('go in this order');
  });

  it('finds the same through retiredApis, and points out an entry that matches nothing', async () => {
    const retiredApis = [
      { apiVersion: `${GROUP}/v1beta1` },
      { apiVersion: `${GROUP}/v1beta1`, kind: 'Typo' },
      { apiVersion: `${GROUP}/v1beta` },
    ];
    const byPolicy = await scan(plane, policyFlag(plane, { retiredApis }), `--audit-log=${plane.auditLog}`);
    expect(byPolicy.findings.map(({ id }) => id)).to.deep.equal(report.findings.map(({ id }) => id));
    expect(byPolicy.notices?.join()).to.contain('v1beta1 Typo matches nothing').and.contain('v1beta matches nothing');
  });

  it('does not block on what is merely stored when the CRD keeps the version unserved, as that works', async () => {
    const unserved = crd(GROUP, 'Repo', [{ name: 'v1' }, { name: 'v1beta1', served: false }]);
    const gentler = await scan(plane, `--with-crds=${yamlFile(plane, unserved)}`);
    expect(severities(gentler, 'deprecated-api-object')).to.deep.equal({ cleaned: 'Blocker', leftover: 'Blocker' });
    expect(severities(gentler, 'crd-stored-version')).to.deep.equal({});
    await plane.kubectl(['apply', '--dry-run=server', '-f', yamlFile(plane, unserved)]);
  });

  story('goes through once the fixes are followed', (step) => {
    step(
      'is refused by the server until the suggested commands are followed, and they clear their findings',
      async () => {
        expect(await plane.apply(incoming).catch((error) => error.message)).to.contain('storedVersions');
        const rules = ['crd-stored-version', 'admission-rule-removed-version', 'deprecated-api-reference'];
        const toFix = ({ findings }: Report) =>
          findings.filter(
            ({ rule, object }) => rules.includes(rule) || ['cleaned', 'reapplied'].includes(object?.name ?? ''),
          );
        for (const finding of toFix(report)) await followFix(plane, finding);
        expect(toFix(await audit())).to.deep.equal([]);
        const { managedFields } = (await plane.json('GET', `${repos('v1')}/reapplied`)).metadata;
        expect(managedFields[0].fieldsV1).to.have.property('f:spec');
        await plane.apply(incoming);
      },
    );

    step('then breaks just what was still a Blocker', async () => {
      await eventually(async () => expect(await failureOf(oldCaller, plane)).to.contain('404'));
      expect(await failureOf(oldChart, plane)).to.match(/no matches for kind/);
      expect((await serverSideApply('leftover', 'v1')).code).to.equal(500);

      expect(await failureOf(newCaller, plane)).to.equal(undefined);
      expect((await plane.json('GET', repos('v1'))).items).to.have.length(6);
      for (const name of ['cleaned', 'modern']) expect((await serverSideApply(name, 'v1')).code).to.equal(200);
      await deployChart(plane, 'new-chart', [repo('new-chart', 'v1')]);
    });

    step('still finds the leftover and the release once the version is gone, and repairs the leftover', async () => {
      const after = await scan(plane);
      expect(severities(after, 'deprecated-api-helm')).to.deep.equal({ 'old-chart': 'Blocker' });
      expect(severities(after, 'deprecated-api-object')).to.deep.equal({ leftover: 'Warning', 'old-chart': 'Warning' });
      await followFix(plane, findingsOf(after, 'deprecated-api-object')[0]);
      expect((await serverSideApply('leftover', 'v1')).code).to.equal(200);
    });
  });

  it('warns of a deprecated version and a stale stored version, even with no objects to rewrite', async () => {
    await plane.apply(crd(GROUP, 'Chart', [{ name: 'v1alpha1' }, { name: 'v1' }]));
    await plane.apply(crd(GROUP, 'Chart', [{ name: 'v1' }, { name: 'v1alpha1', deprecated: true }]));
    await eventually(() => plane.json('GET', `/apis/${GROUP}/v1alpha1/charts`));
    const charts = async () => (await scan(plane)).findings.filter(({ api }) => api?.kind === 'Chart');
    const [call, stored] = await charts();
    expect(call).to.include({ rule: 'deprecated-api-call', severity: 'Warning', replacement: `${GROUP}/v1` });
    expect(stored).to.include({ rule: 'crd-stored-version', severity: 'Warning' });
    await followFix(plane, stored);
    expect((await charts()).map(({ rule }) => rule)).to.deep.equal(['deprecated-api-call']);
  });

  describe('beside add-ons that the target leaves behind', () => {
    const secrets = (...versions: string[]) =>
      crd(
        'external-secrets.io',
        'ExternalSecret',
        versions.map((name) => ({ name })),
      );
    const secret = {
      apiVersion: 'external-secrets.io/v1beta1',
      kind: 'ExternalSecret',
      metadata: { name: 'db' },
      spec: { a: 1 },
    };
    const operator = (tag: string) =>
      deployment(
        'secrets',
        {},
        { containers: [{ name: 'main', image: `ghcr.io/external-secrets/external-secrets:${tag}` }] },
      );
    const about = (name: string) => report.findings.filter(({ object }) => object?.name === name);
    const SECRETS = 'externalsecrets.external-secrets.io';

    before(async () => {
      await plane.apply(secrets('v1beta1'), crd('karpenter.k8s.aws', 'EC2NodeClass', [{ name: 'v1' }]));
      const nodeClass = (name: string, alias: string) => ({
        apiVersion: 'karpenter.k8s.aws/v1',
        kind: 'EC2NodeClass',
        metadata: { name },
        spec: { amiSelectorTerms: [{ alias }] },
      });
      await plane.apply(secret, operator('v0.14.3'), nodeClass('old', 'al2@latest'), nodeClass('new', 'al2023@latest'));
      await plane.apply(...documentsOf(fixture('add-ons/43-autoscaler-role.yaml')).slice(1));
      report = await scan(plane);
    });

    it('lists them, finds the node class, and asks for the new rights before the autoscaler moves', () => {
      expect(report.addOns?.map(({ name, state }) => `${name} ${state}`)).to.deep.equal([
        'cluster-autoscaler Unsupported',
        'external-secrets Unsupported',
      ]);
      expect(severities(report, 'node-runtime')).to.deep.equal({ old: 'Warning' });
      expect(about('cluster-autoscaler')[0].fix).to.match(
        /resource\.k8s\.io; then upgrade cluster-autoscaler to 1\.35/,
      );
    });

    it('puts the migration between two steps, dates its objects, and has no command that would fail yet', () => {
      expect(about('secrets')[0].fix).to.contain(
        'to 0.15, then 0.16; move the manifests and stored ExternalSecret objects from external-secrets.io/v1beta1 to external-secrets.io/v1; then upgrade it to 0.17',
      );
      expect(
        [...about('db'), ...about(SECRETS)].map(({ rule, severity, breaksIn, fix }) => [
          rule,
          severity,
          breaksIn,
          fix.includes('\n'),
        ]),
      ).to.deep.equal([
        ['deprecated-api-object', 'Warning', '1.35', false],
        ['crd-stored-version', 'Warning', '1.35', false],
      ]);
    });

    it('has commands once both versions are served, after which the old one can go', async () => {
      await plane.apply(secrets('v1beta1', 'v1'), operator('v0.16.2'));
      await eventually(async () => void (await plane.json('GET', '/apis/external-secrets.io/v1/externalsecrets')));
      report = await scan(plane);
      await followFix(plane, about(SECRETS)[0]);
      await followFix(plane, about('db')[0]);
      report = await scan(plane);
      expect([...about('db'), ...about(SECRETS)]).to.deep.equal([]);
      await plane.apply(secrets('v1'));
    });
  });
});
