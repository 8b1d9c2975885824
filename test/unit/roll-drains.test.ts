import { expect } from 'chai';
import { HOUR, MINUTE, SECOND } from '../../src/text/duration.js';
import { brokenIn, NEW_KERNEL, onNewKernel, SimulatedCluster, type App } from '../support/simulated-cluster.js';

const started = (...apps: App[]) => new SimulatedCluster(['a', 'b'], apps).run();
const HELD = { name: 'ledger', replicas: 2, maxUnavailable: 0 };
const stalls = ({ report }: SimulatedCluster) => report.findings.filter(({ rule }) => rule === 'upgrade-stalled');
/** With a new node, so that a roll has begun. */
function rolling(...apps: App[]) {
  const cluster = started(...apps);
  cluster.spec = { waivers: [{ rule: 'drain-blocked', reason: 'Known' }] };
  cluster.addNode('new', NEW_KERNEL);
  return cluster.run(2 * MINUTE);
}

describe('a stall', () => {
  it('is a Blocker once no Pod has left for settleTime, and names the Pod and the budget', () => {
    const cluster = rolling(HELD, { name: 'web', replicas: 2 }).drain('a', 4 * MINUTE);
    expect([cluster.report.verdict, cluster.report.rollHealth?.health]).to.deep.equal(['Ready', 'Settling']);
    const { verdict, roll } = cluster.run(2 * MINUTE).report;
    expect([verdict, roll?.phase, roll?.health]).to.deep.equal(['Blocked', 'Stalled', 'Failing']);
    expect(stalls(cluster)[0].message).to.match(/node a cannot empty: ledger-\d+ .* PodDisruptionBudget shop\/ledger/);
  });

  it('is a held Pod that tolerates every taint', () => {
    const cluster = rolling({ ...HELD, podSpec: { tolerations: [{ operator: 'Exists' }] } });
    expect(cluster.drain('a', 6 * MINUTE).report.roll?.phase).to.equal('Stalled');
  });

  it('is not cleared by a Pod that is bound to the node since, nor by drains elsewhere', () => {
    const cluster = rolling(HELD, { name: 'web', replicas: 2 }).drain('a', 6 * MINUTE);
    cluster.node('a').isDraining = false;
    cluster.addApp({ name: 'debug' });
    cluster.run().pods.at(-1)!.node = cluster.node('a');
    cluster.reports = [];
    cluster.replace('new', 'newer', NEW_KERNEL).run(MINUTE);
    expect(new Set(cluster.reports.map(({ roll }) => roll?.phase))).to.deep.equal(new Set(['Stalled']));
  });

  it('is not a budget that is doing its job, which raises nothing at all', () => {
    const cluster = started({ name: 'web', replicas: 12, maxUnavailable: 1, startsIn: 2 * MINUTE });
    cluster.node('b').isCordoned = true;
    cluster.replace('a', 'c', NEW_KERNEL).replace('b', 'd', NEW_KERNEL).settle();
    expect([cluster.reports.flatMap(({ findings }) => findings), cluster.report.roll?.phase]).to.deep.equal([
      [],
      'Done',
    ]);
  });

  it('is not a node that waits its turn, or was cordoned before the operator came', () => {
    const waiting = rolling(HELD, { name: 'web', replicas: 2 });
    waiting.node('a').isCordoned = true;
    const before = new SimulatedCluster(['a', 'b'], [HELD]);
    before.node('a').isCordoned = true;
    before.run().addNode('new', NEW_KERNEL);
    expect([waiting, before].map((cluster) => cluster.run(HOUR, MINUTE).report.rollHealth?.health)).to.deep.equal([
      'Healthy',
      'Healthy',
    ]);
  });

  it('can be a webhook on evictions, but not one that sees everything and is up', () => {
    const phases = ['pods/eviction', '*/*'].map((resource) => {
      const cluster = rolling({ name: 'web', replicas: 2 });
      const rules = [{ apiGroups: [''], apiVersions: ['*'], operations: ['CREATE'], resources: [resource] }];
      cluster.objects = [
        {
          apiVersion: 'admissionregistration.k8s.io/v1',
          kind: 'ValidatingWebhookConfiguration',
          metadata: { name: 'guard' },
          webhooks: [{ name: 'guard', rules }],
        },
      ];
      cluster.node('a').isCordoned = true;
      return cluster.run(6 * MINUTE).report.roll?.phase;
    });
    expect(phases).to.deep.equal(['Stalled', 'Nodes']);
  });

  it('under Karpenter is a node with no cordon, which is explained and pages nobody', () => {
    const labels = { 'karpenter.sh/nodepool': 'default' };
    const cluster = new SimulatedCluster(
      [{ name: 'a', labels }],
      [HELD, { name: 'batch', annotations: { 'karpenter.sh/do-not-disrupt': 'true' } }],
    ).run();
    cluster.addNode('new', { labels, ...NEW_KERNEL });
    cluster.run(6 * MINUTE);
    expect(stalls(cluster).map(({ severity, message }) => `${severity} ${message}`)).to.deep.equal([
      'Warning Karpenter leaves the node a on the old build, as this has karpenter.sh/do-not-disrupt: "true".',
      'Warning Karpenter leaves the node a on the old build, as PodDisruptionBudget shop/ledger allows no eviction.',
    ]);
    expect([brokenIn(cluster.report), cluster.report.rollHealth?.health]).to.deep.equal([[], 'Healthy']);
  });
});

