import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import type { Report } from '../../src/api/report.js';
import { formatRelease } from '../../src/catalog/release.js';
import { TIGHTENINGS } from '../../src/catalog/validation/index.js';
import type { ServerRelease } from '../support/binaries.js';
import { ControlPlane } from '../support/control-plane.js';
import { deployChart } from '../support/helm.js';
import { deployment, flowSchema, namespace, pod, podSpec } from '../support/objects.js';
import { findingsOf, scan, severities } from '../support/scan.js';
import { withControlPlane } from '../support/suite.js';
import { autoscaler, collectionOf, EXAMPLES, NAMESPACES, refusedBy } from '../support/tightenings.js';

const RULE = 'tightened-validation';
const RUNNABLE = EXAMPLES.filter(({ tightening }) => TIGHTENINGS.get(tightening)?.proof !== 'release notes');
const OBJECTS = RUNNABLE.map(({ object }) => object);

describe('what a real upgrade refuses, from 1.25 to 1.34', () => {
  let plane: ControlPlane;
  let refused: Record<string, string> = {};

  withControlPlane({ release: '1.25', auditLog: false }, async (started) => {
    plane = started;
    const namespaces = Object.entries(NAMESPACES).map(([name, labels]) => namespace(name, labels));
    await plane.apply(...namespaces, ...OBJECTS);
    // As cert-manager's injector would.
    const clientConfig = { caBundle: readFileSync(plane.caFile, 'base64') };
    for (const { object } of RUNNABLE.filter(({ tightening }) => tightening === 'conversion-ca-bundle')) {
      const body = { spec: { conversion: { webhook: { clientConfig } } } };
      await plane.json('PATCH', `${collectionOf(object)}/${object.metadata.name}`, { body });
    }
    expect(await refusedBy(plane, OBJECTS)).to.deep.equal({});
  });

  /** What `after` newly refuses is exactly what the table says, and what the report foretold. */
  async function expectAgreement(report: Report, after: ControlPlane): Promise<void> {
    const before = refused;
    refused = await refusedBy(after, OBJECTS);
    const added = Object.entries(refused).filter(([name]) => !(name in before));
    const expected = RUNNABLE.filter(
      ({ tightening, caught }) =>
        caught && formatRelease(TIGHTENINGS.get(tightening)!.release) === report.targetVersion,
    );
    expect(added.map(([name]) => name)).to.have.members(expected.map(({ object }) => object.metadata.name));

    const findings = report.findings.filter(
      ({ breaksIn, object }) =>
        breaksIn === report.targetVersion && RUNNABLE.some((one) => one.object.metadata.name === object?.name),
    );
    // Endpoints are read only in files and Helm releases.
    const visible = added.filter(([name]) => !name.startsWith('endpoint-'));
    expect(severities({ findings }, RULE)).to.deep.equal(Object.fromEntries(visible));
  }

  /** In a whole run, the test before has left it there. */
  async function startFrom(release: ServerRelease): Promise<void> {
    if (plane.release === release) return;
    await plane.restart(release);
    refused = await refusedBy(plane, OBJECTS);
  }

  async function upgradeTo(release: ServerRelease): Promise<Report> {
    const report = await scan(plane, `--target=${release}`);
    await plane.restart(release);
    await expectAgreement(report, plane);
    return report;
  }

  const failureOf = (attempt: Promise<unknown>) => attempt.then(() => 'it worked', String);

  for (const [from, to] of [
    ['1.25', '1.29'],
    ['1.29', '1.30'],
    ['1.30', '1.31'],
  ] as const) {
    it(`agrees with ${to}`, () => startFrom(from).then(() => upgradeTo(to)));
  }

  it('agrees with 1.32, and doubts a Helm release that it may not read', async () => {
    await startFrom('1.31');
    await deployChart(plane, 'throttle', [flowSchema('throttle', 'v1beta3')]);
    await deployChart(plane, 'web', [deployment('web')]);
    const gapsWith = async (flag: string) => severities(await scan(plane, '--target=1.32', flag), 'source-gap');
    const gaps = await Promise.all(['--disable-source=helm', '--helm-namespace=baseline'].map(gapsWith));
    expect(gaps).to.deep.equal([{ throttle: 'Warning' }, { throttle: 'Warning' }]);

    expect(findingsOf(await upgradeTo('1.32'), 'source-gap')).to.deep.equal([]);
    expect(await failureOf(deployChart(plane, 'throttle', [flowSchema('throttle', 'v1')]))).to.contain('v1beta3');
  });

  it("agrees with 1.33, and with Helm on a chart's kubeVersion", async () => {
    await startFrom('1.32');
    const deploy = (name: string, kubeVersion: string) =>
      deployChart(plane, name, [], {
        files: { 'Chart.yaml': { apiVersion: 'v2', name, version: '1.0.0', kubeVersion } },
      });
    await deploy('console', '< 1.33.0-0');
    await deploy('portal', '>= 1.30-0, < 1.34');
    await plane.apply(
      deployment('strimzi', {}, { containers: [{ name: 'main', image: 'quay.io/strimzi/operator:0.43.0' }] }),
    );

    const report = await upgradeTo('1.33');
    expect(severities(report, 'chart-kube-version')).to.deep.equal({ console: 'Warning' });
    expect(severities(report, 'add-on-support')).to.deep.equal({ strimzi: 'Blocker' });
    expect(await failureOf(deploy('console', '< 1.33.0-0'))).to.contain('chart requires kubeVersion');
    await deploy('portal', '>= 1.30-0, < 1.34');
  });

  it('agrees with 1.34, on injected containers and Helm hooks too', async () => {
    await startFrom('1.33');
    const proxy = {
      name: 'proxy',
      image: 'proxy',
      lifecycle: { preStop: { httpGet: { host: 'localhost', port: 80 } } },
    };
    const injected = { containers: [...podSpec().containers, proxy] };
    const ownerReferences = [
      { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'orders-5d8f', uid: '1', controller: true },
    ];
    await plane.apply(
      deployment('orders', { namespace: 'baseline' }),
      pod('orders-5d8f-a', { namespace: 'baseline', ownerReferences }, injected),
      pod('bare', { namespace: 'baseline' }, injected),
    );
    const hook = { ...autoscaler({}), metadata: { name: 'hook', annotations: { 'helm.sh/hook': 'pre-upgrade' } } };
    const kept = { ...autoscaler({}), metadata: { name: 'kept' } };
    await deployChart(plane, 'hooked', [hook]);
    await deployChart(plane, 'plain', [kept]);

    const report = await upgradeTo('1.34');
    expect(severities(report, RULE)).to.include({
      orders: 'Blocker',
      bare: 'Blocker',
      hook: 'Blocker',
      kept: 'Warning',
    });
    const about = (name: string) => findingsOf(report, RULE).filter(({ object }) => object?.name === name);
    expect(about('kept').map(({ sources }) => sources)).to.deep.equal([['objects', 'helm']]);
    expect(about('orders')[0].fix).to.contain('spec.containers[1].lifecycle.preStop.httpGet.host of its Pods');
    expect(report.notChecked?.find(({ area }) => area.includes('Pod Security'))?.reason).to.contain(
      'default/probe-host-5',
    );

    expect(await failureOf(plane.apply(pod('again', { namespace: 'baseline' }, injected)))).to.contain('PodSecurity');
    expect(await failureOf(deployChart(plane, 'hooked', [hook]))).to.contain('must specify API group');
    await deployChart(plane, 'plain', [kept]);
  });

  it('agrees on 1.36 with a server that has its strict addresses turned on', async () => {
    await startFrom('1.34');
    const flags = ['--feature-gates=StrictIPCIDRValidation=true'];
    const strict = await ControlPlane.start({ release: '1.34', joining: plane, auditLog: false, flags });
    try {
      await expectAgreement(await scan(plane, '--target=1.36'), strict);
    } finally {
      await strict.stop();
    }
  });
});
