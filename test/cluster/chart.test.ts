import { expect } from 'chai';
import { appendFileSync, cpSync, readFileSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { join } from 'node:path';
import { send } from '../../src/kube/http.js';
import { DAY } from '../../src/text/duration.js';
import { VERSION } from '../../src/version.js';
import { startAlertmanager, type Alertmanager } from '../support/alertmanager.js';
import { auditEvent, jsonLines } from '../support/audit-events.js';
import { DEPLOYMENT, Release, type Pod } from '../support/chart-release.js';
import { CHART, chartObject, renderChart } from '../support/chart.js';
import { ROOT } from '../support/cli.js';
import { buildLastRelease, hasLastRelease } from '../support/last-release.js';
import { fixture } from '../support/manifests.js';
import { crd, deployment, namespace } from '../support/objects.js';
import { auditNow, POLICIES, statusOf } from '../support/operator.js';
import { eventually, freePort } from '../support/processes.js';
import { startPrometheus, type Prometheus } from '../support/prometheus.js';
import { findingsOf, scan, yamlFile } from '../support/scan.js';
import { beforeOrSkip, story, useCleanUp, withControlPlane } from '../support/suite.js';

const RELEASED_CHART = `${ROOT}test/fixtures/chart-0.1.tar.gz`;
// The operator deletes an ApiUsage that holds no calls, or only very old ones.
const YESTERDAY = new Date(Date.now() - DAY).toISOString().slice(0, 10);
const STORED_USAGE = JSON.parse(
  fixture('stored/0.1.jsonl')
    .replaceAll(/\d{4}-\d\d-\d\d/g, YESTERDAY)
    .split('\n')
    .find((line) => line.includes('"ApiUsage"') && line.includes('"callers":[{')) ?? '',
);
const WAIVERS = [{ rule: 'drain-blocked', reason: 'Known' }];
const THIRD_PARTY = crd('example.com', 'Widget', [{ name: 'v1' }, { name: 'v1beta1', deprecated: true }]);

function installsAndAudits(current: () => Release): void {
  const policy = () => current().plane.json('GET', `${POLICIES}/default`);
  const uid = async () => (await policy()).metadata.uid;
  const failureOf = (values: object) =>
    current()
      .deploy(values)
      .then(() => 'deployed', String);
  const afterwards = useCleanUp();
  before(() => current().plane.apply(THIRD_PARTY, namespace('shop')));

  /** The state of the source helm, after an audit in which nothing failed or was refused. */
  async function helmSourceAfterAudit(lookback = '7d') {
    const release = current();
    afterwards(() => release.stopPods());
    const pod = await release.startPod();
    await eventually(async () => expect((await policy()).spec.lookback).to.equal(lookback));
    const { sources = [], findings } = await auditNow(release.plane, 'default');
    await release.stopPods();
    expect(sources.filter(({ state }) => state === 'Failed')).to.deep.equal([]);
    expect(findings?.filter(({ severity }) => severity === 'Blocker')).to.deep.equal([]);
    expect(pod.output()).not.to.match(/"level":"(warn|error)"/);
    return sources.find(({ name }) => name === 'helm');
  }

  story('is installed, upgraded and rolled back', (step) => {
    step('installs in one step, and audits under its own account with helm Disabled', async () => {
      const { plane } = current();
      expect(await current().deploy()).to.contain('The source helm is Disabled');
      expect(await helmSourceAfterAudit()).to.include({ state: 'Disabled' });
      const { items } = await plane.json('GET', '/api/v1/namespaces/default/events');
      expect(items.map(({ involvedObject }) => involvedObject.kind)).to.include('ApiAuditPolicy');
    });

    step("applies an upgrade's policy beside an edit, and reads Helm with rbac.readSecrets", async () => {
      const before = await uid();
      const undoEdit = () =>
        current().plane.json('PATCH', `${POLICIES}/default`, {
          body: { spec: { waivers: null, targetVersion: 'next' } },
        });
      afterwards(undoEdit);
      await current().plane.json('PATCH', `${POLICIES}/default`, {
        body: { spec: { waivers: WAIVERS, targetVersion: '1.35' } },
      });
      expect(await failureOf({ rbac: { helmNamespaces: ['missing'] } })).to.contain('"missing" not found');
      await current().deploy({ rbac: { readSecrets: true }, policy: { spec: { lookback: '3d' } } });
      expect(await helmSourceAfterAudit('3d')).to.include({ state: 'Ok', message: '1 release.' });
      expect((await policy()).spec).to.deep.include({ waivers: WAIVERS, targetVersion: '1.35' });
      expect(await uid()).to.equal(before);
      await undoEdit();
    });

    step('rolls back to the install and forward again, with the same policy', async () => {
      const before = await uid();
      await current().helm('rollback', 'apiaudit', '1');
      expect(await helmSourceAfterAudit()).to.include({ state: 'Disabled' });
      await current().helm('rollback', 'apiaudit', '3');
      expect(await uid()).to.equal(before);
    });
  });

  it('reads Helm in rbac.helmNamespaces', async () => {
    await current().deploy({ rbac: { helmNamespaces: ['apiaudit', 'shop'] } });
    expect(await helmSourceAfterAudit()).to.include({ state: 'Ok', message: '1 release, only in apiaudit and shop.' });
  });
}

/** These take the chart out of the cluster first, and so come last. */
function arrivesOtherWays(current: () => Release, major: Release['major']): void {
  const stored = () => current().plane.kubectl(['get', 'aap/default', 'apiusages/kept', '-o=jsonpath={..uid}']);
  const policy = () => current().plane.json('GET', `${POLICIES}/default`);

  async function startAfresh(): Promise<void> {
    await current().stopPods();
    await current().plane.apply(namespace('apiaudit'));
    await current().helm('uninstall', 'apiaudit', '--ignore-not-found');
    await current().plane.kubectl(['delete', '--ignore-not-found', `--filename=${ROOT}crds`]);
    await eventually(async () => expect(await current().plane.kubectl(['api-versions'])).not.to.contain('apiaudit'));
  }

  /** Its hook can lose the race with its CRD, and then needs a second run. */
  async function installReleased(): Promise<void> {
    await startAfresh();
    await current()
      .deploy({}, RELEASED_CHART)
      .catch(() => current().deploy({}, RELEASED_CHART));
    await current().plane.apply({ ...STORED_USAGE, metadata: { name: 'kept' } });
  }

  // `npm test` tries these with one Helm only.
  const tag = major === 4 ? ' @long' : '';

  it(`upgrades from a first install of release 0.1, with its policy, its edits and its calls${tag}`, async () => {
    await installReleased();
    await current().plane.json('PATCH', `${POLICIES}/default`, { body: { spec: { waivers: WAIVERS } } });
    const before = await stored();
    await current().deploy({ policy: { spec: { lookback: '3d' } } });
    await current().startPod();
    await eventually(async () => expect((await policy()).spec).to.deep.include({ lookback: '3d', waivers: WAIVERS }));
    await auditNow(current().plane, 'default');
    expect(await stored()).to.equal(before);
    const { callers } = await current().plane.json('GET', '/apis/apiaudit.dev/v1/apiusages/kept');
    expect(callers).to.deep.equal(STORED_USAGE.callers);
  });

  it(`upgrades from release 0.1 once that holds the policy${tag}`, async () => {
    await installReleased();
    await current().deploy({}, RELEASED_CHART);
    const before = await stored();
    await current().deploy({ policy: { spec: { lookback: '3d' } } });
    expect((await policy()).spec.lookback).to.equal('3d');
    expect(await stored()).to.equal(before);
  });

  if (major === 4) {
    it('upgrades from release 0.2 while its operator runs @long', async function () {
      if (!(await hasLastRelease())) this.skip();
      const { plane } = current();
      const released = await buildLastRelease(plane.folder);
      const log = join(plane.folder, 'followed.log');
      const values = { extraArgs: [`--audit-log=${log}`] };
      let calls = 0;
      /** Each audit has one more call to count. */
      const audit = async () => {
        appendFileSync(log, jsonLines([auditEvent({ user: 'late', code: 404 })]));
        const { auditedBy, conditions = [], findings = [] } = await auditNow(plane, 'default');
        expect(findings.flatMap(({ caller }) => (caller?.username === 'late' ? caller.requests : []))).to.deep.equal([
          ++calls,
        ]);
        const { id, firstSeen } = findings.find(({ object }) => object?.name === 'probed') ?? {};
        return { auditedBy, audited: conditions[0].status, id, firstSeen };
      };
      writeFileSync(log, '');
      await startAfresh();
      await plane.apply(
        deployment('probed', {}, { volumes: [{ name: 'code', gitRepo: { repository: 'https://git.example' } }] }),
      );
      await current().deploy(values, join(released, '../../../charts/apiaudit'));
      await plane.apply({ ...STORED_USAGE, metadata: { name: 'kept' } });
      await current().startPod(released);
      await eventually(policy);
      await plane.json('PATCH', `${POLICIES}/default`, { body: { spec: { waivers: WAIVERS } } });
      const [before, first] = [await stored(), await audit()];
      expect(first)
        .to.include({ auditedBy: undefined, audited: 'True' })
        .and.have.property('firstSeen')
        .that.is.a('string');

      await current().deploy(values);
      expect(await audit(), 'the old operator under the new CRDs').to.deep.equal(first);
      await current().stopPods();
      await current().startPod();
      expect(await audit()).to.deep.equal({ ...first, auditedBy: VERSION });
      expect(await stored()).to.equal(before);
      expect((await policy()).spec.waivers).to.deep.equal(WAIVERS);
      expect((await plane.json('GET', '/apis/apiaudit.dev/v1/apiusages/kept')).callers).to.deep.equal(
        STORED_USAGE.callers,
      );
    });
    // Both render the same text.
    return;
  }
  it('installs from helm template and kubectl apply, and brings a deleted policy back', async () => {
    await startAfresh();
    const { plane } = current();
    const rendered = await renderChart(
      { listenHost: '127.0.0.1', metrics: { port: await freePort() } },
      `--kube-version=${plane.release}`,
    );
    await plane.kubectl(['apply', '--filename=-'], rendered);
    await current().startPod();
    await eventually(() => statusOf(plane, 'default'));
    await plane.apply({ ...STORED_USAGE, metadata: { name: 'kept' } });
    const before = await stored();
    await plane.kubectl(['apply', '--filename=-'], rendered);
    expect(await stored()).to.equal(before);
    await plane.json('DELETE', `${POLICIES}/default`);
    await eventually(policy);
    await current().stopPods();
  });
}

describe('the chart, with Helm 4 on 1.34', () => {
  let release: Release;
  withControlPlane({ release: '1.34', auditLog: false }, (plane) => (release = new Release(plane, 4)));
  afterEach(() => release.stopPods());

  installsAndAudits(() => release);

  it('may list a retired custom resource once rbac.extraResources names it', async () => {
    const policy = { spec: { retiredApis: [{ apiVersion: 'example.com/v1beta1' }] } };
    const gaps = async () => findingsOf(await auditNow(release.plane, 'default'), 'source-gap').map(({ fix }) => fix);
    await release.deploy({ policy });
    await release.startPod();
    await eventually(async () => expect((await gaps()).join()).to.contain('rbac.extraResources'));
    const extraResources = [{ apiGroups: ['example.com'], resources: ['widgets'], verbs: ['list'] }];
    await release.deploy({ policy, rbac: { extraResources } });
    expect(await gaps()).to.deep.equal([]);
  });

  it('receives events with a token and a certificate from Secrets, in a pod that passes the restricted level', async () => {
    const { plane } = release;
    const port = await freePort();
    await plane.apply(namespace('apiaudit'));
    await plane.kubectl(['create', 'secret', 'generic', 'sender', '-n=apiaudit', '--from-literal=token=open-sesame']);
    const pair = [`--cert=${plane.caFile}`, `--key=${join(plane.folder, 'apiserver.key')}`];
    await plane.kubectl(['create', 'secret', 'tls', 'serving', '-n=apiaudit', ...pair]);
    const receiver = { enabled: true, port, tokenSecret: 'sender', tlsSecret: 'serving' };
    await release.deploy({ replicas: 2, receiver, networkPolicy: { enabled: true }, dashboard: { enabled: true } });
    await release.startPod();
    const agent = new Agent({ ca: readFileSync(plane.caFile) });
    const post = { method: 'POST', agent, headers: { authorization: 'Bearer open-sesame' }, timeout: 10_000 };
    await eventually(async () => {
      const response = await send(new URL(`https://127.0.0.1:${port}/audit`), post, JSON.stringify(auditEvent()));
      expect(response.resume().statusCode).to.equal(200);
    });

    await plane.apply(namespace('strict', { 'pod-security.kubernetes.io/enforce': 'restricted' }));
    const { spec } = (await plane.json('GET', DEPLOYMENT)).spec.template;
    const admit = async (podSpec: object) => {
      const body = { metadata: { name: 'probe' }, spec: podSpec };
      return (await plane.request('POST', '/api/v1/namespaces/strict/pods?dryRun=All', { body })).code;
    };
    expect([await admit(spec), await admit({ ...spec, securityContext: {} })]).to.deep.equal([201, 403]);
  });

  arrivesOtherWays(() => release, 4);
});

describe('the chart, with Helm 3 on 1.21', () => {
  let release: Release;
  withControlPlane({ release: '1.21' }, (plane) => (release = new Release(plane, 3)));
  after(() => release?.stopPods());

  installsAndAudits(() => release);

  it('upgrades the CRDs with the chart', async () => {
    const newer = join(release.plane.folder, 'newer-chart');
    cpSync(CHART, newer, { recursive: true });
    const file = join(newer, 'files/crds/apiauditpolicies.apiaudit.dev.yaml');
    writeFileSync(file, readFileSync(file, 'utf8').replace('- aap', '- newer'));
    await release.deploy();
    await release.deploy({}, newer);
    const shortNames = ['get', 'crd', 'apiauditpolicies.apiaudit.dev', '-o=jsonpath={.spec.names.shortNames}'];
    expect(await release.plane.kubectl(shortNames)).to.equal('["newer"]');
  });

  it('has nothing that a scan finds wrong', async () => {
    await release.deploy({ replicas: 2, networkPolicy: { enabled: true } });
    const { findings } = await scan(release.plane, '--target=1.34');
    expect(
      findings.filter((finding) => /apiaudit/.test(JSON.stringify([finding.object, finding.owner]))),
    ).to.deep.equal([]);
  });

  describe('with two replicas and a real Prometheus', () => {
    const CALLER = 'system:serviceaccount:shop:checkout';
    const FIRING = 'ALERTS{alertstate="firing", alertname="ApiAuditBlockingApiInUse"}';
    let leader: Pod;
    let standby: Pod;
    let prometheus: Prometheus;
    let alertmanager: Alertmanager;
    let token: string;

    const listRoles = (version: string, program = 'checkout') =>
      release.plane.json('GET', `/apis/rbac.authorization.k8s.io/${version}/namespaces/shop/roles`, {
        token,
        headers: { 'user-agent': program },
      });
    const requestsIn = (metrics: string) =>
      Number(new RegExp(`^apiaudit_deprecated_api_requests\\{.*${CALLER}.* (\\d+)$`, 'm').exec(metrics)?.[1]);

    beforeOrSkip(async () => {
      const { plane } = release;
      token = await plane.serviceAccountToken('shop', 'checkout');
      await plane.grant('shop', 'checkout', 'cluster-admin');
      await plane.apply(
        namespace('shop', { team: 'web' }),
        deployment('checkout', { namespace: 'shop' }, { serviceAccountName: 'checkout' }),
      );
      for (let call = 0; call < 3; call++) await listRoles('v1beta1');

      const policy = { spec: { teamLabel: 'team', quietPeriod: '1s' } };
      const values = { replicas: 2, policy, extraArgs: [`--audit-log=${plane.auditLog}`] };
      await release.deploy(values);
      leader = await release.startPod();
      await statusOf(plane, 'default');
      await release.deploy(values);
      standby = await release.startPod();

      // The chart's rules, with their minutes of waiting cut to seconds.
      const { spec } = await chartObject('PrometheusRule', { prometheusRule: { enabled: true } });
      const hurried = JSON.stringify(spec)
        .replaceAll('[5m]', '[3s]')
        .replace(/\[20m:1m\]([^>]*)> 15/g, '[20s:1s]$1> 1')
        .replaceAll('"for":"15m"', '"for":"1s"');
      alertmanager = await startAlertmanager();
      prometheus = await startPrometheus({
        alerting: { alertmanagers: [{ static_configs: [{ targets: [alertmanager.address] }] }] },
        rule_files: [yamlFile(plane, JSON.parse(hurried))],
        scrape_configs: [{ job_name: 'apiaudit', static_configs: [{ targets: [leader.address, standby.address] }] }],
      });
    });
    after(() => Promise.all([prometheus?.stop(), alertmanager?.stop(), release.stopPods()]));

    it('fires an alert that names the caller, its namespace and its team', async () => {
      await eventually(async () => {
        const [alert, ...others] = await prometheus.query(FIRING);
        expect(alert?.metric).to.include({ username: CALLER, namespace: 'shop', team: 'web', resource: 'roles' });
        expect(others).to.deep.equal([]);
      });
    });

    it("routes a team's alerts to it by the manual's route, with the rule, the deadline and a command", async () => {
      const blocked = () =>
        alertmanager.delivered.filter(({ labels }) => labels.alertname === 'ApiAuditBlockingApiInUse');
      await eventually(() => expect(blocked().map(({ labels }) => labels.team)).to.contain('web'));
      const { labels, annotations } = blocked().find((alert) => alert.labels.team === 'web')!;
      expect(labels).to.include({ rule: 'deprecated-api-call', removed_in: '1.22' });
      expect(annotations.command).to.equal('apiaudit report default -n shop');
      for (const { receiver, labels } of alertmanager.delivered) {
        expect(receiver).to.equal(labels.team === 'web' ? 'web-team' : 'platform-team');
      }
    });

    it('answers every query of the dashboard with data', async () => {
      const { panels, templating } = JSON.parse(readFileSync(`${CHART}/files/dashboard.json`, 'utf8'));
      expect(templating.list.map(({ name }) => name)).to.deep.equal(['datasource', 'cluster', 'policy', 'team']);
      const queries = [
        ...panels.flatMap(({ targets }) => targets.map(({ expr }) => expr)),
        ...templating.list.slice(1).map(({ query }) => /^label_values\((.*), \w+\)$/.exec(query)?.[1]),
      ];
      for (const query of queries) {
        // No upgrade is under way here. `dashboard.test.ts` gives those panels one.
        const hasData = !/apiaudit_(upgrade_|broken_now|roll_phase|roll_nodes)/.test(query);
        await eventually(async () => {
          const answer = await prometheus.query(query.replace(/\$(cluster|policy|team)/g, '.*'));
          expect(answer.length > 0, query).to.equal(hasData);
        });
      }
    });

    story('keeps the calls through a failover, a repair and an uninstall', (step) => {
      step('has the standby take over from a killed leader within 30 s, with counts intact', async () => {
        await eventually(async () => expect(requestsIn(await leader.metrics())).to.equal(3));
        await eventually(async () =>
          expect(await standby.metrics())
            .to.contain('apiaudit_leader 0')
            .and.not.contain('apiaudit_verdict{'),
        );
        await leader.stop('SIGKILL');
        // As another program, since a pause between one program's calls would lengthen the silence that it has to keep.
        await listRoles('v1beta1', 'job');
        await eventually(async () => expect(requestsIn(await standby.metrics())).to.equal(4), 30_000);
      });

      step('clears the alert once the caller has moved to the replacement', async () => {
        await eventually(async () => expect(await prometheus.query(FIRING)).to.have.length(1));
        for (const program of ['checkout', 'job']) await listRoles('v1', program);
        await eventually(async () => expect((await auditNow(release.plane, 'default')).verdict).to.equal('Ready'));
        await eventually(async () => expect(await prometheus.query(FIRING)).to.deep.equal([]));
      });

      step('leaves the CRDs, the policy and the calls when uninstalled, and installs over them', async () => {
        await release.stopPods();
        await release.helm('uninstall', 'apiaudit');
        const left = await release.plane.kubectl(['get', 'aap,apiusages', '-o', 'name']);
        expect(left).to.contain('roles.v1beta1.rbac').and.contain('apiauditpolicy');
        await release.deploy();
      });
    });
  });

  describe('uninstalled', () => arrivesOtherWays(() => release, 3));
});
