import { expect } from 'chai';
import { apiaudit } from '../support/cli.js';
import type { ControlPlane } from '../support/control-plane.js';
import { crd, cronJob, role } from '../support/objects.js';
import {
  applyPolicy,
  auditNow,
  installCrds,
  POLICIES,
  startOperator,
  statusOf,
  statusWhen,
  type RunningOperator,
} from '../support/operator.js';
import { eventually } from '../support/processes.js';
import { scan, severities } from '../support/scan.js';
import { useCleanUp, withControlPlane } from '../support/suite.js';

describe('the operator', () => {
  let plane: ControlPlane;
  let operator: RunningOperator;
  const gate = (...args: string[]) => apiaudit(['gate', ...args, `--kubeconfig=${plane.kubeconfig}`]);
  const logged = () =>
    operator
      .output()
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  const conditions = async (name: string) =>
    Object.fromEntries(
      (await statusOf(plane, name)).conditions!.map(({ type, status, reason }) => [type, `${status} ${reason}`]),
    );

  withControlPlane({ release: '1.21' }, async (started) => {
    plane = started;
    await installCrds(plane);
    await plane.apply(role('stale', 'v1beta1'));
    operator = await startOperator(plane);
    await plane.apply({ apiVersion: 'apiaudit.dev/v1', kind: 'ApiAuditPolicy', metadata: { name: 'main' } });
    await statusOf(plane, 'main');
  });
  after(() => operator?.stop());
  const afterwards = useCleanUp();

  /** A policy that lasts as long as the test. */
  async function ownPolicy(name: string, spec: object): Promise<void> {
    await applyPolicy(plane, name, spec);
    afterwards(() => plane.request('DELETE', `${POLICIES}/${name}`));
  }

  async function turnReady(): Promise<void> {
    await plane.apply(role('stale', 'v1'));
    await applyPolicy(plane, 'main', { interval: '1s', lookback: '2s' });
    await eventually(async () => expect((await statusOf(plane, 'main')).verdict).to.equal('Ready'));
  }

  it('audits a policy with no spec at all, and names what will break in its status', async () => {
    const status = await statusOf(plane, 'main');
    expect(status).to.include({
      verdict: 'Blocked',
      clusterVersion: '1.21',
      targetVersion: '1.22',
      omittedFindings: 0,
    });
    expect(severities(status, 'deprecated-api-object')).to.deep.equal({ stale: 'Blocker' });
    expect(await conditions('main')).to.deep.equal({
      Audited: 'True Succeeded',
      UpgradeReady: 'False Blocked',
      RollHealthy: 'True Healthy',
    });
    expect(await plane.kubectl(['get', 'aap'])).to.match(
      /TARGET +VERDICT +BLOCKERS +WARNINGS +LAST AUDIT +STATUS +SAFE THROUGH +UPGRADE +ROLL +ROLL HEALTH\nmain +1\.22 +Blocked +2 /,
    );
  });

  it('finds what scan finds', async () => {
    const ids = ({ findings }: { findings?: { id: string }[] }) => findings?.map(({ id }) => id);
    expect(ids(await scan(plane, '--policy=main'))).to.deep.equal(ids(await statusOf(plane, 'main')));
  });

  it('exports the verdict and the findings', async () => {
    await eventually(async () =>
      expect((await operator.metrics()).split('\n')).to.include.members([
        'apiaudit_verdict{policy="main",target_version="1.22",verdict="Blocked"} 1',
        'apiaudit_verdict{policy="main",target_version="1.22",verdict="Ready"} 0',
        'apiaudit_findings{policy="main",rule="deprecated-api-object",severity="Blocker",finding_namespace="default",team=""} 1',
        'apiaudit_source_up{policy="main",source="objects"} 1',
        'apiaudit_queue_depth 0',
      ]),
    );
  });

  it('turns Ready by itself once the object is fixed and the counter stops rising, and marks that with an Event', async () => {
    await turnReady();
    await eventually(async () => expect(await operator.metrics()).to.not.contain('severity="Blocker"'));
    await eventually(async () => {
      const { items } = await plane.json(
        'GET',
        '/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=main',
      );
      expect(items.map(({ reason }: { reason: string }) => reason)).to.have.members(['Blocked', 'Ready']);
    });
  });

  it('stalls an invalid policy with the reason, and recovers when it is mended', async () => {
    await ownPolicy('odd', { lookback: '90d' });
    expect(await conditions('odd')).to.include({ Stalled: 'True InvalidSpec', UpgradeReady: 'Unknown InvalidSpec' });
    expect((await gate('odd')).stdout).to.contain('lookback must be between 1s and 35d');

    await applyPolicy(plane, 'odd', { targetVersion: '1.20' });
    expect(await conditions('odd')).to.include({ Stalled: 'True TargetPassed' });
    await eventually(async () => expect(await operator.metrics()).to.not.contain('apiaudit_verdict{policy="odd"'));
    await applyPolicy(plane, 'odd', {});
    expect(await conditions('odd')).to.not.have.property('Stalled');
  });

  it('keeps the status of a suspended policy, and drops the series of a deleted one', async () => {
    await ownPolicy('paused', {});
    await statusOf(plane, 'paused');
    await applyPolicy(plane, 'paused', { suspend: true });
    expect(await conditions('paused')).to.include({ Audited: 'False Suspended', UpgradeReady: 'False Blocked' });
    expect((await gate('paused')).stdout).to.contain('not being audited (Suspended)');
    await applyPolicy(plane, 'paused', {});
    await statusOf(plane, 'paused');
    await eventually(async () => expect(await operator.metrics()).to.contain('policy="paused"'));
    await plane.json('DELETE', `${POLICIES}/paused`);
    await eventually(async () => expect(await operator.metrics()).to.not.contain('policy="paused"'));
  });

  it('puts the Event of a custom resource on it, and not on the built-in object of its kind and name', async () => {
    const services = crd('serving.knative.dev', 'Service', [{ name: 'v1' }, { name: 'v2' }]);
    await plane.apply(services, {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'web' },
      spec: { clusterIP: 'None' },
    });
    await ownPolicy('retiring', { retiredApis: [{ apiVersion: 'serving.knative.dev/v1' }] });
    await statusOf(plane, 'retiring');
    await eventually(() =>
      plane.apply({ apiVersion: 'serving.knative.dev/v1', kind: 'Service', metadata: { name: 'web' }, spec: { a: 1 } }),
    );
    await eventually(async () => {
      const { items } = await plane.json(
        'GET',
        '/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=web',
      );
      expect(items.map(({ involvedObject }) => involvedObject.apiVersion.split('/')[0])).to.deep.equal([
        'serving.knative.dev',
      ]);
    });
  });

  describe('once it is Ready', () => {
    before(turnReady);

    it('passes the gate only for the audited target', async () => {
      expect(await gate('main', '--target=1.22')).to.include({ code: 0 });
      const other = await gate('main', '--target=1.23');
      expect([other.code, other.stdout]).to.deep.equal([
        3,
        'Unknown  main: the last audit was for the target 1.22, not 1.23\n',
      ]);
      expect(await gate('nobody')).to.include({ code: 2 });
    });

    it('carries on when the API server is killed, and moves `next` on when it comes back upgraded', async () => {
      const saysReady = /policy="main".*verdict="Ready"\} 1/;
      await ownPolicy('pinned', { targetVersion: '1.21', interval: '1s' });
      await eventually(async () => expect(await operator.metrics()).to.match(saysReady));
      await plane.stopApiServer();
      // It says Unknown once an audit fails, or nothing once it cannot renew the Lease, whichever comes first.
      await eventually(async () => expect(await operator.metrics()).to.not.match(saysReady)).finally(() =>
        plane.restart('1.22'),
      );
      await eventually(async () =>
        expect(await statusOf(plane, 'main')).to.include({ targetVersion: '1.23', verdict: 'Ready' }),
      );
      await eventually(async () => expect(await conditions('pinned')).to.include({ Stalled: 'True TargetPassed' }));
      expect(await auditNow(plane, 'main')).to.include({ clusterVersion: '1.22' });
    });

    it('notices that etcd was restored from a backup, and lists again', async () => {
      const verdictIs = (wanted: string) => statusWhen(plane, 'main', ({ verdict }) => verdict === wanted);
      await applyPolicy(plane, 'main', { targetVersion: '1.25', interval: '24h', lookback: '1s' });
      await statusOf(plane, 'main');
      await verdictIs('Ready');
      // The operator is frozen, so the backup has the old CronJob beside a status that says Ready.
      operator.child.kill('SIGSTOP');
      afterwards(() => operator.child.kill('SIGCONT'));
      await plane.apply(cronJob('restored', 'batch/v1beta1'));
      const restore = plane.backUpEtcd();
      await plane.kubectl(['delete', 'cronjob/restored']);
      operator.child.kill('SIGCONT');
      for (let writes = 0; writes < 300; writes++)
        await plane.json('PATCH', '/api/v1/namespaces/default', { body: { metadata: { labels: { n: `${writes}` } } } });
      await auditNow(plane, 'main');
      await restore();
      await statusWhen(plane, 'main', (status) => severities(status, 'deprecated-api-object').restored === 'Blocker');
    });
  });

  describe('on SIGTERM', () => {
    it('exits cleanly and frees the Lease, after which the gate and the report say Unknown', async () => {
      expect(await operator.stop('SIGTERM')).to.equal(0);
      expect(logged().at(-1)).to.include({ level: 'info', message: 'stopped' });
      const lease = await plane.json('GET', '/apis/coordination.k8s.io/v1/namespaces/default/leases/apiaudit');
      expect(lease.spec.holderIdentity).to.equal('');
      const answers = await Promise.all([
        gate('main'),
        apiaudit(['report', 'main', `--kubeconfig=${plane.kubeconfig}`]),
      ]);
      expect(answers.map(({ code }) => code)).to.deep.equal([3, 3]);
      for (const { stdout } of answers) expect(stdout).to.contain('no operator is running');
    });
  });
});
