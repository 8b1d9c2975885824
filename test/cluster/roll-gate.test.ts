import { once } from 'node:events';
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect } from 'chai';
import { parse } from 'yaml';
import { openTofu, toolPath } from '../support/binaries.js';
import { CHART } from '../support/chart.js';
import { apiaudit, CLI, ROOT } from '../support/cli.js';
import type { ControlPlane } from '../support/control-plane.js';
import { namespace } from '../support/objects.js';
import {
  applyPolicy,
  auditNow,
  installCrds,
  startOperator,
  statusOf,
  statusWhen,
  type RunningOperator,
} from '../support/operator.js';
import { eventually, run, startDaemon } from '../support/processes.js';
import { POOL_LABEL, StandInNodes } from '../support/stand-in-nodes.js';
import { story, withControlPlane } from '../support/suite.js';
import { oneOnEachNode, workload } from '../support/upgrade-scene.js';

// The budget is a Blocker for the next upgrade, in a pool that is never drained here.
const SPEC = { settleTime: '10s', teamLabel: 'team' };
const BUDGET = {
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { namespace: 'shop', name: 'ledger' },
  spec: { maxUnavailable: 0, selector: { matchLabels: { app: 'ledger' } } },
};
const image = (kernelVersion: string) => ({ nodeInfo: { kernelVersion } });

