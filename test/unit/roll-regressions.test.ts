import { expect } from 'chai';
import { parseSettings } from '../../src/api/settings.js';
import { judgeWith } from '../../src/audit/judge.js';
import { DAY, formatTime, HOUR, MINUTE, SECOND } from '../../src/text/duration.js';
import {
  brokenIn,
  NEW_KERNEL,
  onNewKernel,
  SimulatedCluster,
  type App,
  type Fate,
} from '../support/simulated-cluster.js';

const SYSTEM = { priorityClassName: 'system-node-critical' };
const started = (...apps: App[]) => new SimulatedCluster(['a', 'b', 'c'], apps).run();
const onA = { runsOn: ({ name }) => name !== 'b' && name !== 'c' };
/** Replaces the first node, and waits for longer than settleTime. */
const rolled = (cluster: SimulatedCluster) => cluster.replace('a', 'new', NEW_KERNEL).run(8 * MINUTE);
const everBroken = ({ reports }: SimulatedCluster) => [...new Set(reports.flatMap(brokenIn))];
const regressions = ({ report }: SimulatedCluster) =>
  report.findings.filter(({ rule }) => rule === 'upgrade-regression');

describe('what a roll breaks', () => {
  const REASONS: [Fate, RegExp][] = [
    ['crashes', /keep crashing: CrashLoopBackOff, after exit code 1/],
    ['restarts', /keep crashing: exit code 1/],
    ['unready', /stay unready/],
    ['sandbox', /do not start: FailedCreatePodSandBox, no runtime for "sandboxed"/],
    ['refused', /the kubelet refuses its Pods: SysctlForbidden/],
  ];
  for (const kind of ['Deployment', 'StatefulSet', 'DaemonSet', 'Rollout', 'Kafka', 'Static'] as const) {
    for (const [fate, reason] of REASONS) {
      it(`is named for a ${kind} that ${fate}, with the node and the change, and its healthy twin is not`, () => {
        const cluster = rolled(
          started({ name: 'app', kind, ...onA, fate: onNewKernel(fate) }, { name: 'twin', kind, ...onA }),
        );
        expect(everBroken(cluster)).to.deep.equal([kind === 'Static' ? 'Pod app-new' : `${kind} app`]);
        const [finding] = regressions(cluster);
        expect(finding).to.include({ severity: 'Blocker', node: 'new', team: 'shop', failsRoll: true });
        expect(finding.message).to.match(reason).and.contain('the new kernel 6.12.40');
        expect([cluster.report.verdict, cluster.report.rollHealth?.health]).to.deep.equal(['Blocked', 'Failing']);
      });
    }
  }

  it('is a Blocker at one failing Pod of six, and the verdict is Unknown from the first crash', () => {
    const cluster = started({ name: 'web', replicas: 6, fate: onNewKernel('crashes') });
    const verdicts = rolled(cluster).reports.map(({ verdict, rollHealth }) => `${verdict} ${rollHealth?.health}`);
    expect([...new Set(verdicts)]).to.deep.equal([
      'Ready Healthy',
      'Ready Settling',
      'Unknown Settling',
      'Blocked Failing',
    ]);
  });

  it('is a Pod that has nowhere to go, or is never created, though the replica count has changed', () => {
    const cluster = started({ name: 'pinned', runsOn: ({ name }) => name === 'a' }, { name: 'refused', ...onA });
    for (const name of ['pinned', 'refused']) cluster.update(name, { replicas: 2 });
    cluster.run(MINUTE).addNode('new', NEW_KERNEL);
    cluster.run(MINUTE).update('refused', { replicas: 3, refusal: 'no PriorityClass with name high was found' });
    cluster.drain('a').run(6 * MINUTE);
    expect(regressions(cluster).map(({ message }) => message)).to.deep.equal([
      'Since the node a was drained, its Pods stay Pending: Unschedulable.',
      'Since the node a was drained, its Pods are refused: no PriorityClass with name high was found.',
    ]);
  });

  it('is a Pod that stays on a node which changes in place, and a static Pod that is gone from it', () => {
    const isOld = ({ kernel }) => kernel !== NEW_KERNEL.kernel;
    const cluster = started(
      { name: 'web', ...onA, fate: onNewKernel('crashes') },
      { name: 'proxy', kind: 'Static', runsOn: isOld },
    );
    Object.assign(cluster.node('a'), NEW_KERNEL);
    expect(brokenIn(cluster.run(6 * MINUTE).report)).to.have.members(['Deployment web', 'Pod proxy-a']);
    cluster.changeLeader();
    expect(brokenIn(cluster.run(HOUR, MINUTE).report)).to.have.members(['Deployment web', 'Pod proxy-a']);
  });

  it('is a CronJob at its first run on the new build, until it succeeds, but not one that never has', () => {
    const cluster = started(
      { name: 'backup', kind: 'CronJob', fate: onNewKernel('crashes') },
      { name: 'broken', kind: 'CronJob', fate: () => 'crashes' },
    );
    const runBoth = (on: string) => ['backup', 'broken'].forEach((name) => cluster.runJob(name, on));
    runBoth('a');
    cluster.replace('a', 'new', NEW_KERNEL).run(2 * DAY, HOUR);
    runBoth('new');
    const { verdict, rollHealth } = cluster.run(MINUTE).report;
    expect([verdict, rollHealth?.health]).to.deep.equal(['Unknown', 'Healthy']);
    cluster.pods = cluster.pods.filter(({ node }) => node?.name !== 'new');
    expect(brokenIn(cluster.run(5 * MINUTE).report)).to.deep.equal(['CronJob backup']);
    expect(regressions(cluster)[0].message).to.contain('its runs fail: exit code 1');
    runBoth('b');
    expect(brokenIn(cluster.run().report)).to.deep.equal([]);
  });

  it('is an APIService that is no longer available, though its Pod is ready', () => {
    const cluster = started({ name: 'metrics', ...onA });
    const service = { namespace: 'shop', name: 'metrics' };
    const api = (status: string) => ({
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: 'v1beta1.metrics.k8s.io' },
      spec: { service },
      status: {
        conditions: [
          { type: 'Available', status, reason: 'FailedDiscoveryCheck', lastTransitionTime: formatTime(cluster.now) },
        ],
      },
    });
    cluster.objects = [
      api('True'),
      { apiVersion: 'v1', kind: 'Service', metadata: service, spec: { selector: { app: 'metrics' } } },
    ];
    cluster.replace('a', 'new', NEW_KERNEL).objects[0] = api('False');
    expect(brokenIn(cluster.run(6 * MINUTE).report)).to.deep.equal(['APIService v1beta1.metrics.k8s.io']);
  });

  it('is what fails with the control plane, but not a controller that exits at each restart of an API server', () => {
    let [isPatched, restarts] = [false, 0];
    const cluster = started(
      { name: 'web', fate: () => (isPatched ? 'crashes' : 'ready') },
      { name: 'controller', fate: () => (restarts % 2 === 1 ? 'stumbles' : 'ready') },
    );
    for (const servers of [['v1.33.4', 'v1.33.5'], ['v1.33.4', 'v1.33.5'], ['v1.33.5']]) {
      [cluster.servers, isPatched] = [servers, true];
      restarts++;
      cluster.run(3 * MINUTE);
      restarts++;
      cluster.run();
    }
    expect(everBroken(cluster.run(10 * MINUTE))).to.deep.equal(['Deployment web']);
    expect(regressions(cluster)[0].message).to.match(/^Since the control plane changed to v1.33.5/);
  });

  it("is even new workloads, when several fail for the node's own reason", () => {
    const cluster = started().replace('a', 'new', NEW_KERNEL).run(HOUR, MINUTE);
    cluster.addApp({ name: 'one', ...onA, fate: onNewKernel('sandbox') });
    expect(brokenIn(cluster.run(6 * MINUTE).report)).to.deep.equal([]);
    cluster.addApp({ name: 'two', ...onA, fate: onNewKernel('sandbox') });
    expect(brokenIn(cluster.run(6 * MINUTE).report)).to.deep.equal(['Deployment one', 'Deployment two']);
  });

  it('has the DaemonSet that takes a node and its workloads down first, and each of those under it', () => {
    const cluster = rolled(
      started(
        { name: 'api', ...onA, fate: onNewKernel('no-network') },
        { name: 'network', kind: 'DaemonSet', fate: onNewKernel('crashes'), podSpec: SYSTEM },
      ),
    );
    expect(regressions(cluster).map(({ object, causedBy }) => [object?.name, causedBy?.name])).to.deep.equal([
      ['network', undefined],
      ['api', 'network'],
    ]);
  });

  for (const [fate, podSpec] of [
    ['refused', SYSTEM],
    ['sandbox', SYSTEM],
    ['no-network', {}],
  ] as const) {
    it(`blames the node for the fate ${fate}, and not a DaemonSet that cannot cause it`, () => {
      const agent = { name: 'agent', kind: 'DaemonSet', fate: onNewKernel('crashes'), podSpec } as const;
      const cluster = rolled(started({ name: 'api', ...onA, fate: onNewKernel(fate) }, agent));
      expect(regressions(cluster).flatMap(({ causedBy }) => causedBy?.name ?? [])).to.deep.equal(['new']);
    });
  }

  it('is a Pod that a custom resource never gets back, for as long as it lacks it', () => {
    const cluster = started({ name: 'log', kind: 'Kafka', replicas: 3 });
    cluster.update('log', { refusal: 'its operator is down' });
    expect(brokenIn(rolled(cluster).run(HOUR, MINUTE).report)).to.deep.equal(['Kafka log']);
    cluster.update('log', { refusal: undefined });
    expect(cluster.run(7 * MINUTE).report).to.include({ verdict: 'Ready' });
  });

  for (const fate of ['crashes', 'unready', 'pending'] as const) {
    it(`is a Pod with the fate ${fate}, though it had restarted once just before its move`, () => {
      let onOld: Fate = 'ready';
      const runsOn = ({ name }) => name === 'a' || (name === 'new' && fate !== 'pending');
      const cluster = started({ name: 'web', runsOn, fate: ({ name }) => (name === 'a' ? onOld : fate) });
      onOld = 'stumbles';
      expect(cluster.run(MINUTE).replace('a', 'new', NEW_KERNEL).settle()).to.equal('Failing');
    });
  }

  it('is a Pod that had restarted once just before its move, and a few times months ago', () => {
    let onOld: Fate = 'ready';
    const runsOn = ({ name }) => name === 'a' || name === 'new';
    const fate = ({ name }) => (name === 'a' ? onOld : 'crashes');
    const cluster = started({ name: 'web', earlyRestarts: 3, runsOn, fate });
    onOld = 'stumbles';
    expect(cluster.run(MINUTE, MINUTE).replace('a', 'new', NEW_KERNEL).settle()).to.equal('Failing');
  });

  it('is a DaemonSet that gets no Pod on the new nodes, however many follow the first', () => {
    const nodeSelector = { 'eks.amazonaws.com/nodegroup': 'general' };
    const cluster = started({ name: 'agent', kind: 'DaemonSet', nodeSelector });
    cluster.apps.get('agent')!.refusal = 'a webhook denies them';
    cluster.addNode('new', NEW_KERNEL);
    cluster.run(290 * SECOND).addNode('newer', { ...NEW_KERNEL, createdAt: cluster.now + MINUTE });
    expect(brokenIn(cluster.run(MINUTE).report)).to.deep.equal(['DaemonSet agent']);
  });

  it('is a Pod with nowhere to go, though it was deployed only just before the drain', () => {
    const cluster = started({ name: 'pinned', runsOn: ({ name }) => name === 'a' });
    cluster.update('pinned', { image: 'pinned:2' });
    expect(brokenIn(rolled(cluster.run(MINUTE)).report)).to.deep.equal(['Deployment pinned']);
  });

  it('is still told by a leader that took over only after the drained node was deleted', () => {
    const cluster = started({ name: 'pinned', runsOn: ({ name }) => name === 'a' });
    cluster.addNode('new', NEW_KERNEL);
    cluster.run(2 * MINUTE).removeNode('a');
    cluster.changeLeader();
    expect(cluster.settle()).to.equal('Failing');
    expect(regressions(cluster)[0].message).to.match(/^Since an old node was replaced, its Pods stay Pending/);
  });

  it('is a new node that never gets Ready, ahead of the DaemonSets that it keeps from starting', () => {
    const cluster = started({ name: 'agent', kind: 'DaemonSet' });
    cluster.addNode('new', { ...NEW_KERNEL, readyAt: Infinity });
    expect(cluster.run(4 * MINUTE).report).to.include({ verdict: 'Ready' });
    expect(brokenIn(cluster.run(2 * MINUTE).report)).to.deep.equal(['Node new', 'DaemonSet agent']);
  });

  it('is judged by Pod, in a DaemonSet that is never wholly ready', () => {
    const fate = (node) => (node.name === 'b' ? 'crashes' : onNewKernel('crashes')(node));
    const cluster = new SimulatedCluster(['a', 'b', 'c', 'd', 'e'], [{ name: 'agent', kind: 'DaemonSet', fate }]).run(
      HOUR,
      MINUTE,
    );
    expect(brokenIn(rolled(cluster).report)).to.deep.equal(['DaemonSet agent']);
    expect(brokenIn(cluster.replace('new', 'back').run(7 * MINUTE).report)).to.deep.equal([]);
  });

  it('outlasts a restart, a new template, a new leader and the roll, and clears once health has lasted', () => {
    const fate = (node, { image }: App) => (image === 'web:3' ? 'ready' : onNewKernel('crashes')(node));
    const cluster = rolled(started({ name: 'web', ...onA, fate }))
      .replace('b', 'e', NEW_KERNEL)
      .replace('c', 'f', NEW_KERNEL);
    cluster.reports = [];
    cluster.update('web', { annotations: { 'kubectl.kubernetes.io/restartedAt': 'now' } });
    cluster.run(10 * MINUTE).update('web', { image: 'web:2' });
    cluster.run(10 * MINUTE).changeLeader();
    cluster.run(DAY, HOUR).update('web', { image: 'web:3' });
    expect(new Set(cluster.run(4 * MINUTE).reports.map(({ verdict }) => verdict))).to.deep.equal(new Set(['Blocked']));
    expect(cluster.run(2 * MINUTE).report).to.include({ verdict: 'Ready' });
  });

  it('is still told by a leader that took over between the drain and the failure', () => {
    const cluster = started(
      { name: 'pinned', runsOn: ({ name }) => name === 'a' },
      { name: 'web', ...onA, fate: onNewKernel('crashes') },
    );
    cluster.addNode('new', NEW_KERNEL);
    cluster.run(2 * MINUTE).startDrain('a');
    cluster.changeLeader();
    expect([cluster.settle(), brokenIn(cluster.run(MINUTE).report)]).to.deep.equal([
      'Failing',
      ['Deployment pinned', 'Deployment web'],
    ]);
  });

  it('gives way to the Blocker that predicted it, which then fails the roll, unless that is waived', () => {
    const rules = [[], [{ rule: 'deprecated-field', reason: 'Believed to be harmless' }]].map((waivers) => {
      const cluster = started({ name: 'web', ...onA, fate: onNewKernel('unready') });
      cluster.spec = { waivers };
      cluster.facts = {
        fieldUses: [{ subject: { kind: 'Deployment', namespace: 'shop', name: 'web' }, field: 'volume:gitRepo' }],
      };
      return rolled(cluster)
        .report.findings.filter(({ failsRoll, waiver }) => failsRoll && !waiver)
        .map(({ rule }) => rule);
    });
    expect(rules).to.deep.equal([['deprecated-field'], ['upgrade-regression']]);
  });

  it('is judged by each policy as if it were alone, though policies share what they can', () => {
    const cluster = started({ name: 'web', ...onA, fate: onNewKernel('unready') });
    const read = cluster
      .replace('a', 'new', NEW_KERNEL)
      .run(2 * MINUTE)
      .evidence();
    const history = { policyName: 'main', last: cluster.report };
    const specs = [{}, { settleTime: '1m' }, { disabledSources: ['auditLog'] }, { requiredSources: ['helm'] }, {}];
    const judged = (readOf: () => typeof read) =>
      specs.map((spec) => judgeWith(history, readOf(), { ...read, settings: parseSettings(spec, 'spec') }).report);
    const together = judged(() => read);
    expect(together).to.deep.equal(judged(() => ({ ...read })));
    expect(new Set(together.map((report) => JSON.stringify(report))).size).to.equal(4);
  });

  it('is found by a scan only where one template fails on the newer kubelets and runs on the older', () => {
    const scanned = ['new', 'a', 'a new'].map((failing) => {
      const fate = ({ name }) => (failing.includes(name) ? 'crashes' : 'ready');
      const cluster = new SimulatedCluster(
        ['a', { name: 'new', kubelet: 'v1.34.3' }],
        [{ name: 'web', replicas: 2, fate }],
      );
      cluster.servers = ['v1.34.3'];
      return brokenIn(cluster.scan());
    });
    expect(scanned).to.deep.equal([['Deployment web'], [], []]);
  });
});

