import { expect } from 'chai';
import type { PolicyStatus } from '../../src/api/policy.js';
import { parseDuration } from '../../src/text/duration.js';
import { apiaudit } from '../support/cli.js';
import type { ControlPlane } from '../support/control-plane.js';
import { namespace } from '../support/objects.js';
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
import { findingsOf, scan, severities } from '../support/scan.js';
import type { StandInNodes } from '../support/stand-in-nodes.js';
import { story, useCleanUp, withControlPlane } from '../support/suite.js';
import { plantUpgradeScene, POLICY, relaxBudget, repairShop, workload } from '../support/upgrade-scene.js';

describe('the operator, through a real upgrade and node roll', () => {
  let plane: ControlPlane;
  let nodes: StandInNodes;
  let operator: RunningOperator;
  const gate = (policy = 'main') => apiaudit(['gate', policy, `--kubeconfig=${plane.kubeconfig}`]);
  const when = (check: (status: PolicyStatus) => unknown) => statusWhen(plane, 'main', check);
  const broken = ({ findings = [] }: PolicyStatus) =>
    findings
      .filter(({ brokenNow }) => brokenNow)
      .map(({ severity, rule, object }) => `${severity} ${rule} ${object?.name}`);
  const BROKEN = [
    'Blocker upgrade-regression search',
    'Blocker upgrade-regression queue',
    'Blocker tightened-validation checkout',
  ];

  withControlPlane({ release: '1.33', scheduler: true, auditLog: false }, async (started) => {
    plane = started;
    const queue = { ...workload('queue', 'shop', 'general', {}, 1), kind: 'StatefulSet' };
    Object.assign(queue.spec.template.spec, { priorityClassName: 'high' });
    const priority = {
      apiVersion: 'scheduling.k8s.io/v1',
      kind: 'PriorityClass',
      metadata: { name: 'high' },
      value: 10,
    };
    nodes = await plantUpgradeScene(plane, priority, queue, workload('canary', 'shop', 'general'));
    await installCrds(plane);
    operator = await startOperator(plane);
    await applyPolicy(plane, 'main', POLICY);
  });
  after(() => Promise.all([operator?.stop(), nodes?.stop()]));
  const afterwards = useCleanUp();

  it('predicts one break, and gates each hop with the policy of the plan', async () => {
    await applyPolicy(plane, 'plan', { ...POLICY, targetVersion: '1.36' });
    afterwards(() => plane.kubectl(['delete', 'aap/plan']));
    const status = await statusOf(plane, 'main');
    const [{ severity }] = findingsOf(status, 'tightened-validation');
    expect([severity, status.summary?.blockers, status.upgrade]).to.deep.equal(['Blocker', 1, undefined]);
    await statusOf(plane, 'plan');
    const answers = await Promise.all(
      ['1.33', '1.34', '1.37'].map((target) =>
        apiaudit(['gate', 'plan', `--kubeconfig=${plane.kubeconfig}`, `--target=${target}`]),
      ),
    );
    expect(answers.map(({ code }) => code)).to.deep.equal([0, 1, 3]);
    expect(answers[1].stdout).to.match(/Waived: 1 blocker.*watched for only/);
  });

  it('has the API server refuse a malformed spec', async () => {
    const waiver = { rule: 'drain-blocked', reason: 'Known' };
    const codeOf = async (spec: object) =>
      (
        await plane.request('POST', `${POLICIES}?dryRun=All`, {
          body: { apiVersion: 'apiaudit.dev/v1', kind: 'ApiAuditPolicy', metadata: { name: 'x' }, spec },
        })
      ).code;
    const malformed = [
      { waivers: [{ reason: 'Matches everything' }] },
      { waivers: [{ ...waiver, callsBefore: 'yesterday', expires: '2027-02-01' }] },
      { waivers: [{ ...waiver, expires: '2027-02-30' }] },
      { addOns: [{ name: 'billing', images: ['billing'] }] },
      { disabledSources: ['objects'] },
      { interval: '0s' },
      { targetVersion: '1.3' },
      { targetVersion: '2.0' },
    ];
    expect(await Promise.all(malformed.map(codeOf))).to.deep.equal(malformed.map(() => 422));
    const valid = {
      targetVersion: 'v4.19',
      addOns: [{ name: 'a', images: ['a'], retired: 'Gone' }],
      waivers: [waiver, { ...waiver, release: '1.34', callsBefore: '2027-01-05T10:00:00Z' }],
    };
    expect(await codeOf(valid)).to.equal(201);
  });

  story('follows it from the new control plane to the last node', (step) => {
    step('notices the new control plane unasked, and keeps the Blocker that it has reached', async () => {
      const [{ id, firstSeen }] = findingsOf(await statusOf(plane, 'main'), 'tightened-validation');
      await plane.restart('1.34');
      const status = await when(
        ({ upgrade, conditions }) => upgrade?.phase === 'Nodes' && conditions?.[0].status === 'True',
      );
      expect(status.upgrade).to.deep.include({ from: '1.33', to: '1.34', nodes: { upgraded: 0, total: 2 } });
      expect(findingsOf(status, 'tightened-validation')[0]).to.include({ id, firstSeen, severity: 'Blocker' });
      expect([status.targetVersion, broken(status)]).to.deep.equal(['1.35', []]);
      expect(severities(await scan(plane), 'tightened-validation')).to.deep.equal({ checkout: 'Blocker' });
      expect(await plane.kubectl(['get', 'aap'])).to.match(/UPGRADE +ROLL +ROLL HEALTH\nmain .* Nodes +Nodes/);
    });

    step('ends a waiver with the hop that it was written for', async () =>
      expect(findingsOf(await statusOf(plane, 'main'), 'drain-blocked').map(({ waiver }) => waiver)).to.deep.equal([
        undefined,
      ]),
    );

    step(
      'takes neither nodes that are only cordoned for a stall, nor a bad new template for a regression',
      async () => {
        await plane.kubectl(['set', 'image', '-n', 'shop', 'deployment/canary', 'app=registry.example.com/canary:bad']);
        await nodes.add('general-new');
        await plane.kubectl(['cordon', 'general-old', 'data-old']);
        const settledBy =
          Date.parse((await auditNow(plane, 'main')).generatedAt ?? '') + parseDuration(POLICY.settleTime);
        const status = await eventually(async () => {
          const latest = await auditNow(plane, 'main');
          expect(Date.parse(latest.generatedAt ?? '')).to.be.above(settledBy);
          return latest;
        });
        expect([status.upgrade?.phase, broken(status)]).to.deep.equal(['Nodes', []]);
        expect(status.memory?.unhealthy?.map(({ object }) => object)).to.have.members([
          'Deployment shop/canary',
          'Deployment shop/reports',
        ]);
      },
    );

    step('reports what the roll breaks, first and with the reasons, and not the old fault', async () => {
      await plane.kubectl(['delete', 'priorityclass/high']);
      await nodes.drain('general-old');
      await nodes.remove('general-old');
      const status = await when((one) => expect(broken(one)).to.have.members(BROKEN));
      expect(broken({ findings: status.findings?.slice(0, 3) })).to.have.length(3);
      const [queue, search] = findingsOf(status, 'upgrade-regression');
      expect(search).to.include({ team: 'shop', breaksIn: '1.34' }).and.have.property('brokenSince');
      expect([queue.message, search.message].join()).to.match(
        /no PriorityClass with name high.*CrashLoopBackOff, after exit code 1/,
      );
      await eventually(async () =>
        expect(await operator.metrics()).to.contain(
          'apiaudit_broken_now{policy="main",rule="upgrade-regression",severity="Blocker",finding_namespace="shop",team="shop"} 2',
        ),
      );
      expect(broken(await scan(plane))).to.deep.equal(['Blocker tightened-validation checkout']);
    });

    step('stays red through a restart of the operator and of the workload', async () => {
      const { upgrade } = await statusOf(plane, 'main');
      await operator.stop();
      await plane.kubectl(['rollout', 'restart', '-n', 'shop', 'deployment/search']);
      operator = await startOperator(plane);
      const status = await auditNow(plane, 'main');
      expect([status.upgrade?.startedAt, broken(status).sort()]).to.deep.equal([upgrade?.startedAt, BROKEN.toSorted()]);
    });

    step('names the Pods and the budget that stall a drain, and closes the gate', async () => {
      await repairShop(plane);
      await plane.kubectl(['scale', '-n', 'shop', 'statefulset/queue', '--replicas=0']);
      await applyPolicy(plane, 'main', { ...POLICY, waivers: [{ rule: 'drain-blocked', reason: 'Known' }] });
      await nodes.add('data-new', { pool: 'data' });
      const drained = nodes.drain('data-old', '110s');
      const status = await when((one) => one.upgrade?.phase === 'Stalled' && broken(one).length === 1);
      expect(broken(status)).to.deep.equal(['Blocker upgrade-stalled ledger']);
      expect(status.findings?.[0].message).to.match(/data-old.*ledger-.*PodDisruptionBudget data\/ledger/);
      expect((await gate()).code).to.equal(1);
      await relaxBudget(plane);
      await drained;
    });

    step('is done once the last old node has gone, and has marked each phase with an Event', async () => {
      await nodes.remove('data-old');
      const status = await when(({ upgrade }) => upgrade?.phase === 'Done');
      expect([status.upgrade?.nodes, broken(status), (await gate()).code]).to.deep.equal([
        { upgraded: 2, total: 2 },
        [],
        0,
      ]);
      const { items } = await plane.json(
        'GET',
        '/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=main',
      );
      expect(items.map(({ reason }) => reason)).to.include.members(['UpgradeNodes', 'UpgradeStalled', 'UpgradeDone']);
    });
  });

  it('keeps the findings and metrics of a policy that stalls, marked stale', async () => {
    await plane.apply(namespace('keda'), workload('skewed', 'keda', 'data', { image: 'kedacore/keda:2.10.0' }));
    // The other namespaces may have Blockers, and a stale Blocked stays Blocked.
    await applyPolicy(plane, 'stalling', { namespaces: { include: ['keda'] } });
    const { findings } = await statusWhen(
      plane,
      'stalling',
      (status) => findingsOf(status, 'add-on-support').length === 1,
    );
    await applyPolicy(plane, 'stalling', { lookback: '90d' });
    expect(await statusOf(plane, 'stalling')).to.deep.include({ findings, stale: true, verdict: 'Unknown' });
    await eventually(async () =>
      expect(await operator.metrics())
        .to.contain('apiaudit_findings_stale{policy="stalling"} 1')
        .and.contain('policy="stalling",rule="add-on-support"'),
    );
    expect((await gate('stalling')).code).to.equal(3);
  });
});
