import { join } from 'node:path';
import { expect } from 'chai';
import type { Report } from '../../src/api/report.js';
import { linkBinaries } from '../support/binaries.js';
import { apiaudit, reportOf } from '../support/cli.js';
import type { ControlPlane } from '../support/control-plane.js';
import { deployment, namespace, pod, webhookConfiguration } from '../support/objects.js';
import { eventually } from '../support/processes.js';
import { findingsOf, scan, severities } from '../support/scan.js';
import { POOL_LABEL, StandInNodes } from '../support/stand-in-nodes.js';
import { withControlPlane } from '../support/suite.js';

const ZONE = { 'topology.kubernetes.io/zone': 'a' };
const object = (apiVersion: string, kind: string, name: string, rest: object = {}, space?: string) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: space },
  ...rest,
});
const required = (term: object) => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } } },
});
const isOneOf = (key: string, ...values: string[]) => [{ key, operator: 'In', values }];
const claiming = (claimName: string) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });
const service = (name: string, space?: string) =>
  object('v1', 'Service', name, { spec: { selector: { app: name }, ports: [{ port: 443 }] } }, space);
const budget = (name: string) =>
  object('policy/v1', 'PodDisruptionBudget', name, {
    spec: { maxUnavailable: 1, selector: { matchLabels: { app: name } } },
  });
const onPool = (name: string, spec: object = {}, replicas = 1, space?: string, pool = 'general') =>
  deployment(name, { namespace: space }, { nodeSelector: { [POOL_LABEL]: pool }, ...spec }, replicas);

function boundClaim(name: string, source: object, matchExpressions: object[]) {
  const shared = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
  const volume = {
    ...shared,
    ...source,
    capacity: { storage: '1Gi' },
    nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } },
  };
  return [
    object('v1', 'PersistentVolume', name, { spec: { ...volume, claimRef: { namespace: 'default', name } } }),
    object('v1', 'PersistentVolumeClaim', name, {
      spec: { ...shared, volumeName: name, resources: { requests: { storage: '1Gi' } } },
    }),
  ];
}

/** Nothing answers it, as no Pod really runs. */
function failingWebhook(name: string, resource: string, backend: string) {
  return webhookConfiguration(name, {
    failurePolicy: 'Fail',
    clientConfig: { service: { namespace: name, name: backend } },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: [resource] }],
  });
}

const STRANDED = {
  'by-hostname': ['Warning', { nodeSelector: { 'kubernetes.io/hostname': 'one' } }],
  'by-node-name': ['Warning', { nodeName: 'one' }],
  'by-affinity': ['Warning', required({ matchExpressions: isOneOf('kubernetes.io/hostname', 'one', 'two') })],
  'by-field': ['Warning', required({ matchFields: isOneOf('metadata.name', 'one') })],
  'by-hand-label': ['Warning', { nodeSelector: { disk: 'ssd' } }],
  'local-volume': ['Warning', claiming('local')],
  'node-csi-volume': ['Warning', claiming('node-csi')],
  'claim-gone': ['Warning', claiming('gone')],
  'priority-gone': ['Blocker', { priorityClassName: 'gone' }],
  'runtime-gone': ['Blocker', { runtimeClassName: 'gone' }],
  'account-gone': ['Blocker', { serviceAccountName: 'gone' }],
} as const;

const TWINS = {
  'by-zone': { nodeSelector: { ...ZONE, [POOL_LABEL]: 'general' } },
  'by-pool-label': { nodeSelector: { tier: 'web' } },
  'not-on-a-node': required({
    matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'NotIn', values: ['two'] }],
  }),
  'zonal-volume': claiming('zonal'),
  'priority-kept': { priorityClassName: 'kept' },
  'optional-settings': { volumes: [{ name: 'settings', configMap: { name: 'gone', optional: true } }] },
};

