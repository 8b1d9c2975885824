import { expect } from 'chai';
import fc from 'fast-check';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import PQueue from 'p-queue';
import type { PolicyStatus } from '../../src/api/policy.js';
import { ApiError } from '../../src/kube/api-error.js';
import { connect } from '../../src/kube/connect.js';
import { listPages } from '../../src/kube/list.js';
import { createLog } from '../../src/operator/log.js';
import { PolicyStore } from '../../src/operator/policy-store.js';
import { StatusWriter } from '../../src/operator/status-writer.js';
import type { ControlPlane } from '../support/control-plane.js';
import { startFaultProxy, type Exchange, type FaultProxy } from '../support/fault-proxy.js';
import { crd, role } from '../support/objects.js';
import {
  applyPolicy,
  auditNow,
  installCrds,
  POLICIES,
  requestAudit,
  startOperator,
  statusOf,
  type RunningOperator,
} from '../support/operator.js';
import { eventually } from '../support/processes.js';
import { findingsOf, scan } from '../support/scan.js';
import { useCleanUp, withControlPlane } from '../support/suite.js';

const ROLES = '/apis/rbac.authorization.k8s.io/v1/roles';
// More than one page.
const STALE_ROLES = 520;
// With this role every audit lists everything, and so meets the faults. `watching.test.ts` has those of watches.
const MAY_NOT_WATCH = [
  { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'create', 'update', 'patch', 'delete'] },
  { apiGroups: ['apiaudit.dev'], resources: ['apiauditpolicies'], verbs: ['watch'] },
  { nonResourceURLs: ['*'], verbs: ['get'] },
];

