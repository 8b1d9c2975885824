import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer, get } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect, createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect } from 'chai';
import { KubeClient } from '../../src/kube/client.js';
import type { PrometheusOptions } from '../../src/sources/calls/prometheus-client.js';
import { readPrometheus } from '../../src/sources/calls/prometheus.js';
import { OLD_CRONJOBS } from '../support/audit-events.js';
import { clientOf, contextOf, RECEIVER_TOKEN, receiverTokenFile, USAGES } from '../support/calls.js';
import { requestsBy, increasesOf, startWatcher } from '../support/calls.js';
import { reportOf, ROOT } from '../support/cli.js';
import { ControlPlane } from '../support/control-plane.js';
import { applyPolicy, auditNow, installCrds, startOperator, type RunningOperator } from '../support/operator.js';
import { eventually, freePort } from '../support/processes.js';
import { apiServerJob, startPrometheus, type Prometheus } from '../support/prometheus.js';
import { beforeOrSkip, story, useCleanUp, withControlPlane } from '../support/suite.js';

describe('the history of calls', () => {
  let plane: ControlPlane;
  const flags = [
    '--audit-log-maxsize=1',
    '--audit-log-compress',
    `--audit-policy-file=${ROOT}test/fixtures/audit-policy.yaml`,
  ];
  withControlPlane({ release: '1.24', flags }, (started) => installCrds((plane = started)));

  async function callerNamed(name: string) {
    const token = await plane.serviceAccountToken('apps', name);
    await plane.grant('apps', name, 'cluster-admin');
    await eventually(() => plane.json('GET', '/api/v1/namespaces', { token }));
    const username = `system:serviceaccount:apps:${name}`;
    const finding = async () =>
      (await auditNow(plane, 'upgrade')).findings?.find(({ caller }) => caller?.username === username);
    return { token, username, finding };
  }

  describe('in an operator that follows the log', () => {
    let operator: RunningOperator;
    const start = () => startOperator(plane, ['--no-leader-election', `--audit-log=${plane.auditLog}`]);
    before(async () => {
      await applyPolicy(plane, 'upgrade', { targetVersion: '1.25', quietPeriod: '2s' });
      operator = await start();
    });
    after(() => operator?.stop());
    const afterwards = useCleanUp();

    it('clears a caller once it has moved in every namespace and stayed quiet, until it calls again', async () => {
      const { token, finding } = await callerNamed('deployer');
      const deploy = (version: string, namespace: string) =>
        plane.request('DELETE', `/apis/batch/${version}/namespaces/${namespace}/cronjobs/nightly`, { token });
      const blockerSeries = async () => (await operator.metrics()).match(/^apiaudit_findings\{.*Blocker.*/gm) ?? [];
      await deploy('v1beta1', 'apps');
      await deploy('v1beta1', 'default');
      await deploy('v1', 'apps');
      // Once a caller that moved later is cleared, the quiet period has passed for both.
      const twin = await callerNamed('twin');
      for (const version of ['v1beta1', 'v1'])
        await plane.request('DELETE', `/apis/batch/${version}/namespaces/apps/cronjobs/nightly`, twin);
      await eventually(async () => expect((await twin.finding())?.caller).to.include({ migrated: true }));
      expect(await finding()).to.include({ severity: 'Blocker' });
      await eventually(async () => expect(await blockerSeries()).to.have.length(1));

      await deploy('v1', 'default');
      expect((await finding())?.caller).to.include({ migrated: true, requests: 2 });
      expect((await auditNow(plane, 'upgrade')).verdict).to.equal('Ready');
      await eventually(async () => expect(await blockerSeries()).to.deep.equal([]));
      expect((await plane.request('GET', '/metrics')).text).to.match(
        /^apiserver_requested_deprecated_apis.*cronjobs.* 1$/m,
      );

      await deploy('v1beta1', 'apps');
      expect(await finding()).to.include({ severity: 'Blocker' });
    });

    it('names an open watch, and an impersonated user beside the real one', async () => {
      const { token, finding } = await callerNamed('watcher');
      const headers = { 'impersonate-user': 'bob', 'impersonate-group': 'system:masters' };
      const watch = await plane.open('GET', `${OLD_CRONJOBS}?watch=true`, { token, headers });
      const whileOpen = await finding().finally(() => watch.destroy());
      for (const found of [whileOpen, await finding()]) {
        expect(found?.caller).to.deep.include({ impersonatedUser: 'bob', verbs: ['watch'], requests: 1 });
      }
    });

    it('stays Blocked, past the lookback, by a caller that the audit policy drops', async () => {
      const path = '/apis/autoscaling/v2beta1/horizontalpodautoscalers';
      await plane.json('GET', path, await callerNamed('former'));
      const unlogged = await callerNamed('unlogged');
      await applyPolicy(plane, 'brief', { lookback: '4s' });
      afterwards(() => plane.kubectl(['delete', 'aap/brief']));
      const [blockers, twoLookbacksOn] = [[], Date.now() + 8000];
      await eventually(async () => {
        // One alone, between two slow audits, could be the last call of the former caller.
        await Promise.all([1, 2].map(() => plane.json('GET', path, unlogged)));
        const { findings = [], generatedAt = '' } = await auditNow(plane, 'brief');
        blockers.push(findings.find(({ api, severity }) => api?.group === 'autoscaling' && severity === 'Blocker'));
        expect(Date.parse(generatedAt)).to.be.above(twoLookbacksOn);
      });
      expect(blockers).not.to.include(undefined);
      expect(blockers.at(-1)?.caller).to.have.property('requests').and.be.above(0);
      expect(blockers.at(-1)?.caller).not.to.have.property('username');
    });

    it("counts exactly across the server's rotations and kill -9, and scan reads the same from ApiUsage", async () => {
      const { token, username, finding } = await callerNamed('busy');
      await applyPolicy(plane, 'eager', { interval: '1s' });
      let [made, calling] = [0, true];
      const calls = (async () => {
        for (; calling || made < 1500; made++) await plane.json('GET', OLD_CRONJOBS, { token });
      })();
      afterwards(() => ((calling = false), calls));
      for (const callsInItsLife of [50, 150, 300]) {
        const due = made + callsInItsLife;
        await eventually(() => expect(made).to.be.at.least(due));
        await operator.stop('SIGKILL');
        operator = await start();
      }
      calling = false;
      await calls;
      expect(readdirSync(plane.folder).filter((name) => name.endsWith('.log.gz'))).not.to.deep.equal([]);
      expect((await finding())?.caller?.requests).to.equal(made);
      const { findings } = await reportOf(['scan', `--kubeconfig=${plane.kubeconfig}`]);
      expect(findings.find(({ caller }) => caller?.username === username)?.caller?.requests).to.equal(made);
    });
  });

  describe('with two API servers, and the caller on one', () => {
    const PATH = '/apis/policy/v1beta1/poddisruptionbudgets';
    const API = 'poddisruptionbudgets.v1beta1.policy';
    let second: ControlPlane;
    let prometheus: Prometheus;
    let receiving: Awaited<ReturnType<typeof startWatcher>>;
    let caller: Awaited<ReturnType<typeof callerNamed>>;
    // One gauge for each of three kubelets, which is all that is read of them.
    const kubelets = createHttpServer(({ url = '' }, response) =>
      response.setHeader('content-type', 'text/plain').end(`kubelet_cgroup_version ${url.slice(1)}\n`),
    );
    const tls = () => ({ cert: plane.caFile, key: join(plane.folder, 'apiserver.key') });
    const total = (rises: readonly { count: number }[]) => rises.reduce((sum, { count }) => sum + count, 0);
    const fromPrometheus = (options: PrometheusOptions) => readPrometheus(contextOf(clientOf(plane)), options);

    beforeOrSkip(async () => {
      await plane.request('DELETE', USAGES);
      const port = await freePort();
      const cluster = { server: `https://127.0.0.1:${port}/audit`, 'certificate-authority': tls().cert };
      const webhook = [
        `--audit-webhook-config-file=${plane.kubeconfigFor(RECEIVER_TOKEN, cluster)}`,
        '--audit-webhook-batch-max-wait=500ms',
      ];
      const secrets = { tokenFile: receiverTokenFile(plane), tlsCertFile: tls().cert, tlsKeyFile: tls().key };
      receiving = await startWatcher(clientOf(plane), { receiver: { host: '127.0.0.1', port, ...secrets } });
      second = await ControlPlane.start({ release: '1.24', joining: plane, auditLog: false, flags: webhook });
      await once(kubelets.listen(0, '127.0.0.1'), 'listening');
      const targets = [`127.0.0.1:${(kubelets.address() as AddressInfo).port}`];
      const nodes = [
        { __metrics_path__: '/1', node: 'by-node-label' },
        { __metrics_path__: '/1', instance: 'by-instance' },
        { __metrics_path__: '/2', node: 'on-cgroup-v2' },
      ];
      const kubeletJob = { job_name: 'kubelet', static_configs: nodes.map((labels) => ({ targets, labels })) };
      prometheus = await startPrometheus({ scrape_configs: [apiServerJob(plane, second), kubeletJob] });
      caller = await callerNamed('one-sided');
      await eventually(() => second.json('GET', '/api/v1/namespaces', caller));
      for (let call = 0; call < 5; call++) await second.json('GET', PATH, caller);
      await eventually(async () => expect(await fromPrometheus(prometheus)).to.include({ state: 'Ok' }));
    });
    after(async () => {
      await Promise.all([second?.stop(), prometheus?.stop(), receiving?.watcher.stop()]);
      kubelets.close();
    });

    it("the receiver counts it exactly, from that server's webhook backend over TLS", async () => {
      await eventually(
        async () => expect(requestsBy(await receiving.read('auditLog'), caller.username)).to.equal(5),
        20_000,
      );
    });

    it('metrics through a balancer invent no increase, and say that they see one server at a time', async () => {
      let connections = 0;
      const balancer = createServer((socket) => {
        const server = connect(Number(new URL([plane, second][connections++ % 2].url).port), '127.0.0.1');
        socket
          .on('error', () => server.destroy())
          .pipe(server)
          .on('error', () => socket.destroy())
          .pipe(socket);
      }).listen(0, '127.0.0.1');
      await once(balancer, 'listening');
      const url = `https://127.0.0.1:${(balancer.address() as AddressInfo).port}`;
      const ca = [plane, second].map(({ caFile }) => readFileSync(caFile));
      const options = { ca, agent: false, headers: { authorization: `Bearer ${plane.adminToken}` } };
      const client = new KubeClient(url, { options: () => Promise.resolve(options), forget: () => undefined });
      const { watcher, read } = await startWatcher(client);
      const readings = [];
      for (let sample = 0; sample < 6; sample++) {
        // Every request is a new connection, so this makes /metrics come from each server in turn.
        const text = client.text.bind(client);
        client.text = (request) => ((connections = request.path === '/metrics' ? sample : connections), text(request));
        readings.push(await read('apiserverMetrics').finally(() => (client.text = text)));
      }
      await watcher.stop();
      balancer.close();
      expect(readings.map((reading) => total(increasesOf(reading, API, 'list')))).to.deep.equal([0, 5, 5, 5, 5, 5]);
      expect(readings[0].message).to.include('one API server process').and.include('behind a balancer');
    });

    it('Prometheus names the nodes on cgroup v1', async () => {
      await eventually(async () => expect(await prometheus.query('kubelet_cgroup_version')).to.have.length(3));
      const { cgroupV1Nodes = [] } = (await fromPrometheus(prometheus)).facts;
      expect(cgroupV1Nodes.map(({ node }) => node)).to.have.members(['by-node-label', 'by-instance']);
    });

    it('Prometheus is reached with a token file and a CA file, and is a gap without them', async () => {
      const proxy = createTlsServer(
        { cert: readFileSync(tls().cert), key: readFileSync(tls().key) },
        (request, response) => {
          if (request.headers.authorization !== 'Bearer secret') response.writeHead(401).end();
          else get(prometheus.url + request.url, (answer) => answer.pipe(response));
        },
      ).listen(0, '127.0.0.1');
      await once(proxy, 'listening');
      const url = `https://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
      const [tokenFile, caFile] = [join(plane.folder, 'prometheus-token'), tls().cert];
      writeFileSync(tokenFile, 'secret\n');
      const readings = await Promise.all(
        [{ tokenFile, caFile }, { tokenFile }, { caFile }].map((files) => fromPrometheus({ url, ...files })),
      );
      proxy.close().closeAllConnections();
      expect(readings.map(({ state }) => state)).to.deep.equal(['Ok', 'Failed', 'Failed']);
      expect(readings[2].message).to.include('HTTP 401');
    });

    story('Prometheus keeps its history', (step) => {
      step('counts it exactly, across a restart of that server, and leaves out our own lists', async () => {
        const expectCount = (requests: number) =>
          eventually(async () => {
            const reading = await fromPrometheus(prometheus);
            expect([reading.state, total(increasesOf(reading, API, 'list'))], reading.message).to.deep.equal([
              'Ok',
              requests,
            ]);
            return reading;
          }, 30_000);
        await expectCount(5);
        await second.stopApiServer();
        await eventually(
          async () => expect((await fromPrometheus(prometheus)).facts.gaps?.[0].key).to.equal('server not scraped'),
          20_000,
        );
        await second.restart();
        await second.json('GET', `${PATH}?dryRun=All`);
        await second.json('GET', PATH, caller);
        const watch = await second.open('GET', `${PATH}?watch=true`);
        await eventually(async () => {
          const { facts, message } = await expectCount(6);
          expect(message).to.include('2 API servers (3 processes)');
          expect(
            facts.traffic?.find(({ api, verb }) => api.group === 'policy' && verb === 'watch')?.openWatches,
          ).to.equal(1);
          expect(facts.announcements?.find(({ api }) => api.group === 'policy')).to.include({
            removed: 25,
            gaugeOnly: false,
          });
        }, 20_000).finally(() => watch.destroy());
      });

      step('dates calls before the lookback as such', async () => {
        await eventually(async () => {
          const reading = await readPrometheus({ ...contextOf(clientOf(plane)), lookback: 2000 }, prometheus);
          const rises = increasesOf(reading, API, 'list');
          expect(total(rises)).to.equal(1);
          expect(rises[0].by).to.be.below(Date.now() - 2000);
        });
      });

      step(
        'a front end that rounds ranges to their step and needs a tenant, as Mimir does, hides no call',
        async () => {
          const frontEnd = createHttpServer((request, response) => {
            const url = new URL(prometheus.url + request.url);
            const step = Number(url.searchParams.get('step'));
            for (const name of step ? ['start', 'end'] : []) {
              url.searchParams.set(name, String(Math.floor(Number(url.searchParams.get(name)) / step) * step));
            }
            if (request.headers['x-scope-orgid'] === 'eu') get(url, (answer) => answer.pipe(response));
            else response.writeHead(401).end();
          }).listen(0, '127.0.0.1');
          await once(frontEnd, 'listening');
          const url = `http://127.0.0.1:${(frontEnd.address() as AddressInfo).port}`;
          // Its steps are ten seconds long, and the first server has run for several.
          const context = { ...contextOf(clientOf(plane)), lookback: 168 * 10_000 };
          const counted = async (options: PrometheusOptions) =>
            total(increasesOf(await readPrometheus(context, options), API, 'list'));
          await plane.json('GET', PATH, caller);
          await eventually(async () => expect(await counted(prometheus)).to.equal(7));
          expect(await counted({ url, tenant: 'eu' }).finally(() => frontEnd.close().closeAllConnections())).to.equal(
            7,
          );
        },
      );
    });
  });
});