describe('a real roll of the nodes', () => {
  let plane: ControlPlane;
  let nodes: StandInNodes;
  let report: Report;
  const general = { labels: { ...ZONE, tier: 'web' } };
  const pods = async () =>
    (await plane.json('GET', '/api/v1/pods')).items.filter(({ metadata }) => !metadata.deletionTimestamp);
  const isReady = ({ status }) =>
    status.conditions?.some(({ type, status: holds }) => type === 'Ready' && holds === 'True');
  const readyApps = async (): Promise<string[]> =>
    (await pods()).filter(isReady).map(({ metadata }) => metadata.labels?.app);
  const evict = async (app: string) => {
    const { namespace: space, name } = (await pods()).find(({ metadata }) => metadata.labels?.app === app).metadata;
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
    return (await plane.request('POST', `/api/v1/namespaces/${space}/pods/${name}/eviction?dryRun=All`, { body })).code;
  };

  withControlPlane({ release: '1.33', scheduler: true, auditLog: false }, async (started) => {
    plane = started;
    nodes = new StandInNodes(plane);
    await nodes.add('one', { labels: { ...general.labels, disk: 'ssd', 'lvm.example.com/node': 'one' } });
    await nodes.add('held', { pool: 'held' });
    const csi = (volumeHandle: string) => ({ csi: { driver: 'disks.example.com', volumeHandle } });
    const workloads = [
      ...Object.entries(STRANDED).map(([name, [, spec]]) => onPool(name, spec)),
      ...Object.entries(TWINS).map(([name, spec]) => onPool(name, spec)),
      onPool('settings-gone', {
        volumes: [{ name: 'settings', projected: { sources: [{ secret: { name: 'gone' } }] } }],
      }),
      onPool('single'),
      ...['together', 'budgeted'].map((name) => onPool(name, {}, 2)),
      onPool('hook', {}, 2, 'deadlocked'),
      onPool('privileged', { hostPID: true }, 1, 'tightened'),
      onPool('guarded', {}, 1, 'guarded', 'held'),
      onPool('tolerant', { tolerations: [{ operator: 'Exists' }] }, 1, undefined, 'held'),
    ];
    await plane.apply(
      ...['guarded', 'deadlocked', 'tightened'].map((name) => namespace(name)),
      ...['gone', 'kept'].map((name) => object('scheduling.k8s.io/v1', 'PriorityClass', name, { value: 1 })),
      object('node.k8s.io/v1', 'RuntimeClass', 'gone', { handler: 'runc' }),
      object('v1', 'ServiceAccount', 'gone'),
      ...boundClaim('local', { local: { path: '/mnt/disk' } }, isOneOf('kubernetes.io/hostname', 'one')),
      ...boundClaim('node-csi', csi('1'), isOneOf('lvm.example.com/node', 'one')),
      ...['zonal', 'gone'].flatMap((name) => boundClaim(name, csi(name), isOneOf('topology.kubernetes.io/zone', 'a'))),
      ...['single', 'together', 'budgeted'].map((name) => service(name)),
      service('hook', 'deadlocked'),
      service('absent', 'guarded'),
      budget('budgeted'),
      ...workloads,
    );
    await eventually(() => plane.apply(pod('bare', { labels: { app: 'bare' } }, { nodeName: 'one' })));
    await eventually(async () => expect(await readyApps()).to.have.length(workloads.length + 4));
    await nodes.add('two', general);
    await plane.kubectl([
      'delete',
      '--wait=false',
      'priorityclass/gone',
      'runtimeclass/gone',
      'serviceaccount/gone',
      'pvc/gone',
    ]);
    await plane.apply(
      failingWebhook('guarded', 'pods/eviction', 'absent'),
      failingWebhook('deadlocked', 'pods', 'hook'),
      namespace('tightened', { 'pod-security.kubernetes.io/enforce': 'baseline' }),
    );
    report = await scan(plane);
  });
  after(() => nodes?.stop());

  it('is foretold for each workload that will not come back, and for none of their twins', () => {
    const stranded = Object.fromEntries(Object.entries(STRANDED).map(([name, [severity]]) => [name, severity]));
    expect(severities(report, 'pod-cannot-return')).to.deep.equal({
      ...stranded,
      bare: 'Warning',
      'settings-gone': 'Warning',
    });
    expect(severities(report, 'drain-blocked')).to.deep.equal({ guarded: 'Warning', tolerant: 'Warning' });
    expect(findingsOf(report, 'drain-blocked')[0].message)
      .to.contain('Deployment guarded/guarded')
      .and.not.contain('default/');
    expect(severities(report, 'webhook-failing')).to.deep.equal({ deadlocked: 'Warning' });
    expect(severities(report, 'drain-outage')).to.deep.equal({ single: 'Info', together: 'Info', hook: 'Info' });
  });

  it('prints the outages as one entry, and what it cannot judge', async () => {
    const { stdout } = await apiaudit(['report', '-', '--verbose'], { input: JSON.stringify(report) });
    expect(stdout.match(/drain-outage/g)).to.have.length(1);
    expect(stdout).to.contain('pod-cannot-return  before the next drain').and.contain('cloud quotas');
  });

  it('does not take what the role cannot list for gone', async () => {
    await plane.grant('default', 'viewer', [
      { apiGroups: ['', 'apps'], resources: ['pods', 'nodes', 'deployments'], verbs: ['list'] },
    ]);
    const kubeconfig = plane.kubeconfigFor(await plane.serviceAccountToken('default', 'viewer'));
    const limited = await scan(plane, `--kubeconfig=${kubeconfig}`);
    expect(
      Object.keys(severities(limited, 'pod-cannot-return')).filter((name) => name.endsWith('-gone')),
    ).to.deep.equal([]);
    expect(limited.notChecked?.find(({ rule }) => rule === 'pod-cannot-return')?.reason).to.match(
      /priorityclasses.*secrets/,
    );
  });

  it("is foretold by a rehearsal for Pods that today's server refuses", async () => {
    const binaries = linkBinaries(join(plane.folder, 'binaries'), ['1.33', '1.34']);
    const rehearsed = await reportOf(['rehearse', `--kubeconfig=${plane.kubeconfig}`, `--binaries=${binaries}`]);
    expect(severities(rehearsed, 'pod-cannot-return')).to.deep.equal({
      ...severities(report, 'pod-cannot-return'),
      privileged: 'Blocker',
    });
  });

  it('is held by a budget whose status is stale', async () => {
    const resume = plane.pauseControllers();
    try {
      await plane.json('PATCH', '/apis/policy/v1/namespaces/default/poddisruptionbudgets/budgeted', {
        body: { spec: { maxUnavailable: '50%' } },
      });
      expect([severities(await scan(plane), 'drain-blocked').budgeted, await evict('budgeted')]).to.deep.equal([
        'Warning',
        429,
      ]);
    } finally {
      resume();
    }
    await eventually(async () => expect(await evict('budgeted')).to.equal(201));
  });

  it('is held by a webhook that is down, and gets back the Pod that tolerates a cordon', async () => {
    const tolerant = async () => (await pods()).find(({ metadata }) => metadata.labels?.app === 'tolerant');
    const { uid } = (await tolerant()).metadata;
    expect(await nodes.drain('held', '4s').catch(String)).to.contain('failed calling webhook');
    await eventually(async () =>
      expect(await tolerant())
        .to.nested.include({ 'spec.nodeName': 'held' })
        .and.not.nested.include({ 'metadata.uid': uid }),
    );
  });

  it('strands those workloads, takes the others down for a while, and moves the twins', async function () {
    this.timeout(240_000);
    // A Pod takes a few seconds to get ready, so that an outage is long enough to be seen.
    nodes.fate = ({ metadata }) => (Date.now() - Date.parse(metadata.creationTimestamp) < 3000 ? 'unready' : 'ready');
    const wentDown = new Set<string>();
    const watch = setInterval(async () => {
      const ready = await readyApps();
      for (const app of ['single', 'together', 'budgeted']) if (!ready.includes(app)) wentDown.add(app);
    }, 500);
    try {
      await nodes.add('three', general);
      await plane.kubectl(['cordon', 'two']);
      await nodes.replace('one', 'four', general);
      await nodes.drain('two');
      await nodes.remove('two');
    } finally {
      clearInterval(watch);
    }
    // That a Pod cannot start without its Secret is the kubelet's doing, which no stand-in can prove.
    const moved = [...Object.keys(TWINS), 'single', 'together', 'budgeted', 'guarded', 'tolerant', 'settings-gone'];
    await eventually(async () => expect([...new Set(await readyApps())]).to.have.members(moved));
    expect([...wentDown]).to.have.members(['single', 'together']);
  });
});