describe('gating a roll @long', () => {
  let plane: ControlPlane;
  let nodes: StandInNodes;
  let operators: RunningOperator[] = [];
  /** Has only the chart's role for pipelines. */
  let pipeline: string;
  const asPipeline = (...args: string[]) => apiaudit([...args, `--kubeconfig=${pipeline}`]);
  const gate = (...flags: string[]) => asPipeline('gate', 'default', '--roll', ...flags);
  const start = () => startOperator(plane, ['--namespace=apiaudit']);
  const leader = () =>
    eventually(() =>
      Promise.any(operators.map(async (one) => (expect(await one.metrics()).to.match(/^apiaudit_leader 1$/m), one))),
    );
  const nodeNames = async () =>
    (await plane.json('GET', `/api/v1/nodes?labelSelector=${POOL_LABEL}!=batch`)).items.map(
      ({ metadata }) => metadata.name,
    );
  const script = (name: string, text: string) => {
    writeFileSync(join(plane.folder, name), `#!/bin/sh\n${text}\n`);
    chmodSync(join(plane.folder, name), 0o755);
  };
  const loop = (...names: string[]) =>
    run(`${ROOT}examples/drain-loop.sh`, ['default', 'remove-node', ...names], {
      env: {
        PATH: [plane.folder, dirname(toolPath('kubectl')), process.env.PATH].join(delimiter),
        KUBECONFIG: plane.kubeconfig,
        HOME: plane.folder,
      },
    });

  withControlPlane({ release: '1.33', scheduler: true, auditLog: false }, async (started) => {
    plane = started;
    openTofu();
    nodes = new StandInNodes(plane);
    for (const name of ['a', 'b', 'c']) await nodes.add(name, image('6.1'));
    await nodes.add('data', { pool: 'data', ...image('6.1') });
    const web = oneOnEachNode(workload('web', 'shop', 'general', {}, 3));
    await plane.apply(
      namespace('shop', { team: 'shop' }),
      namespace('apiaudit'),
      web,
      workload('ledger', 'shop', 'data'),
      BUDGET,
    );
    await installCrds(plane);
    const token = await plane.serviceAccountToken('ci', 'upgrader');
    await plane.grant('ci', 'upgrader', parse(readFileSync(`${CHART}/files/rules.yaml`, 'utf8')).pipeline);
    pipeline = plane.kubeconfigFor(token);
    script('apiaudit', `exec '${process.execPath}' '${CLI}' "$@" --kubeconfig='${pipeline}'`);
    script('remove-node', 'exec kubectl delete node "$1"');
    await plane.kubectl(['rollout', 'status', '-n', 'shop', 'deployment/web']);
    operators = [await start()];
    await applyPolicy(plane, 'default', SPEC);
    await statusWhen(plane, 'default', (status) => status?.verdict === 'Blocked');
    operators.push(await start());
  });
  after(() => Promise.all([...operators.map((one) => one.stop()), nodes?.stop()]));
  afterEach('repair the nodes', async () => {
    nodes.fate = () => 'ready';
    await plane.kubectl(['uncordon', '--selector=kubernetes.io/os']);
  });

  it('has nothing to soak before any roll, and no answer for one who may not read the Lease', async () => {
    const token = await plane.serviceAccountToken('ci', 'old');
    await plane.grant('ci', 'old', [{ apiGroups: ['apiaudit.dev'], resources: ['apiauditpolicies'], verbs: ['get'] }]);
    const asOld = (...flags: string[]) =>
      apiaudit(['gate', 'default', ...flags, `--kubeconfig=${plane.kubeconfigFor(token)}`]);
    const [soak, roll, verdict, missing] = await Promise.all([
      gate('--soak=1s'),
      asOld('--roll'),
      asOld(),
      asPipeline('gate', 'typo', '--roll'),
    ]);
    expect([soak.code, roll.code, verdict.code, missing.code]).to.deep.equal([3, 3, 1, 2]);
    expect([soak.stdout, roll.stdout, verdict.stderr].join()).to.match(
      /seen no roll[^]*may not get the Lease[^]*--max-age/,
    );
  });

  it('is run by the Action', async () => {
    const { run: step } = parse(readFileSync(`${ROOT}action.yml`, 'utf8')).runs.steps.find(
      ({ name }) => name === 'Gate',
    );
    const summary = join(plane.folder, 'summary.md');
    const env = {
      PATH: process.env.PATH,
      KUBECONFIG: pipeline,
      GITHUB_ACTION_PATH: ROOT,
      GITHUB_STEP_SUMMARY: summary,
      POLICY: 'default',
      TARGET: '1.34',
      ARGUMENTS: '--max-age=1m\n',
    };
    expect((await run('bash', ['-eo', 'pipefail', '-c', step], { env })).code).to.equal(1);
    expect(readFileSync(summary, 'utf8')).to.match(/^ {4}Blocked {2}default/);
  });

  it('waits for a Pod that a drain has moved, and says so', async () => {
    const slow = workload('slow', 'shop', 'batch', {}, 1);
    Object.assign(slow.spec.template.metadata, { annotations: { 'apiaudit.dev/settle-time': '10m' } });
    await nodes.add('batch-1', { pool: 'batch' });
    await plane.apply(slow);
    await plane.kubectl(['rollout', 'status', '-n', 'shop', 'deployment/slow']);
    await auditNow(plane, 'default');
    nodes.fate = (_, { metadata }) => (metadata.name === 'batch-2' ? 'unready' : 'ready');
    await nodes.replace('batch-1', 'batch-2', { pool: 'batch' });
    const asked = startDaemon(process.execPath, [CLI, 'gate', 'default', '--roll', `--kubeconfig=${pipeline}`]);
    const ended = once(asked.child, 'close');
    await eventually(() => expect(asked.output()).to.contain('Waiting for Deployment shop/slow'));
    nodes.fate = () => 'ready';
    expect(await ended, asked.output()).to.deep.equal([0, null]);
  });

  story('takes a drain loop through a bad image and its repair', (step) => {
    step('stops a loop over a bad image after one node, with the other replicas still serving', async () => {
      nodes.fate = ({ spec }, { status }) =>
        status.nodeInfo.kernelVersion === '6.12' && spec.containers[0].image.endsWith('web:1') ? 'crashing' : 'ready';
      await nodes.add('new-1', image('6.12'));
      const { code, stdout, stderr } = await loop('a', 'b', 'c');
      expect(code, stdout + stderr).to.equal(1);
      expect(stdout).to.match(
        /^Healthy .*No workload has run on the new build[^]*\nFailing {2}default: Deployment shop\/web: On the node new-1, which has the new kernel 6.12/,
      );
      expect(await nodeNames()).to.deep.equal(['b', 'c', 'data', 'new-1']);
      expect((await plane.json('GET', '/apis/apps/v1/namespaces/shop/deployments/web')).status.readyReplicas).to.equal(
        2,
      );
      const { conditions } = await statusOf(plane, 'default');
      expect(conditions?.find(({ type }) => type === 'RollHealthy')).to.include({ status: 'False', reason: 'Failing' });
      await eventually(async () =>
        expect(await (await leader()).metrics()).to.contain(
          'apiaudit_roll_health{policy="default",health="Failing"} 1',
        ),
      );
    });

    step('outlasts the death of the leader and a restart of the API server', async () => {
      const dead = await leader();
      operators = operators.filter((one) => one !== dead);
      await dead.stop();
      const asked = gate();
      await plane.restart();
      const { stdout, stderr } = await asked;
      expect(stdout, stderr).to.match(/^Failing .*shop\/web/);
    });

    step('goes on after the repair, past a Blocker of the next release', async function () {
      this.timeout(240_000);
      for (const name of ['new-2', 'new-3']) await nodes.add(name, image('6.12'));
      nodes.fate = () => 'ready';
      await statusWhen(plane, 'default', ({ rollHealth }) => rollHealth?.health === 'Healthy');
      const { code, stdout, stderr } = await loop('b', 'c');
      expect(code, stdout + stderr).to.equal(0);
      expect(stdout, stdout).to.contain('3 of 3 nodes done. 1 workload has run on the new build.');
      expect((await asPipeline('gate', 'default')).code).to.equal(1);
    });

    step('leaves its record', async () => {
      expect(await plane.kubectl(['get', 'apiauditrolls'])).to.match(
        /\ndefault-\d{8}-\d{4} +default +Done +kernel +6.12 +3 +3 +web /,
      );
      const [table, markdown, json] = await Promise.all(
        ['table', 'markdown', 'json'].map((format) => asPipeline('report', 'default', '--roll', '-o', format)),
      );
      expect(table.stdout).to.match(
        /kernel: 6.1 to 6.12, in general[^]*1 problem, all cleared[^]*Deployment shop\/web {2}\[team shop\][^]*keep crashing[^]*cleared at/,
      );
      expect(markdown.stdout).to.match(/\| Blocker \| Deployment shop\/web \| shop \| new-1 \|/);
      const { name } = JSON.parse(json.stdout);
      const named = await Promise.all([name, 'other'].map((one) => asPipeline('report', 'default', `--roll=${one}`)));
      expect(named.map(({ code }) => code)).to.deep.equal([0, 2]);
    });

    step('soaks only for as long as the roll has been done, and only on the release that the cluster has', async () => {
      const answers = await Promise.all([
        gate('--soak=15s', '--target=1.33'),
        gate('--soak=1s', '--target=1.34'),
        gate('--soak=24h'),
      ]);
      expect(answers.map(({ code }) => code)).to.deep.equal([0, 3, 3]);
      expect(answers[1].stdout).to.contain('not wholly on 1.34');
    });
  });

  it('has OpenTofu stop a version bump on Blocked, on Unknown and on a stale status, and nothing else', async function () {
    this.timeout(240_000);
    const { program, mirror } = openTofu();
    const cwd = join(plane.folder, 'tofu');
    mkdirSync(cwd);
    // conda-forge files the provider under Terraform's registry, and the mirror is all that is asked.
    const recipe = readFileSync(`${ROOT}examples/upgrade-gate.tf`, 'utf8');
    writeFileSync(join(cwd, 'main.tf'), recipe.replace('"hashicorp/', '"registry.terraform.io/hashicorp/'));
    const token = await plane.serviceAccountToken('ci', 'tofu');
    await plane.grant('ci', 'tofu', parse(readFileSync(`${CHART}/files/rules.yaml`, 'utf8')).pipeline);
    await plane.grant('ci', 'tofu', [
      { apiGroups: ['apiextensions.k8s.io'], resources: ['customresourcedefinitions'], verbs: ['list'] },
    ]);
    const env = { HOME: cwd, KUBE_CONFIG_PATH: plane.kubeconfigFor(token), CHECKPOINT_DISABLE: '1' };
    const tofu = (...args: string[]) => run(program, [...args, '-no-color'], { cwd, env });
    const plan = async (version: string) => {
      const { code, stderr } = await tofu('plan', `-var=kubernetes_version=${version}`);
      return code === 0 ? 'passes' : (/apiaudit (says \w+|has no fresh answer)/.exec(stderr)?.[1] ?? stderr);
    };
    const planWhen = async (verdict: string) => {
      await statusOf(plane, 'default');
      await statusWhen(plane, 'default', (status) => status.verdict === verdict);
      await eventually(async () =>
        expect(await plan('1.34')).to.equal(verdict === 'Ready' ? 'passes' : `says ${verdict}`),
      );
    };
    expect((await tofu('init', `-plugin-dir=${mirror}`)).code).to.equal(0);
    await planWhen('Blocked');
    expect(await plan('1.33')).to.equal('passes');
    await plane.kubectl(['delete', '-n', 'shop', 'pdb/ledger']);
    await applyPolicy(plane, 'default', { ...SPEC, minObservation: '1d' });
    await planWhen('Unknown');
    await applyPolicy(plane, 'default', SPEC);
    await planWhen('Ready');
    await Promise.all(operators.map((one) => one.stop()));
    const judged = JSON.stringify({ default: { until: new Date(Date.now() - 46_000).toISOString() } });
    await plane.kubectl([
      'annotate',
      '--overwrite',
      '-n',
      'apiaudit',
      'lease/apiaudit',
      `apiaudit.dev/judged=${judged}`,
    ]);
    expect([await plan('1.34'), await plan('1.33')]).to.deep.equal(['has no fresh answer', 'passes']);
  });
});
