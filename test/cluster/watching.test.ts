import { appendFileSync, renameSync, writeFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import fc from 'fast-check';
import type { Report } from '../../src/api/report.js';
import { parseSettings } from '../../src/api/settings.js';
import { ClusterReader } from '../../src/audit/gather.js';
import { needsOf } from '../../src/audit/needs.js';
import { trackedApis } from '../../src/audit/tracked-apis.js';
import { auditEvent, jsonLines } from '../support/audit-events.js';
import { clientOf, RECEIVER_TOKEN, receiverTokenFile } from '../support/calls.js';
import type { ControlPlane } from '../support/control-plane.js';
import { startFaultProxy, type Exchange, type FaultProxy } from '../support/fault-proxy.js';
import { crd, cronJob, deployment, pod } from '../support/objects.js';
import {
  applyPolicy,
  auditNow,
  installCrds,
  startOperator,
  statusOf,
  type RunningOperator,
} from '../support/operator.js';
import { eventually, freePort } from '../support/processes.js';
import { changeAtRandom, helmRevision, kubeProxyConfig, pathOf, put } from '../support/random-changes.js';
import { findingsOf, scan, severities } from '../support/scan.js';
import { useCleanUp, withControlPlane } from '../support/suite.js';

// `WATCH_ROUNDS=20 WATCH_SEED=7 npx mocha test/cluster/watching.test.ts -g random` makes a longer trial.
const ROUNDS = Number(process.env.WATCH_ROUNDS ?? 1);
const SEED = Number(process.env.WATCH_SEED ?? 1);
// No test waits for this interval. Counters are polled, so they would lag behind those that a scan reads.
const SPEC = { targetVersion: '1.25', interval: '24h', teamLabel: 'team', disabledSources: ['apiserverMetrics'] };
// Without a cache, a watch on these is served by etcd, and a compaction ends it.
const UNCACHED = '--watch-cache-sizes=cronjobs.batch#0,secrets#0';

describe('the operator, watching', () => {
  let plane: ControlPlane;
  let proxy: FaultProxy;
  let operator: RunningOperator;
  let log: string;
  let receiverFlags: () => Promise<string[]>;
  let refusesWatches = false;
  let fault: ((exchange: Exchange) => unknown) | undefined;
  const openWatches = new Map<ServerResponse, string>();

  const cutWatches = () => [...openWatches.keys()].forEach((response) => response.destroy());
  const requested = (pattern: RegExp) =>
    proxy.requests.filter((one) => pattern.test(one)).map((one) => one.slice(4).split('?')[0]);
  const listed = () => requested(/^GET (?!.*apiaudit\.dev).*limit=/);
  const until = (check: (status: Partial<Report>) => unknown) =>
    eventually(async () => check(await statusOf(plane, 'main')));
  const messageOf = ({ sources }: Partial<Report>) => sources?.find(({ name }) => name === 'objects')?.message;
  const callBy = (user: string) => jsonLines([auditEvent({ user, at: Date.now() })]);

  withControlPlane({ release: '1.24', auditLog: false, flags: [UNCACHED] }, async (started) => {
    plane = started;
    proxy = await startFaultProxy(plane);
    proxy.handle = (exchange) => {
      const { url, response, pass, refuse } = exchange;
      if (fault?.(exchange)) return;
      if (!url.searchParams.has('watch') || url.pathname.includes('apiaudit.dev')) return pass();
      if (refusesWatches) return refuse(502);
      openWatches.set(
        response.on('close', () => openWatches.delete(response)),
        url.pathname,
      );
      pass();
    };
    await installCrds(plane);
    await put(plane, helmRevision('shop', 1, 'batch/v1'));
    await applyPolicy(plane, 'main', SPEC);
    log = join(plane.folder, 'followed.log');
    writeFileSync(log, jsonLines([auditEvent({ uri: '/api/v1/pods', at: Date.now() })]));
    const tokenFile = receiverTokenFile(plane);
    receiverFlags = async () => [
      `--receiver-listen=127.0.0.1:${await freePort()}`,
      `--receiver-token-file=${tokenFile}`,
    ];
    const kubeconfig = plane.kubeconfigFor(plane.adminToken, proxy.cluster);
    operator = await startOperator(plane, [
      `--kubeconfig=${kubeconfig}`,
      `--audit-log=${log}`,
      ...(await receiverFlags()),
    ]);
    expect((await statusOf(plane, 'main')).verdict).to.equal('Ready');
  });
  beforeEach(() => proxy?.requests.splice(0));
  afterEach(() => ([fault, refusesWatches] = [undefined, false]));
  const afterwards = useCleanUp();
  after(async () => {
    await operator?.stop();
    proxy?.stop();
  });

  it('lists only Leases and old versions for another audit, and watches neither', async () => {
    await auditNow(plane, 'main');
    expect(listed().filter((path) => !path.includes('beta'))).to.deep.equal(['/apis/coordination.k8s.io/v1/leases']);
    expect(listed()).to.contain('/apis/policy/v1beta1/podsecuritypolicies');
    expect(requested(/secrets\//)).to.deep.equal([]);
    await eventually(() => expect([...openWatches.values()]).to.include.members(['/api/v1/pods', '/api/v1/secrets']));
    expect([...openWatches.values()].filter((path) => /beta|leases/.test(path))).to.deep.equal([]);
  });

  it('publishes changes to objects, releases and components with no list, and downloads a revision once', async () => {
    const changes = [
      cronJob('old', 'batch/v1beta1'),
      helmRevision('shop', 2, 'batch/v1beta1'),
      kubeProxyConfig('ipvs'),
    ];
    for (const object of changes) await put(plane, object);
    await until(({ findings = [] }) =>
      expect(findings.map(({ object }) => object?.name)).to.include.members(['old', 'shop', 'kube-proxy']),
    );
    await eventually(async () => expect(await operator.metrics()).to.contain('verdict="Blocked"} 1'));
    await plane.json('DELETE', pathOf(cronJob('old')));
    await until((status) => expect(findingsOf(status, 'deprecated-api-object')).to.deep.equal([]));
    expect([listed(), requested(/secrets\//)]).to.deep.equal([[], [pathOf(changes[1])]]);
  });

  it('publishes a call from its log, and one that a replica received which itself watches nothing', async () => {
    const [own, flags] = [await startFaultProxy(plane), await receiverFlags()];
    const standby = await startOperator(plane, [
      `--kubeconfig=${plane.kubeconfigFor(plane.adminToken, own.cluster)}`,
      ...flags,
    ]);
    try {
      appendFileSync(log, callBy('logged'));
      const request = {
        method: 'POST',
        headers: { authorization: `Bearer ${RECEIVER_TOKEN}` },
        body: callBy('received'),
      };
      expect((await fetch(`http://${flags[0].split('=')[1]}/audit`, request)).status).to.equal(200);
      await until((status) =>
        expect(severities(status, 'deprecated-api-call')).to.deep.equal({ logged: 'Blocker', received: 'Blocker' }),
      );
      expect(
        own.requests.filter((one) => /watch=|\/pods/.test(one) && !one.includes('apiauditpolicies')),
      ).to.deep.equal([]);
    } finally {
      await standby.stop();
      own.stop();
    }
  });

  it('reports at once a log that has gone, a ConfigMap that cannot be read, and a CRD that discovery lacks', async () => {
    const gadgets = crd('example.org', 'Gadget', [{ name: 'v1' }, { name: 'v2' }]);
    const gaps = (status: Partial<Report>) => findingsOf(status, 'source-gap').flatMap(({ sources }) => sources);
    const groups = await plane.request('GET', '/apis');
    afterwards(async () => {
      await plane.request('DELETE', pathOf(gadgets));
      await applyPolicy(plane, 'main', SPEC);
      await statusOf(plane, 'main');
    });
    await put(plane, kubeProxyConfig('ipvs'));
    await applyPolicy(plane, 'main', { ...SPEC, retiredApis: [{ apiVersion: 'example.org/v1' }] });
    await statusOf(plane, 'main');
    fault = ({ url: { pathname }, response, refuse }) =>
      (pathname === '/apis' && response.end(groups.text)) ||
      (pathname.endsWith('/configmaps/kube-proxy') && (refuse(503), true));
    await put(plane, gadgets);
    await until((status) => expect(gaps(status)).to.have.members(['discovery', 'components']));
    fault = undefined;
    await until((status) => expect(gaps(status)).to.deep.equal([]));
    renameSync(log, join(plane.folder, 'moved'));
    afterwards(() => renameSync(join(plane.folder, 'moved'), log));
    await until((status) => expect(gaps(status)).to.deep.equal(['auditLog']));
  });

  it('takes churn that alters no fact for no change', async () => {
    const objects = [pod('busy'), deployment('busy')];
    for (const object of objects) await put(plane, object);
    const changes: string[] = [];
    const access = {
      client: clientOf(plane),
      clusterName: '',
      helmNamespaces: [],
      disabledSources: [],
      readCalls: async () => [],
    };
    const reader = new ClusterReader(access, (change) => changes.push(change));
    const round = { signal: new AbortController().signal };
    const surveyed = await reader.survey([], round);
    const gather = () => reader.gather(surveyed, trackedApis([], []), needsOf([parseSettings({}, 'spec')]), round);
    try {
      await gather();
      for (let beat = 1; beat <= 10; beat++) {
        for (const object of objects)
          await plane.json('PATCH', pathOf(object), { body: { metadata: { annotations: { beat: `${beat}` } } } });
        await plane.json('PATCH', `${pathOf(objects[0])}/status`, {
          body: { status: { podIP: `127.0.1.${beat}`, podIPs: null } },
        });
      }
      // Events come in order, so once these two have been seen, all have.
      for (const object of objects) await plane.json('DELETE', pathOf(object));
      await eventually(async () => {
        const facts = (await gather()).readings.map((reading) => reading.facts);
        expect(facts.flatMap(({ pods = [], workloads = [] }) => [...pods, ...workloads])).to.deep.equal([]);
      });
      // The Pod is marked as terminating before it goes.
      expect(changes).to.deep.equal(['value', 'value', 'value']);
    } finally {
      reader.close();
    }
  });

  it('follows a CRD as it comes, deprecates a version and goes, and lists nothing else for that', async () => {
    const widgets = (isOld: boolean) =>
      crd('example.com', 'Widget', isOld ? [{ name: 'v1', deprecated: true }, { name: 'v2' }] : [{ name: 'v1' }]);
    const path = '/apis/example.com/v1/widgets';
    await put(plane, widgets(false));
    await eventually(() => expect([...openWatches.values()]).to.contain(path));
    expect(proxy.requests.filter((one) => one.includes(path) && !one.includes('dryRun=All'))).to.deep.equal([]);
    await put(plane, { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'widget' }, spec: { size: 1 } });
    await put(plane, widgets(true));
    await until(({ findings = [] }) => expect(findings.map(({ object }) => object?.name)).to.contain('widget'));
    expect([...openWatches.values()]).not.to.contain(path);
    await plane.json('DELETE', pathOf(widgets(true)));
    await until(({ findings = [] }) => expect(findings.map(({ object }) => object?.name)).not.to.contain('widget'));
    expect(listed().filter((one) => !/beta|leases|widgets/.test(one))).to.deep.equal([]);
  });

  it('lists, and says so, while a proxy refuses watches', async () => {
    refusesWatches = true;
    cutWatches();
    await until((status) => expect(messageOf(status)).to.contain('HTTP 502'));
    await put(plane, cronJob('unwatched', 'batch/v1beta1'));
    expect(severities(await auditNow(plane, 'main'), 'deprecated-api-object')).to.have.property('unwatched');
    refusesWatches = false;
    await until((status) => expect(messageOf(status)).not.to.contain('HTTP 502'));
  });

  it('finds what a fresh scan finds, after random changes amid cut watches, compactions and restarts', async function () {
    this.timeout(ROUNDS * 300_000);
    const dice = fc.sample(fc.noBias(fc.nat()), { seed: SEED, numRuns: ROUNDS * 1000 });
    const roll = (sides: number) => dice.pop()! % sides;
    const change = async (times: number) => {
      for (let made = 0; made < times; await sleep(roll(3) * 20)) made += Number(await changeAtRandom(plane, roll));
    };
    const whileCutOff = async (fault: () => Promise<void>) => {
      refusesWatches = true;
      cutWatches();
      await change(8);
      await fault();
      refusesWatches = false;
    };
    const faults = [
      () => whileCutOff(async () => undefined),
      () => whileCutOff(() => plane.compactEtcd()),
      () => whileCutOff(() => plane.restart()),
    ];
    // The commands in a scan's fixes name its kubeconfig.
    const comparable = ({ verdict, findings = [] }: Partial<Report>) =>
      JSON.parse(
        JSON.stringify({ verdict, findings: findings.map(({ firstSeen, commands, ...rest }) => rest) }).replace(
          / --kubeconfig \S+ --(kube-)?context local/g,
          '',
        ),
      );
    for (let round = 0; round < ROUNDS; round++) {
      for (const fault of faults) {
        await change(15);
        await fault();
        await change(roll(5));
        const expected = comparable(await scan(plane, '--policy=main'));
        expect(expected.findings).to.have.length.above(2);
        await until((status) => expect(comparable(status)).to.deep.equal(expected));
      }
    }
  });

  it('drops the versions that an upgrade removes, and downloads no release again', async () => {
    await plane.restart('1.25');
    await until((status) =>
      expect([status.clusterVersion, findingsOf(status, 'source-gap')]).to.deep.equal(['1.25', []]),
    );
    expect(requested(/secrets\//)).to.deep.equal([]);
    proxy.requests.length = 0;
    await auditNow(plane, 'main');
    expect(requested(/podsecuritypolicies|\/pods\?limit/)).to.deep.equal([]);
  });
});
