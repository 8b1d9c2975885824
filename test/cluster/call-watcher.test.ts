import {
  appendFileSync,
  copyFileSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect } from 'chai';
import type { ApiRequest } from '../../src/kube/client.js';
import type { CallWatcherOptions } from '../../src/sources/calls/call-watcher.js';
import { readCalls } from '../../src/sources/calls/read-calls.js';
import { auditEvent, jsonLines, NEW_CRONJOBS, OLD_CRONJOBS, type EventOptions } from '../support/audit-events.js';
import { allBut, clientOf, contextOf, RECEIVER_TOKEN, receiverTokenFile, USAGES } from '../support/calls.js';
import { monthOfCalls, requestsBy, increasesOf, startWatcher, type TestWatcher } from '../support/calls.js';
import type { ControlPlane } from '../support/control-plane.js';
import { installCrds } from '../support/operator.js';
import { eventually, freePort } from '../support/processes.js';
import { withControlPlane } from '../support/suite.js';

const HOUR = 3_600_000;
const CRONJOBS = 'cronjobs.v1beta1.batch';

const events = (count: number, options?: EventOptions) =>
  Array.from({ length: count }, () => auditEvent({ user: 'alice', ...options }));
const lines = (count: number, options?: EventOptions) => jsonLines(events(count, options));
const counted = async (watcher: TestWatcher) => requestsBy(await watcher.read('auditLog'), 'alice');

async function installUsages(plane: ControlPlane): Promise<void> {
  await installCrds(plane);
  await eventually(() => plane.json('GET', USAGES));
}

/** The options of a receiver on a free port, and a way to send to it. */
async function receiverFor(plane: ControlPlane) {
  const receiver = { host: '127.0.0.1', port: await freePort(), tokenFile: receiverTokenFile(plane) };
  const post = async (body: string | Buffer<ArrayBuffer>, token = RECEIVER_TOKEN, path = '/audit') => {
    const headers = { authorization: `Bearer ${token}` };
    return (await fetch(`http://127.0.0.1:${receiver.port}${path}`, { method: 'POST', headers, body })).status;
  };
  return { receiver, post };
}