describe('the operator under faults @long', () => {
  let plane: ControlPlane;
  let proxy: FaultProxy;
  let operator: RunningOperator;
  let tokenFile: string;
  let kubeconfig: string;

  const inject = (matches: (exchange: Exchange) => boolean, fault: (exchange: Exchange) => void, times = Infinity) => {
    const hits = { count: 0 };
    proxy.handle = (exchange) =>
      hits.count < times && matches(exchange) ? (hits.count++, fault(exchange)) : exchange.pass();
    return hits;
  };
  const roleList = ({ url }: Exchange) => url.pathname === ROLES;
  const secondPage = (exchange: Exchange) => roleList(exchange) && exchange.url.searchParams.has('continue');
  // The stale roles are waived, so a whole audit is Ready and counts each of them once.
  const waivers = [{ kind: 'Role', reason: 'Planted' }];
  const expectWhole = (status: PolicyStatus) =>
    expect([status.verdict, status.summary?.waived]).to.deep.equal(['Ready', STALE_ROLES + 1]);
  const freshToken = async (account: string) => {
    const token = await plane.serviceAccountToken('audit', account);
    await plane.grant('audit', account, MAY_NOT_WATCH);
    await eventually(() => plane.json('GET', POLICIES, { token }));
    writeFileSync(tokenFile, `${token}\n`);
  };

  withControlPlane({ release: '1.21', auditLog: false }, async (started) => {
    plane = started;
    proxy = await startFaultProxy(plane);
    await installCrds(plane);
    const create = (name: string) =>
      plane.json('POST', '/apis/rbac.authorization.k8s.io/v1beta1/namespaces/default/roles', {
        body: role(name, 'v1beta1'),
      });
    await new PQueue({ concurrency: 8 }).addAll(
      Array.from({ length: STALE_ROLES }, (_, index) => () => create(`role-${index}`)),
    );
    tokenFile = join(plane.folder, 'token');
    await freshToken('first');
    kubeconfig = plane.kubeconfigFor('TOKEN', proxy.cluster);
    writeFileSync(kubeconfig, readFileSync(kubeconfig, 'utf8').replace('"token":"TOKEN"', '"tokenFile":"token"'));
    await applyPolicy(plane, 'main', { waivers });
    operator = await startOperator(plane, [`--kubeconfig=${kubeconfig}`, '--log-level=debug']);
    expectWhole(await statusOf(plane, 'main'));
  });

  const afterwards = useCleanUp();
  const deleteAfterwards = (path: string) => afterwards(() => plane.request('DELETE', path));
  afterEach('it recovers without a restart', async function () {
    if (this.currentTest?.isPending()) return;
    proxy.heal();
    await eventually(async () => expectWhole(await auditNow(plane, 'main')));
    expect(operator.child.exitCode).to.equal(null);
  });
  after(async () => {
    await operator?.stop();
    proxy?.stop();
  });

  it('says that its role does not let it watch', async () => {
    const { sources = [] } = await auditNow(plane, 'main');
    const unwatched = sources.filter(({ message }) => message.includes('lacks the verb watch'));
    expect(unwatched.map(({ name }) => name)).to.have.members(['objects', 'helm', 'components']);
  });

  it('pages every list, and twenty policies cost the server about what one does', async () => {
    const listsDuring = async (work: () => Promise<unknown>) => {
      proxy.requests.length = 0;
      await work();
      return proxy.requests.filter((request) => request.startsWith('GET') && request.includes('limit='));
    };
    const one = await listsDuring(() => auditNow(plane, 'main'));
    const collections = proxy.requests.filter((request) =>
      /^GET \/(api\/v1|apis\/[^/]+\/[^/]+)\/[a-z]+(\?|$)/.test(request),
    );
    expect(collections.filter((request) => !/limit=|watch=|metadata\.name/.test(request))).to.deep.equal([]);

    const names = Array.from({ length: 20 }, (_, index) => `copy-${index}`);
    for (const name of names) deleteAfterwards(`${POLICIES}/${name}`);
    // A slow machine also sees rounds that the operator starts by the clock, which are not the cost of a policy.
    const timedRounds = () => operator.output().match(/"causes":\[(?![^\]]*"policy")/g)?.length ?? 0;
    const timedBefore = timedRounds();
    const twenty = await listsDuring(async () => {
      const applied = Promise.all(
        names.map((name, index) => applyPolicy(plane, name, { targetVersion: `1.${22 + (index % 3)}` })),
      );
      // However long they take to store, that spans no more than the round which the first one starts.
      inject(roleList, ({ pass }) => void applied.then(() => pass()));
      await applied;
      for (const name of names) await statusOf(plane, name);
    });
    expect(one).to.have.length.above(30);
    expect(twenty).to.have.length.at.most((2 + timedRounds() - timedBefore) * one.length + 5);
  });

  it('asks for smaller pages of large objects, and misses none', async () => {
    const path = '/api/v1/namespaces/kube-public/configmaps';
    deleteAfterwards(path);
    const annotations = { large: 'x'.repeat(200_000) };
    for (let index = 0; index < 40; index++)
      await plane.json('POST', path, { body: { metadata: { name: `large-${index}`, annotations } } });
    const pages: number[] = [];
    for await (const { items } of listPages((await connect({ kubeconfig })).client, { path })) pages.push(items.length);
    expect(pages).to.deep.equal([16, 11, 11, 2]);
  });

  it('waits out a 429 for as long as Retry-After says', async () => {
    const arrivals: number[] = [];
    inject(roleList, (exchange) =>
      arrivals.push(Date.now()) === 1 ? exchange.refuse(429, {}, { 'retry-after': '1' }) : exchange.pass(),
    );
    expectWhole(await auditNow(plane, 'main'));
    expect(arrivals[1] - arrivals[0]).to.be.at.least(990);
  });

  it('is Unknown, never Ready, while a list keeps answering 500', async () => {
    inject(secondPage, ({ refuse }) => refuse(500, { message: 'etcdserver: request timed out' }));
    const status = await auditNow(plane, 'main');
    expect(status.verdict).to.equal('Unknown');
    expect(findingsOf(status, 'source-gap')[0].message).to.contain(
      'Cannot list roles.rbac.authorization.k8s.io: HTTP 500',
    );
  });

  it('says that the audit failed while discovery does', async () => {
    inject(
      ({ url }) => url.pathname === '/apis',
      ({ refuse }) => refuse(500),
    );
    await requestAudit(plane, 'main');
    await eventually(async () => {
      const { status } = await plane.json('GET', `${POLICIES}/main`);
      expect([status.verdict, status.conditions[0].reason]).to.deep.equal(['Unknown', 'AuditFailed']);
      expect(await operator.metrics()).to.match(/apiaudit_audit_failures_total\{policy="main"\} [1-9]/);
    });
    const lines = operator
      .output()
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(lines.findLast(({ level }) => level === 'warn'))
      .to.include({ policy: 'main' })
      .and.have.property('audit');
    expect(lines.find(({ path }) => path === '/apis')).to.include({ level: 'debug', error: 'HTTP 500' });
  });

  it('goes by the lowest version while API servers disagree', async () => {
    const newer = JSON.stringify({ minor: '22', gitVersion: 'v1.22.4' });
    inject(
      ({ url }) => url.pathname === '/version',
      ({ response }) => response.end(newer),
      2,
    );
    const status = await auditNow(plane, 'main');
    expect(status.clusterVersion).to.equal('1.21');
    expect(status.sources?.[0].message).to.contain('API servers run 1.21 and 1.22');
  });

  it('reads a page again when its connection is cut', async () => {
    const hits = inject(secondPage, ({ pass }) => pass({ cutAfter: 300 }), 2);
    expectWhole(await auditNow(plane, 'main'));
    expect(hits.count).to.equal(2);
  });

  it('gives up on a response that stalls, and asks again', async () => {
    const hits = inject(secondPage, ({ response }) => response.writeHead(200).write('{"items":['), 1);
    expectWhole(await auditNow(plane, 'main'));
    expect(hits.count).to.equal(1);
  });

  it('goes on from the fresh token when its own has expired, and is Unknown when it gets none', async () => {
    const hits = inject(
      secondPage,
      ({ refuse, url }) => refuse(410, { metadata: { continue: url.searchParams.get('continue') } }),
      1,
    );
    expectWhole(await auditNow(plane, 'main'));
    expect(hits.count).to.equal(1);
    inject(secondPage, ({ refuse }) => refuse(410));
    expect((await auditNow(plane, 'main')).verdict).to.equal('Unknown');
  });

  it('is mostly whole, and otherwise Unknown, under a seeded storm of faults', async () => {
    const dice = fc.sample(fc.nat(19), { seed: 7, numRuns: 1000 });
    const faults = [
      ({ refuse }: Exchange) => refuse(500),
      ({ refuse }: Exchange) => refuse(429),
      ({ pass }: Exchange) => pass({ cutAfter: 20 }),
      ({ response }: Exchange) => response.destroy(),
    ];
    let injected = 0;
    proxy.handle = (exchange) => {
      const fault = exchange.url.pathname.includes('/leases/') ? undefined : faults[dice.pop() ?? -1];
      if (fault) injected++;
      (fault ?? (({ pass }) => pass()))(exchange);
    };
    // Four faults in a row on one request do make a gap, but retries must carry most audits through.
    let whole = 0;
    for (let round = 0; round < 8 && whole < 3; round++) {
      const status = await auditNow(plane, 'main');
      if (status.verdict === 'Unknown') continue;
      expectWhole(status);
      whole++;
    }
    expect(whole).to.equal(3);
    expect(injected).to.be.above(20);
  });

  it('goes on exporting Blocked while the status cannot be written', async () => {
    const hits = inject(
      ({ url }) => url.pathname.endsWith('/unwritten/status'),
      ({ refuse }) => refuse(500),
    );
    await applyPolicy(plane, 'unwritten', {});
    deleteAfterwards(`${POLICIES}/unwritten`);
    // The second write is that of the failure.
    await eventually(() => expect(hits.count).to.be.at.least(2));
    await eventually(async () =>
      expect(await operator.metrics()).to.contain('policy="unwritten",target_version="1.22",verdict="Blocked"} 1'),
    );
  });

  it('stops auditing when it loses the Lease, and exports the last results as soon as it leads again', async () => {
    const lease = '/apis/coordination.k8s.io/v1/namespaces/default/leases/apiaudit';
    const giveTo = (holderIdentity: string) => plane.json('PATCH', lease, { body: { spec: { holderIdentity } } });
    await giveTo('another replica');
    await eventually(
      async () =>
        expect(await operator.metrics())
          .to.contain('apiaudit_leader 0')
          .and.not.contain('apiaudit_verdict{'),
      10_000,
    );
    const held: Exchange[] = [];
    let campaigns = 0;
    inject(
      (exchange) => ((campaigns += Number(exchange.url.pathname === lease)), roleList(exchange)),
      (exchange) => held.push(exchange),
    );
    await requestAudit(plane, 'main');
    await eventually(() => expect(campaigns).to.be.at.least(2));
    expect(held).to.have.length(0);

    await giveTo('');
    await eventually(() => expect(held).to.have.length(1));
    await eventually(async () =>
      expect(await operator.metrics()).to.contain('policy="main",target_version="1.22",verdict="Ready"} 1'),
    );
    proxy.heal();
    held[0].pass();
  });

  it('names a broken aggregated API, which is a gap only if that API is being retired', async () => {
    const spec = {
      group: 'metrics.k8s.io',
      version: 'v1beta1',
      groupPriorityMinimum: 100,
      versionPriority: 100,
      insecureSkipTLSVerify: true,
    };
    const service = { namespace: 'default', name: 'not-there' };
    afterwards(() =>
      plane.kubectl(['delete', '--ignore-not-found', 'aap/retiring', 'apiservice/v1beta1.metrics.k8s.io']),
    );
    await plane.apply({
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: 'v1beta1.metrics.k8s.io' },
      spec: { ...spec, service },
    });
    const status = await auditNow(plane, 'main');
    expectWhole(status);
    expect(status.sources?.[0].message).to.contain('Not answering: metrics.k8s.io/v1beta1');
    await applyPolicy(plane, 'retiring', { waivers, retiredApis: [{ apiVersion: 'metrics.k8s.io/v1beta1' }] });
    expect((await statusOf(plane, 'retiring')).verdict).to.equal('Unknown');
  });

  it("is Unknown while a CRD's conversion webhook is down", async () => {
    await plane.apply(crd('example.com', 'Widget', [{ name: 'v1alpha1' }, { name: 'v1' }]));
    await eventually(() =>
      plane.apply({ apiVersion: 'example.com/v1alpha1', kind: 'Widget', metadata: { name: 'old' } }),
    );
    const definition = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com';
    const { versions } = crd('example.com', 'Widget', [{ name: 'v1' }, { name: 'v1alpha1' }]).spec;
    const webhook = { conversionReviewVersions: ['v1'], clientConfig: { url: 'https://127.0.0.1:1/' } };
    afterwards(() =>
      plane.json('PATCH', definition, { body: { spec: { conversion: { strategy: 'None', webhook: null } } } }),
    );
    await plane.json('PATCH', definition, {
      body: { spec: { versions, conversion: { strategy: 'Webhook', webhook } } },
    });
    await eventually(async () =>
      expect(findingsOf(await auditNow(plane, 'main'), 'source-gap')[0].message).to.contain('widgets.example.com'),
    );
  });

  it('goes on tracking a deprecated CRD version while CRDs cannot be listed', async () => {
    await plane.apply(crd('example.com', 'Gadget', [{ name: 'v1' }, { name: 'v1beta1', deprecated: true }]));
    const tracked = async () => {
      await auditNow(plane, 'main');
      return JSON.stringify((await plane.json('GET', '/apis/apiaudit.dev/v1/apiusages/coverage')).coverage.tracked);
    };
    expect(await tracked()).to.contain('gadgets.v1beta1.example.com');
    inject(
      ({ url }) => url.pathname.endsWith('/customresourcedefinitions'),
      ({ refuse }) => refuse(500),
    );
    expect(await tracked()).to.contain('gadgets.v1beta1.example.com');
    expect((await statusOf(plane, 'main')).verdict).to.equal('Unknown');
  });

  it('picks up a rotated token once the old one is refused', async () => {
    const old = readFileSync(tokenFile, 'utf8').trim();
    await freshToken('second');
    await plane.kubectl(['delete', 'serviceaccount', '-n', 'audit', 'first']);
    await eventually(async () => expect((await plane.request('GET', POLICIES, { token: old })).code).to.equal(401));
    expectWhole(await auditNow(plane, 'main'));
    expect(operator.output()).to.not.contain(old);
  });

  it('never puts the results of a deleted policy on the one that took its name', async () => {
    const held: Exchange[] = [];
    inject(
      ({ method, url }) => method === 'PATCH' && url.pathname.endsWith('/twin/status'),
      (exchange) => held.push(exchange),
      1,
    );
    await applyPolicy(plane, 'twin', { waivers });
    deleteAfterwards(`${POLICIES}/twin`);
    await eventually(() => expect(held).to.have.length(1));
    await plane.json('DELETE', `${POLICIES}/twin`);
    await applyPolicy(plane, 'twin', {});
    held[0].pass();
    expect((await statusOf(plane, 'twin')).verdict).to.equal('Blocked');
    await eventually(async () =>
      expect(await operator.metrics()).to.contain(
        'apiaudit_verdict{policy="twin",target_version="1.22",verdict="Blocked"} 1',
      ),
    );
  });

  it('has the server refuse a status that was meant for an earlier policy of that name', async () => {
    const policies = new PolicyStore({ changed() {}, removed() {} });
    await applyPolicy(plane, 'reborn', { suspend: true });
    deleteAfterwards(`${POLICIES}/reborn`);
    policies.update(await plane.json('GET', `${POLICIES}/reborn`));
    await plane.json('DELETE', `${POLICIES}/reborn`);
    await applyPolicy(plane, 'reborn', { suspend: true });

    const writer = new StatusWriter((await connect({ kubeconfig })).client, policies);
    const write = () => writer.write(policies.get('reborn')!, { targetVersion: '1.99' }, { log: createLog('warn') });
    expect(await write().catch((error) => error)).to.be.instanceOf(ApiError);
    expect((await statusOf(plane, 'reborn')).targetVersion).to.equal(undefined);
    policies.update(await plane.json('GET', `${POLICIES}/reborn`));
    await write();
  });

  it('reads objects and Helm releases from a server that answers in JSON alone', async () => {
    const manifest = 'apiVersion: extensions/v1beta1\nkind: Ingress\nmetadata: {name: shop}';
    const release = gzipSync(JSON.stringify({ name: 'shop', manifest })).toString('base64');
    const metadata = { name: 'shop.v1', labels: { owner: 'helm', name: 'shop', status: 'deployed', version: '1' } };
    await plane.json('POST', '/api/v1/namespaces/default/secrets', { body: { metadata, stringData: { release } } });
    deleteAfterwards(`/api/v1/namespaces/default/secrets/${metadata.name}`);
    const requests = inject(
      ({ url }) => url.pathname.endsWith(metadata.name) || url.searchParams.has('limit'),
      (exchange) => exchange.pass({ headers: { accept: 'application/json' } }),
    );
    const { summary } = await auditNow(plane, 'main');
    expect(requests.count).to.be.above(1);
    expect(summary).to.include({ blockers: 1, waived: STALE_ROLES + 1 });
  });

  for (const code of [400, 406, 500]) {
    it(`asks for plain JSON when a proxy answers ${code} to protobuf and to lists of metadata`, async () => {
      const refusals = inject(
        ({ method, accept, url }) =>
          method === 'GET' && /\/(roles|pods)$/.test(url.pathname) && accept !== 'application/json',
        ({ refuse }) => refuse(code, {}, { 'retry-after': '0.01' }),
      );
      expectWhole(await auditNow(plane, 'main'));
      expect(refusals.count).to.be.above(1);
    });
  }

  it('fits 20,000 findings into the status, counts them all, and leaves the whole list to scan', async function () {
    this.timeout(300_000);
    const names = Array.from({ length: 10 }, (_, index) => `huge-${index}`);
    for (const name of names) {
      const manifest = Array.from(
        { length: 2000 },
        (_, index) => `{"apiVersion":"extensions/v1beta1","kind":"Ingress","metadata":{"name":"${name}-${index}"}}`,
      );
      const release = gzipSync(JSON.stringify({ name, manifest: manifest.join('\n---\n') })).toString('base64');
      const metadata = {
        name: `sh.helm.release.v1.${name}.v1`,
        labels: { owner: 'helm', name, status: 'deployed', version: '1' },
      };
      await plane.json('POST', '/api/v1/namespaces/default/secrets', { body: { metadata, stringData: { release } } });
      deleteAfterwards(`/api/v1/namespaces/default/secrets/${metadata.name}`);
    }

    const status = await auditNow(plane, 'main');
    expect(status.summary?.blockers).to.equal(20_000);
    expect(status.findings!.length + status.omittedFindings!).to.equal(
      Object.values(status.summary!).reduce((a, b) => a + b),
    );
    expect(JSON.stringify(status).length).to.be.at.most(256 * 1024);
    await eventually(async () =>
      expect(await operator.metrics()).to.match(/rule="deprecated-api-helm",severity="Blocker".* 20000\n/),
    );
    expect(findingsOf(await scan(plane, '--policy=main'), 'deprecated-api-helm')).to.have.length(20_000);
  });
});