describe('a drain before any roll', () => {
  const FAULTS: Record<string, () => SimulatedCluster> = {
    'its Pods do not return': () => started({ name: 'pinned', runsOn: ({ name }) => name === 'a' }).drain('a'),
    'it is held': () => {
      const cluster = started(HELD);
      cluster.spec = { waivers: [{ rule: 'drain-blocked', reason: 'Known' }] };
      return cluster.drain('a', MINUTE);
    },
    'the node stays down': () => {
      const cluster = started().drain('a');
      cluster.node('a').lostAt = cluster.now;
      return cluster;
    },
    'the node is uncordoned while it is down': () => {
      const cluster = started().drain('a');
      cluster.node('a').lostAt = cluster.now;
      cluster.run().node('a').isCordoned = false;
      return cluster;
    },
    'the node is uncordoned before it is seen to be down': () => {
      const cluster = started().drain('a');
      cluster.node('a').isCordoned = false;
      cluster.run(50 * SECOND).node('a').lostAt = cluster.now;
      return cluster;
    },
    'no node of a new pool gets Ready, so that its Pods go to other old nodes': () => {
      const cluster = started({ name: 'web', replicas: 2 });
      cluster.addNode('new', { pool: 'next', ...NEW_KERNEL, readyAt: Infinity });
      expect(cluster.run(10 * MINUTE).report.rollHealth?.health).to.equal('Healthy');
      return cluster.drain('a');
    },
  };
  for (const [fault, play] of Object.entries(FAULTS)) {
    it(`is Failing if ${fault}, which pages nobody and leaves the verdict alone`, () => {
      const cluster = play();
      expect([cluster.settle(), brokenIn(cluster.report), cluster.events.at(-1)]).to.deep.equal([
        'Failing',
        [],
        'Ready',
      ]);
    });
  }

  it('has its failure become the Blocker of the roll that follows', () => {
    const cluster = started({
      name: 'pinned',
      runsOn: ({ name, kernel }) => name === 'a' && kernel !== NEW_KERNEL.kernel,
    }).drain('a');
    cluster.settle();
    Object.assign(cluster.node('a'), NEW_KERNEL, { isCordoned: false, isDraining: false });
    expect(brokenIn(cluster.run().report)).to.deep.equal(['Deployment pinned']);
  });

  it('is not blamed for a node that goes down long after it was uncordoned', () => {
    const cluster = started().drain('a');
    cluster.node('a').isCordoned = false;
    cluster.run(6 * MINUTE).node('a').lostAt = cluster.now;
    expect(cluster.run(10 * MINUTE).report.rollHealth?.health).to.equal('Healthy');
  });

  it('is not blamed for a node that was lost before its cordon, even once a roll begins', () => {
    const cluster = started();
    cluster.node('a').lostAt = cluster.now;
    cluster.run(10 * MINUTE, MINUTE).startDrain('a');
    expect(cluster.run().report.rollHealth?.health).to.equal('Healthy');
    cluster.addNode('new', NEW_KERNEL);
    expect(cluster.run(10 * MINUTE, MINUTE).report).to.include({ verdict: 'Ready' });
  });

  it('is blamed for a node that was cordoned and went down while no operator ran', () => {
    const cluster = started();
    Object.assign(cluster.node('a'), { isCordoned: true, lostAt: cluster.now + MINUTE });
    cluster.changeLeader();
    expect(cluster.run(10 * MINUTE, 10 * MINUTE).run().report.rollHealth?.health).to.equal('Failing');
  });

  it('is not a cordon that has stood for hours when a new pool is slow to boot', () => {
    const cluster = started()
      .drain('a')
      .run(2 * HOUR, HOUR);
    cluster.addNode('new', { pool: 'next', ...NEW_KERNEL, readyAt: cluster.now + 8 * MINUTE });
    expect(cluster.run(7 * MINUTE, MINUTE).report.rollHealth?.health).to.equal('Healthy');
  });

  it('is not held by a new pool that has been down for more than a day', () => {
    const cluster = started({ name: 'web', replicas: 2 });
    cluster.addNode('gpu', { pool: 'gpu', ...NEW_KERNEL, readyAt: Infinity });
    expect(
      cluster
        .run(25 * HOUR, HOUR)
        .drain('a')
        .settle(),
    ).to.equal('Healthy');
  });

  it('takes a deleted node for gone, and not for down', () => {
    const cluster = started({ name: 'web', replicas: 2 }).drain('a');
    cluster.node('a').lostAt = cluster.now;
    cluster.run().removeNode('a');
    expect(cluster.settle()).to.equal('Healthy');
  });
});