describe('the sources of calls, on a real API server', () => {
  let plane: ControlPlane;
  let log: string;
  let running: TestWatcher[] = [];
  withControlPlane({ release: '1.24', auditLog: false }, (started) => (plane = started));

  beforeEach(() => (log = join(mkdtempSync(join(plane.folder, 'logs-')), 'audit.log')));
  afterEach(async () => {
    for (const { watcher } of running) await watcher.stop();
    running = [];
    await plane.request('DELETE', USAGES);
  });

  async function start(options: Partial<CallWatcherOptions> = {}, client = clientOf(plane)) {
    running.push(await startWatcher(client, options));
    return running[running.length - 1];
  }
  const scan = async (source: Parameters<typeof allBut>[0], served: string[], token?: string) =>
    (await readCalls(contextOf(clientOf(plane, token), served), { auditLogs: [] }, allBut(source)))[0];

  it('works from memory without the ApiUsage CRD, says so, and stores it all once that appears', async () => {
    writeFileSync(log, lines(2));
    const watcher = await start({ auditLogs: [log] });
    const reading = await watcher.read('auditLog');
    expect([reading.state, requestsBy(reading, 'alice')]).to.deep.equal(['Ok', 2]);
    for (const text of [reading.message, watcher.warnings.join()]) expect(text).to.include('CRD is not installed');

    await installUsages(plane);
    await watcher.read('auditLog');
    expect(await plane.kubectl(['get', 'apiusages'])).to.match(/cronjobs.v1beta1.batch +1.25 +[0-2] +2 +1 +\d+s/);
  });

  describe('following files', () => {
    before(() => installUsages(plane));

    it('waits for a file that appears later, and for the rest of a half-written line', async () => {
      const watcher = await start({ auditLogs: [log] });
      expect((await watcher.read('auditLog')).facts.gaps?.[0].key).to.equal(`read ${log}`);
      const text = lines(3);
      writeFileSync(log, text.slice(0, -100));
      expect(await counted(watcher)).to.equal(2);
      appendFileSync(log, text.slice(-100));
      const reading = await watcher.read('auditLog');
      expect([reading.state, requestsBy(reading, 'alice')]).to.deep.equal(['Ok', 3]);
      expect(reading.message).not.to.include('could not be read');
    });

    const gapsOf = async (watcher: TestWatcher) => (await watcher.read('auditLog')).facts.gaps?.map(({ key }) => key);
    const age = (file: string, seconds: number) => utimesSync(file, new Date(), new Date(Date.now() - seconds * 1000));

    it('has a gap while a file ends in half a call, and for good once its rest cannot come', async () => {
      const text = lines(2);
      writeFileSync(log, text.slice(0, -100));
      age(log, 5);
      const watcher = await start({ auditLogs: [log] });
      expect(await gapsOf(watcher)).to.deep.equal([`read ${log}`]);
      appendFileSync(log, text.slice(-100));
      expect(await gapsOf(watcher)).to.deep.equal([]);
      writeFileSync(`${log}.1.gz`, gzipSync(readFileSync(log, 'utf8') + lines(1).slice(0, -100)));
      writeFileSync(log, lines(1));
      expect(await gapsOf(watcher)).to.deep.equal(['events lost']);
    });

    const whileDown: Record<string, [rotate: () => void, gaps: string[]]> = {
      'the file that it was reading is deleted': [() => rmSync(log), ['events lost']],
      'the file after that one is deleted': [() => renameSync(log, `${log}.2`), ['events lost']],
      'only a file that it had finished is deleted': [
        () => {
          rmSync(`${log}.9`);
          renameSync(log, `${log}.2`);
          writeFileSync(`${log}.1.gz`, gzipSync(lines(1, { at: Date.now() - 290_000 }) + lines(1)));
        },
        [],
      ],
    };
    for (const [what, [rotate, gaps]] of Object.entries(whileDown)) {
      it(`has ${gaps.length > 0 ? 'a' : 'no'} gap when ${what} while it is down`, async () => {
        const lastEvent = Date.now() - (what.includes('was reading') ? 0 : 300_000);
        writeFileSync(`${log}.9`, lines(1, { at: lastEvent - HOUR / 6 }));
        writeFileSync(log, lines(1, { at: lastEvent }));
        const first = await start({ auditLogs: [log] });
        expect(await gapsOf(first)).to.deep.equal([]);
        await first.watcher.stop();
        rotate();
        writeFileSync(log, lines(1));
        expect(await gapsOf(await start({ auditLogs: [log] }))).to.deep.equal(gaps);
      });
    }

    it('reads the end of a file that was compressed, and so left its glob', async () => {
      writeFileSync(log, lines(3));
      const watcher = await start({ auditLogs: [log.replace('audit.log', '*.log')] });
      expect(await counted(watcher)).to.equal(3);
      const archive = gzipSync(readFileSync(log, 'utf8') + lines(2));
      writeFileSync(log.replace('audit.log', 'audit-2026-03-01T10-00-00.000.log.gz'), archive);
      writeFileSync(log, lines(1));
      expect(await counted(watcher)).to.equal(6);
    });

    // Each step is a new process with no memory of requests, so that only the cursors can keep the count.
    it('counts exactly through renaming, compression and truncation', async () => {
      const afterRestart = async () => {
        await plane.request('PATCH', `${USAGES}/${CRONJOBS}`, { body: { recentRequests: null } });
        const watcher = await start({ auditLogs: [log] });
        return counted(watcher).finally(() => watcher.watcher.stop());
      };
      writeFileSync(log, lines(3));
      expect(await afterRestart()).to.equal(3);

      const rotated = log.replace('audit.log', 'audit-2026-03-01T10-00-00.000.log');
      appendFileSync(log, lines(2));
      renameSync(log, rotated);
      writeFileSync(log, lines(1));
      expect(await afterRestart()).to.equal(6);

      const archive = gzipSync(readFileSync(rotated, 'utf8') + lines(4));
      writeFileSync(`${rotated}.gz`, archive.subarray(0, 100));
      expect(await afterRestart()).to.equal(6);
      writeFileSync(`${rotated}.gz`, archive);
      rmSync(rotated);
      expect(await afterRestart()).to.equal(10);

      appendFileSync(log, lines(1));
      copyFileSync(log, `${log}.1`);
      writeFileSync(log, lines(5));
      expect(await afterRestart()).to.equal(16);

      // A writer that does not append goes on at its old offset, and leaves a hole.
      writeFileSync(log, Buffer.concat([Buffer.alloc(2_000_000), Buffer.from(lines(2))]));
      expect([await afterRestart(), await afterRestart()]).to.deep.equal([18, 18]);
    });

    it('counts exactly when it dies before or after any one of its writes', async () => {
      const other = '/apis/policy/v1beta1/poddisruptionbudgets';
      writeFileSync(log, lines(1));
      let made = 1;
      for (const lands of [false, true]) {
        for (let fatal = 1; fatal <= 3; fatal++) {
          appendFileSync(log, lines(2) + lines(3, { uri: other }));
          made += 5;
          const [client, real] = [clientOf(plane), clientOf(plane)];
          let writes = 0;
          client.body = async (request: ApiRequest) => {
            const isWrite = (request.method ?? 'GET') !== 'GET';
            if (isWrite) writes++;
            if (writes < fatal) return real.body(request);
            if (lands && writes === fatal && isWrite) await real.body(request);
            throw new Error('killed');
          };
          const doomed = await start({ auditLogs: [log] }, client);
          expect((await doomed.read('auditLog')).state).to.equal('Failed');
          await doomed.watcher.stop();
          await plane.request('PATCH', `${USAGES}/${CRONJOBS}`, { body: { recentRequests: null } });
          const successor = await start({ auditLogs: [log] });
          expect(await counted(successor)).to.equal(made);
          await successor.watcher.stop();
        }
      }
    });

    it("follows a known caller's move to the replacement amid other traffic", async () => {
      writeFileSync(log, lines(1, { at: Date.now() - 1000 }));
      const watcher = await start({ auditLogs: [log] });
      await watcher.read('auditLog');
      appendFileSync(
        log,
        lines(50, { uri: '/api/v1/pods' }) + lines(1, { uri: NEW_CRONJOBS }) + lines(5, { uri: '/healthz' }),
      );
      expect((await watcher.read('auditLog')).facts.calls?.[0].scopes[0]).to.have.property('lastReplacementCall');
    });

    it('has a gap once the log has been silent for 15 minutes, and so has a scan of what it stored', async () => {
      writeFileSync(log, lines(1, { at: Date.now() - HOUR / 3 }));
      const live = await (await start({ auditLogs: [log] })).read('auditLog');
      for (const reading of [live, await scan('auditLog', ['apiusages.v1.apiaudit.dev'])]) {
        expect([reading.state, requestsBy(reading, 'alice')]).to.deep.equal(['Failed', 1]);
        expect(reading.facts.gaps?.map(({ key }) => key)).to.deep.equal(['log silent']);
      }
    });
  });

  describe('the receiver', () => {
    before(() => installUsages(plane));

    async function startReceiver(client = clientOf(plane)) {
      const { receiver, post } = await receiverFor(plane);
      return { ...(await start({ receiver }, client)), post };
    }

    it('takes an EventList, lines, an array and gzip, and counts a batch sent twice once', async () => {
      const receiver = await startReceiver();
      expect((await receiver.read('auditLog')).facts.gaps?.[0].key).to.equal('no event yet');
      const bodies = [
        JSON.stringify({ kind: 'EventList', items: events(2) }),
        lines(2),
        JSON.stringify(events(2)),
        gzipSync(lines(2)),
      ];
      for (const body of [...bodies, ...bodies]) expect(await receiver.post(body)).to.equal(200);
      expect(await counted(receiver)).to.equal(8);
    });

    it('refuses a wrong token, a wrong path and a body with no event, and has a gap for a body too large', async () => {
      const receiver = await startReceiver();
      const answers = [
        await receiver.post(lines(1), 'wrong'),
        await receiver.post(lines(1), RECEIVER_TOKEN, '/'),
        await receiver.post('hello'),
      ];
      expect([...answers, await counted(receiver)]).to.deep.equal([401, 404, 400, 0]);
      const large = lines(1) + ' '.repeat(33 * 2 ** 20);
      expect([await receiver.post(large), await receiver.post(gzipSync(large))]).to.deep.equal([413, 413]);
      const reading = await receiver.read('auditLog');
      expect([requestsBy(reading, 'alice'), reading.facts.gaps?.[0].key]).to.deep.equal([1, 'events lost']);
    });

    it("asks the manual's Fluent Bit to send again what came with an old token", async () => {
      const path = /URI +(\S+)/.exec(readFileSync(new URL('../../docs/audit-logs.md', import.meta.url), 'utf8'))?.[1];
      const [receiver, batch] = [await startReceiver(), lines(1)];
      expect([await receiver.post(batch, 'old', path), await counted(receiver)]).to.deep.equal([503, 0]);
      expect([await receiver.post(batch, RECEIVER_TOKEN, path), await counted(receiver)]).to.deep.equal([200, 1]);
    });

    it('has a gap when a delivery is one call that was cut short', async () => {
      const receiver = await startReceiver();
      await receiver.post(lines(1));
      expect(await receiver.post(jsonLines([{ log: lines(1).slice(0, 300) }]))).to.equal(400);
      expect((await receiver.read('auditLog')).facts.gaps?.[0]?.key).to.equal('events lost');
    });

    it('refuses to start without a token', async () => {
      writeFileSync(log, '\n');
      const failure = await start({ receiver: { host: '127.0.0.1', port: 0, tokenFile: log } }).catch(String);
      expect(failure).to.include('is empty');
    });

    it('counts exactly when two replicas get the same batches at once', async () => {
      const replicas = [await startReceiver(), await startReceiver()];
      replicas[1].watcher.setLeader(false);
      for (let round = 0; round < 5; round++) {
        const shared = lines(10);
        const answers = await Promise.all(replicas.map(({ post }) => post(shared + lines(1))));
        expect(answers).to.deep.equal([200, 200]);
      }
      expect(await counted(replicas[0])).to.equal(60);
    });

    describe('beside a large ApiUsage', () => {
      const user = 'account-199';
      const stored = async () => requestsBy(await scan('auditLog', ['apiusages.v1.apiaudit.dev']), user);
      const names = async () =>
        (await plane.json('GET', USAGES)).items.map(({ metadata }: { metadata: { name: string } }) => metadata.name);

      /** A receiver whose requests pass through `tamper`. */
      function receiverWith(tamper: (request: ApiRequest) => ApiRequest) {
        const [client, real] = [clientOf(plane), clientOf(plane)];
        client.body = async (request) => real.body(tamper(request));
        return startReceiver(client);
      }

      it('writes about as much as has changed, and has stored each call when it answers', async () => {
        let [written, coverage] = [0, 0];
        const receiver = await receiverWith((request) => {
          const { length } = String(request.body ?? '');
          written += length;
          if (request.path === `${USAGES}/coverage`) coverage += length;
          return request;
        });
        await receiver.post(monthOfCalls(OLD_CRONJOBS));
        expect(written).to.be.above(600_000);
        written = coverage = 0;
        for (let call = 0; call < 10; call++) await receiver.post(lines(1, { user }));
        expect(written - coverage).to.be.below(10_000);
        // Housekeeping runs on a timer, and may write the coverage object meanwhile, in 7 KB.
        expect(written).to.be.below(15_000);
        expect(await stored()).to.equal(45);
      });

      it('counts a journal entry once when it dies between merging and deleting it', async () => {
        const doomed = await receiverWith((request) => {
          if (request.method === 'DELETE') throw new Error('killed');
          return request;
        });
        await doomed.post(monthOfCalls(OLD_CRONJOBS));
        const batch = lines(2, { user });
        expect([await doomed.post(batch), await doomed.post(batch)]).to.deep.equal([200, 200]);
        // So large a delivery is merged at once, and the journal with it.
        expect(await doomed.post(monthOfCalls(OLD_CRONJOBS))).to.equal(503);
        await doomed.watcher.stop();
        expect(await names()).to.have.length(4);
        const successor = await startReceiver();
        expect(requestsBy(await successor.read('auditLog'), user)).to.equal(72);
        await successor.post(monthOfCalls(OLD_CRONJOBS));
        expect([await stored(), await names()]).to.deep.equal([107, ['coverage', CRONJOBS]]);
      });

      it('holds calls that cannot block in memory, shows them, and stores them when it stops', async () => {
        const uri = '/api/v1/endpoints';
        const receiver = await startReceiver();
        await receiver.post(monthOfCalls(uri));
        await receiver.post(lines(1, { user, uri }));
        expect([requestsBy(await receiver.read('auditLog'), user), await stored()]).to.deep.equal([36, 35]);
        await receiver.watcher.stop();
        expect(await stored()).to.equal(36);
      });

      it('acknowledges nothing while a starting server answers 404 for a CRD that exists', async () => {
        let starting = true;
        const receiver = await receiverWith((request) =>
          starting ? { ...request, path: request.path.replace('apiaudit.dev/v1', 'apiaudit.dev/v0') } : request,
        );
        expect(await receiver.post(lines(1, { user }))).to.equal(503);
        starting = false;
        expect([await receiver.post(lines(1, { user })), await stored()]).to.deep.equal([200, 1]);
      });
    });
  });

  describe("the API server's metrics", () => {
    before(() => installUsages(plane));

    it('dates each rise once, across a restart of the operator, and never counts our own lists', async () => {
      await plane.json('GET', OLD_CRONJOBS);
      await plane.json('GET', `${OLD_CRONJOBS}?dryRun=All`);
      const first = await start();
      const before = increasesOf(await first.read('apiserverMetrics'), CRONJOBS, 'list');
      expect(before.map(({ count }) => count)).to.deep.equal([1]);
      await first.watcher.stop();

      const second = await start();
      expect(increasesOf(await second.read('apiserverMetrics'), CRONJOBS, 'list')).to.deep.equal(before);
      expect(
        increasesOf(await scan('apiserverMetrics', ['apiusages.v1.apiaudit.dev']), CRONJOBS, 'list'),
      ).to.deep.equal(before);
      await plane.json('GET', OLD_CRONJOBS);
      const [, later] = increasesOf(await second.read('apiserverMetrics'), CRONJOBS, 'list');
      expect(later.count).to.equal(1);
      expect(later.after).to.be.at.least(before[0].by);
    });

    it('polls them a minute after an audit, says so, and then answers from memory', async () => {
      let told = 0;
      const watcher = await start({ onCall: () => told++ });
      await watcher.read('apiserverMetrics');
      await plane.json('GET', '/apis/discovery.k8s.io/v1beta1/endpointslices');
      const context = { ...contextOf(clientOf(plane, 'no request may be made')), fromMemory: true };
      const now = Date.now;
      Date.now = () => now() + 60_000;
      await eventually(async () => {
        const [reading] = await watcher.watcher.read(context, allBut('apiserverMetrics'));
        expect(increasesOf(reading, 'endpointslices.v1beta1.discovery.k8s.io', 'list')).to.have.length(1);
      }).finally(() => (Date.now = now));
      expect(told).to.be.above(0);
    });

    it('shows a watch while it is open', async () => {
      const watch = await plane.open('GET', '/apis/policy/v1beta1/poddisruptionbudgets?watch=true');
      const { facts } = await scan('apiserverMetrics', []).finally(() => watch.destroy());
      expect(facts.traffic?.find(({ api }) => api.resource === 'poddisruptionbudgets')).to.include({
        verb: 'watch',
        openWatches: 1,
      });
    });

    it('counts a webhook that fails open', async () => {
      const path = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';
      const webhook = {
        name: 'down.example.com',
        clientConfig: { url: `https://127.0.0.1:${await freePort()}` },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['secrets'], operations: ['CREATE'] }],
        failurePolicy: 'Ignore',
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      };
      await plane.json('POST', path, { body: { metadata: { name: 'down' }, webhooks: [webhook] } });
      await eventually(async () => {
        await plane.json('POST', '/api/v1/namespaces/default/secrets', { body: { metadata: { generateName: 's' } } });
        const [failure] = (await scan('apiserverMetrics', [])).facts.webhookFailures ?? [];
        expect(failure).to.include({ webhook: 'down.example.com', failedOpen: true });
      }, 10_000);
    });

    it('names the permission that is missing', async () => {
      const token = await plane.serviceAccountToken('default', 'nobody');
      expect((await scan('apiserverMetrics', [], token)).facts.gaps?.[0].fix).to.include('/metrics');
      expect((await scan('auditLog', ['apiusages.v1.apiaudit.dev'], token)).facts.gaps?.[0].fix).to.include(
        'list apiusages',
      );
    });
  });

  it("reads OpenShift's APIRequestCounts, counting the current hour once and unlisted callers as other", async () => {
    expect((await scan('apiRequestCounts', [])).state).to.equal('Absent');
    const group = 'apiserver.openshift.io';
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const names = { kind: 'APIRequestCount', plural: 'apirequestcounts' };
    const spec = { group, names, scope: 'Cluster', versions: [{ name: 'v1', served: true, storage: true, schema }] };
    const crd = { metadata: { name: `apirequestcounts.${group}` }, spec };
    await plane.json('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', { body: crd });

    const user = (username: string, userAgent: string, requestCount: number) => {
      return { username, userAgent, requestCount, byVerb: [{ verb: 'list', requestCount }] };
    };
    const byUser = [user('alice', 'backup/v1', 3), user('auditor', 'apiaudit/0.1.0', 5)];
    const bucket = { requestCount: 17, byNode: [{ byUser }, { byUser }, { byUser: null }] };
    const thisHour = Date.now() - (Date.now() % HOUR);
    const used = [thisHour - 20 * HOUR, thisHour];
    const last24h = Array.from({ length: 24 }, (_, hour) =>
      used.some((time) => new Date(time).getUTCHours() === hour) ? bucket : { requestCount: 0, byNode: null },
    );
    const statuses = {
      'things.v1beta1.future.k8s.io': { removedInRelease: '1.99', currentHour: bucket, last24h },
      'pods.v1': { currentHour: bucket, last24h },
    };
    for (const [name, status] of Object.entries(statuses)) {
      const body = { apiVersion: `${group}/v1`, kind: names.kind, metadata: { name }, status };
      await eventually(() => plane.json('POST', `/apis/${group}/v1/apirequestcounts`, { body }));
    }

    const { facts } = await scan('apiRequestCounts', [`apirequestcounts.v1.${group}`]);
    expect(facts.announcements?.map(({ api, removed }) => [api.group, removed])).to.deep.equal([['future.k8s.io', 99]]);
    expect(facts.calls?.map(({ username, hours }) => [username, [...hours]])).to.deep.equal([
      ['alice', used.map((hour) => [hour, 6])],
      ['other', used.map((hour) => [hour, 1])],
    ]);
  });
});

// A frozen etcd may never take writes again, so no other test shares this one, and nothing waits for it afterwards.
describe('the receiver, on an etcd that freezes', () => {
  let plane: ControlPlane;
  let running: TestWatcher | undefined;
  withControlPlane({ release: '1.24', auditLog: false }, (started) => installUsages((plane = started)));
  // By now the control plane has been killed, which ends any request that it had left unanswered.
  after(() => running?.watcher.stop());

  it('acknowledges nothing while etcd is away, and loses and doubles nothing afterwards', async () => {
    const { receiver, post } = await receiverFor(plane);
    running = await startWatcher(clientOf(plane), { receiver });
    expect(await post(lines(1))).to.equal(200);
    const batches = [lines(3), lines(4)];
    const resume = plane.pauseEtcd();
    const answers = await Promise.all(batches.map((batch) => post(batch))).finally(resume);
    expect(answers).to.deep.equal([503, 503]);
    for (const batch of batches) await eventually(async () => expect(await post(batch)).to.equal(200));
    expect(await counted(running)).to.equal(8);
    await running.watcher.stop();
  });
});