describe('what a roll does not break', () => {
  const CASES: Record<string, () => SimulatedCluster> = {
    'an app that its startup probe allows to be slow': () => {
      const containers = [{ name: 'app', startupProbe: { periodSeconds: 10, failureThreshold: 60 } }];
      return rolled(started({ name: 'slow', ...onA, startsIn: 12 * MINUTE, podSpec: { containers } }));
    },
    'an app that its annotation allows to be slow': () =>
      rolled(
        started({ name: 'slow', ...onA, startsIn: 20 * MINUTE, annotations: { 'apiaudit.dev/settle-time': '20m' } }),
      ),
    'a Pod that exits once as it starts': () => rolled(started({ name: 'web', ...onA, fate: onNewKernel('stumbles') })),
    'an old fault': () => rolled(started({ name: 'web', ...onA, fate: () => 'restarts' }).run(10 * MINUTE)),
    'a new app that had crashed once before the roll': () => {
      const cluster = started();
      cluster.addApp({ name: 'web', ...onA, fate: () => 'restarts' });
      cluster.addNode('new', NEW_KERNEL);
      return cluster.run(100 * SECOND).drain('a');
    },
    'a bad deploy': () => {
      const cluster = started({
        name: 'web',
        replicas: 3,
        fate: (_, { image }) => (image === 'bad' ? 'restarts' : 'ready'),
      });
      cluster.replace('a', 'new', NEW_KERNEL).update('web', { image: 'bad' });
      return cluster;
    },
    'a scale-up that finds no room': () => {
      const cluster = started({ name: 'web', ...onA }).replace('a', 'new', NEW_KERNEL);
      cluster.run(20 * SECOND).update('web', { replicas: 5, runsOn: () => false });
      return cluster;
    },
    'a scale-down of a kind that is not read': () => {
      const cluster = started({ name: 'web', kind: 'Rollout', replicas: 3 });
      cluster.addNode('new', NEW_KERNEL);
      cluster.run(MINUTE).startDrain('c');
      cluster.update('web', { replicas: 2 });
      return cluster;
    },
    'a DaemonSet that lacks a Pod on a node of its own, while a node that it does not select arrives': () => {
      const cluster = started({
        name: 'driver',
        kind: 'DaemonSet',
        nodeSelector: { gpu: 'true' },
        runsOn: ({ labels }) => labels !== undefined,
        refusal: 'exceeded quota',
      });
      cluster.addNode('gpu', { labels: { gpu: 'true' } });
      return cluster.replace('a', 'new', NEW_KERNEL);
    },
    'a spot node of the new build that is lost': () => {
      const spot = { ...NEW_KERNEL, labels: { 'eks.amazonaws.com/capacityType': 'SPOT' } };
      const cluster = started({ name: 'web', ...onA }, { name: 'agent', kind: 'DaemonSet' }).replace('a', 'new', spot);
      cluster.run(2 * MINUTE).node('new').lostAt = cluster.now;
      cluster.run(7 * MINUTE).removeNode('new');
      return cluster;
    },
  };
  for (const [what, play] of Object.entries(CASES)) {
    it(`is ${what}`, () => {
      const cluster = play().run(25 * MINUTE, 20 * SECOND);
      expect([everBroken(cluster), cluster.report.rollHealth?.health]).to.deep.equal([[], 'Healthy']);
    });
  }

  it('is a fault that begins hours later, which is a Warning on that day and nothing after', () => {
    const severities = [3 * HOUR, 2 * DAY].map((delay) => {
      let fate: Fate = 'ready';
      const cluster = started({ name: 'web', replicas: 3, fate: (node) => onNewKernel(fate)(node) }).replace(
        'a',
        'new',
        NEW_KERNEL,
      );
      cluster.run(delay, HOUR);
      fate = 'crashes';
      return regressions(cluster.run(10 * MINUTE)).map(({ severity, brokenNow, failsRoll }) => [
        severity,
        brokenNow,
        failsRoll,
      ]);
    });
    expect(severities).to.deep.equal([[['Warning', undefined, undefined]], []]);
  });
});