describe('roll health', () => {
  it('is Healthy a tenth of settleTime after the moved Pods are ready, and all of it after a restart', () => {
    const times = (['ready', 'stumbles'] as const).map((fate) => {
      const cluster = rolling({ name: 'web', replicas: 2, fate: onNewKernel(fate) });
      cluster.step = SECOND;
      const readyAt = cluster.drain('a').now + 15 * SECOND;
      return [cluster.settle(), (cluster.now - readyAt) / SECOND];
    });
    expect(times).to.deep.equal([
      ['Healthy', 30],
      ['Healthy', 300],
    ]);
  });

  it('waits for a replacement, though a scale-up has made up the number of ready Pods', () => {
    const cluster = rolling({ name: 'web', replicas: 2, fate: onNewKernel('unready') }).drain('a');
    cluster.update('web', { replicas: 4 });
    expect(cluster.settle()).to.equal('Failing');
  });

  it('waits for a replacement, though another replica has been sick for longer than the moved one has run', () => {
    const fate = (node) => (node.name === 'd' ? 'crashes' : onNewKernel('unready')(node));
    const cluster = new SimulatedCluster(['a', 'b', 'c', 'd'], [{ name: 'web', replicas: 4, fate }]).run();
    cluster.pods = cluster.pods.filter(({ node }) => node?.name !== 'a');
    expect(cluster.run(HOUR, MINUTE).replace('a', 'new', NEW_KERNEL).settle()).to.equal('Failing');
  });

  it('says what it waits for, and then how much has run on the new build', () => {
    const cluster = started({ name: 'web', replicas: 2 }, { name: 'agent', kind: 'DaemonSet', startsIn: MINUTE });
    cluster.addNode('new', NEW_KERNEL);
    const reason = () => cluster.report.rollHealth?.reason;
    expect((cluster.run(70 * SECOND), reason())).to.equal(
      'Waiting for DaemonSet shop/agent (its Pod on new is starting).',
    );
    expect((cluster.settle(), reason())).to.contain('Only DaemonSets have run on the new build');
    expect((cluster.drain('a'), reason())).to.equal(
      'Waiting for Deployment shop/web (1 of 2 Pods settled after leaving a).',
    );
    expect((cluster.settle(), reason())).to.contain('2 workloads have run on the new build');
  });

  it('lets a roll go on past a waived fault, and past what a later release will break', () => {
    const cluster = rolling(
      { name: 'web', replicas: 2, fate: onNewKernel('crashes') },
      { ...HELD, runsOn: ({ name }) => name === 'b' },
    );
    cluster.spec = { waivers: [{ rule: 'upgrade-regression', name: 'web', reason: 'Known' }] };
    cluster.reports = [];
    cluster.drain('a').run(10 * MINUTE);
    expect(new Set(cluster.reports.map(({ verdict, rollHealth }) => `${verdict} ${rollHealth?.health}`))).to.deep.equal(
      new Set(['Blocked Healthy']),
    );
  });
});
