import { expect } from 'chai';
import type { Report } from '../../src/api/report.js';
import type { ServerRelease } from '../support/binaries.js';
import type { ControlPlane, ControlPlaneOptions } from '../support/control-plane.js';
import { cronJob, flowSchema, role, webhookConfiguration } from '../support/objects.js';
import { eventually } from '../support/processes.js';
import { findingsOf, followFix, scan, severities } from '../support/scan.js';
import { withControlPlane } from '../support/suite.js';
import { calling, deployed, failureOf, guarding, isAbout, released, type Trial } from '../support/trials.js';

interface Upgrade {
  plane: ControlPlane;
  report: Report;
}

/** Plants everything, audits, really upgrades, and expects a Blocker for just what then fails. */
function describeUpgrade(
  from: ControlPlaneOptions,
  to: ServerRelease,
  trials: { breaking: Trial[]; healthy: Trial[] },
  more: { before?: (upgrade: Upgrade) => void; after?: (upgrade: Upgrade) => void } = {},
) {
  describe(`a real upgrade from ${from.release} to ${to}`, () => {
    const upgrade = {} as Upgrade;
    const blockersOf = (trial: Trial) =>
      upgrade.report.findings.filter((finding) => finding.severity === 'Blocker' && isAbout(trial, finding));

    withControlPlane(from, async (plane) => {
      for (const trial of [...trials.breaking, ...trials.healthy]) await trial.plant(plane);
      Object.assign(upgrade, { plane, report: await scan(plane, `--audit-log=${plane.auditLog}`) });
    });

    describe('before it', () => {
      it('is Blocked, with every source read', () => {
        expect(upgrade.report).to.include({ verdict: 'Blocked', targetVersion: to, safeThrough: from.release });
        expect(findingsOf(upgrade.report, 'source-gap')).to.deep.equal([]);
      });
      it('blocks on nothing but what was planted to break, and on the calls that planted it', () => {
        const unexplained = upgrade.report.findings.filter(
          (finding) =>
            finding.severity === 'Blocker' &&
            finding.caller?.username !== 'admin' &&
            !trials.breaking.some((trial) => isAbout(trial, finding)),
        );
        expect(unexplained).to.deep.equal([]);
      });
      more.before?.(upgrade);
    });

    describe('after it', () => {
      before(() => upgrade.plane.restart(to));
      for (const trial of trials.breaking) {
        it(`${trial.story} was a Blocker, and fails`, async () => {
          expect(blockersOf(trial)).to.not.deep.equal([]);
          expect(await failureOf(trial, upgrade.plane)).to.match(/no matches for kind|404|never saw it|left behind/);
        });
      }
      for (const trial of trials.healthy) {
        it(`${trial.story} was no Blocker, and works`, async () => {
          expect(blockersOf(trial)).to.deep.equal([]);
          expect(await failureOf(trial, upgrade.plane)).to.equal(undefined);
        });
      }
      more.after?.(upgrade);
    });
  });
}

function registering(name: string, version: string): Trial {
  const path = `/apis/admissionregistration.k8s.io/${version}/mutatingwebhookconfigurations`;
  return calling('spark', name, 'POST', path, webhookConfiguration(name, {}, 'Mutating', version));
}

function ownedThrough(name: string, apiVersion: string): Trial {
  const cronJobs = '/apis/batch/v1/namespaces/default/cronjobs';
  const children = '/api/v1/namespaces/default/configmaps';
  return {
    name,
    story: `collecting a child whose owner is named as ${apiVersion}`,
    async plant(plane) {
      const { uid } = (await plane.json('POST', cronJobs, { body: cronJob(`${name}-owner`) })).metadata;
      const ownerReferences = [{ apiVersion, kind: 'CronJob', name: `${name}-owner`, uid }];
      await plane.json('POST', children, { body: { metadata: { name, ownerReferences } } });
    },
    async attempt(plane) {
      await plane.json('DELETE', `${cronJobs}/${name}-owner`);
      await eventually(async () => {
        if ((await plane.request('GET', `${children}/${name}`)).code !== 404) throw new Error('it was left behind');
      }, 8000);
    },
  };
}

const legacyCrd = {
  apiVersion: 'apiextensions.k8s.io/v1beta1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'flinkapplications.flink.k8s.io' },
  spec: { group: 'flink.k8s.io', version: 'v1', names: { kind: 'FlinkApplication', plural: 'flinkapplications' } },
};
const sparkOperator = registering('spark-operator', 'v1beta1');
const ROLES = '/apis/rbac.authorization.k8s.io/v1/namespaces/default/roles';

describeUpgrade(
  { release: '1.21' },
  '1.22',
  {
    breaking: [
      sparkOperator,
      deployed('kubectl apply', role('applied', 'v1beta1')),
      deployed('kubectl create', role('created', 'v1beta1')),
      deployed('server-side apply', role('server-applied', 'v1beta1')),
      deployed('kubectl apply', legacyCrd),
      released('stale-chart', [role('stale-chart', 'v1beta1')], role('stale-chart', 'v1')),
      guarding('old-guard', ['v1beta1'], ROLES, (name) => role(name, 'v1')),
    ],
    healthy: [
      registering('fixed-operator', 'v1'),
      deployed('kubectl apply', role('reapplied', 'v1beta1'), role('reapplied', 'v1')),
      deployed('server-side apply', role('server-reapplied', 'v1beta1'), role('server-reapplied', 'v1')),
      deployed('kubectl apply', cronJob('goes-later', 'batch/v1beta1')),
      released('fixed-chart', [role('fixed-chart', 'v1beta1'), role('fixed-chart', 'v1')], role('fixed-chart', 'v1')),
      guarding('both-guard', ['v1beta1', 'v1'], ROLES, (name) => role(name, 'v1')),
    ],
  },
  {
    before(upgrade) {
      it('traces the run-time registration to its service account', () => {
        const [call, ...others] = findingsOf(upgrade.report, 'deprecated-api-call').filter(
          ({ api }) => api?.resource === 'mutatingwebhookconfigurations',
        );
        expect(others).to.deep.equal([]);
        expect(call).to.deep.include({ removedIn: '1.22', replacement: 'admissionregistration.k8s.io/v1' });
        expect(call.sources).to.deep.equal(['auditLog', 'apiserverMetrics']);
        expect(call.caller).to.deep.include({
          username: 'system:serviceaccount:spark:spark-operator',
          verbs: ['create'],
        });
      });
      it('still blocks on that call with no audit log', async () => {
        const calls = findingsOf(await scan(upgrade.plane), 'deprecated-api-call');
        const call = calls.find(({ api }) => api?.resource === 'mutatingwebhookconfigurations');
        expect(call).to.deep.include({ severity: 'Blocker', sources: ['apiserverMetrics'] });
      });
      it('does not report an object whose apiVersion alone was changed, even as a Warning', () => {
        expect(severities(upgrade.report, 'deprecated-api-object')).to.deep.equal({
          applied: 'Blocker',
          created: 'Blocker',
          'server-applied': 'Blocker',
          'spark-operator': 'Blocker',
          'flinkapplications.flink.k8s.io': 'Blocker',
          'goes-later': 'Warning',
        });
      });
      it('warns of what v1beta1 left in the webhook and the CRD', () => {
        expect(severities(upgrade.report, 'webhook-legacy-config')).to.deep.equal({ 'spark-operator': 'Warning' });
        for (const rule of ['crd-legacy-schema', 'crd-approval-missing']) {
          expect(severities(upgrade.report, rule)).to.deep.equal({ [legacyCrd.metadata.name]: 'Warning' });
        }
      });
    },
    after(upgrade) {
      it('keeps what it broke as Blockers for the next target, with the command that repairs a Helm release', async () => {
        await failureOf(sparkOperator, upgrade.plane);
        const { findings } = await scan(upgrade.plane, `--audit-log=${upgrade.plane.auditLog}`);
        const blockers = findings.filter(({ severity }) => severity === 'Blocker');
        const broken = (await scan(upgrade.plane, '--target=1.22', `--audit-log=${upgrade.plane.auditLog}`)).findings;
        expect(blockers.map(({ id }) => id)).to.have.members(
          broken.flatMap(({ id, severity }) => (severity === 'Blocker' ? id : [])),
        );
        const blocker = blockers.find(({ rule }) => rule === 'deprecated-api-helm')!;
        expect(blocker).to.include({ alreadyRemoved: true, overdue: true });
        expect(blocker.fix).to.match(/\nhelm .*mapkubeapis --namespace default -- stale-chart/);
        const spark = findings.find(({ caller }) => caller?.username?.endsWith(':spark-operator'));
        expect(spark?.caller).to.have.property('lastFailed');
      });
      it('blocks again when the target is the release just reached, and each suggested command clears its finding', async () => {
        const rules = ['deprecated-api-object', 'admission-rule-removed-version', 'crd-approval-missing'];
        const open = async () =>
          (await scan(upgrade.plane, '--target=1.22')).findings.filter(({ rule }) => rules.includes(rule));
        const findings = await open();
        expect(findings.find(({ object }) => object?.name === 'applied')).to.include({
          severity: 'Blocker',
          alreadyRemoved: true,
        });
        for (const finding of findings) await followFix(upgrade.plane, finding);
        expect(await open()).to.deep.equal([]);
      });
    },
  },
);

const CRON_JOBS = '/apis/batch/v1/namespaces/default/cronjobs';
const podSecurityPolicy = (name: string) => ({
  apiVersion: 'policy/v1beta1',
  kind: 'PodSecurityPolicy',
  metadata: { name },
  spec: Object.fromEntries(
    ['seLinux', 'runAsUser', 'fsGroup', 'supplementalGroups'].map((field) => [field, { rule: 'RunAsAny' }]),
  ),
});
const inConfigMaps = { driver: 'configmap' } as const;

describeUpgrade(
  { release: '1.24', controllerManager: true },
  '1.25',
  {
    breaking: [
      calling('backup', 'old-lister', 'GET', '/apis/batch/v1beta1/cronjobs'),
      deployed('kubectl apply', cronJob('nightly', 'batch/v1beta1')),
      deployed('kubectl apply', podSecurityPolicy('restricted')),
      released('old-jobs', [cronJob('old-jobs', 'batch/v1beta1')], cronJob('old-jobs'), inConfigMaps),
      guarding('old-guard', ['v1beta1'], CRON_JOBS, cronJob),
      ownedThrough('orphan', 'batch/v1beta1'),
    ],
    healthy: [
      calling('backup', 'new-lister', 'GET', '/apis/batch/v1/cronjobs'),
      calling('backup', 'later-lister', 'GET', '/apis/autoscaling/v2beta2/horizontalpodautoscalers'),
      deployed('kubectl apply', cronJob('weekly', 'batch/v1beta1'), cronJob('weekly')),
      released('new-jobs', [cronJob('new-jobs')], cronJob('new-jobs'), inConfigMaps),
      guarding('any-guard', ['*'], CRON_JOBS, cronJob),
      ownedThrough('collected', 'batch/v1'),
    ],
  },
  {
    before(upgrade) {
      it("tells a provider's PodSecurityPolicy from the user's, and clears once it is deleted", async () => {
        await upgrade.plane.apply(podSecurityPolicy('eks.privileged'), podSecurityPolicy('doomed'));
        const report = await scan(upgrade.plane);
        const expected = { restricted: 'Blocker', 'eks.privileged': 'Info' };
        expect(severities(report, 'removed-kind-object')).to.deep.equal({ ...expected, doomed: 'Blocker' });
        expect(severities(report, 'deprecated-api-object')).to.deep.equal({ nightly: 'Blocker' });
        await followFix(upgrade.plane, findingsOf(report, 'removed-kind-object')[0]);
        expect(severities(await scan(upgrade.plane), 'removed-kind-object')).to.deep.equal(expected);
      });
      it('finds a watch on an old version while it is still open, with and without the log', async () => {
        const watch = await upgrade.plane.open('GET', '/apis/policy/v1beta1/poddisruptionbudgets?watch=true');
        const watcher = async (...flags: string[]) =>
          findingsOf(await scan(upgrade.plane, ...flags), 'deprecated-api-call')
            .filter(({ api }) => api?.resource === 'poddisruptionbudgets')
            .map(({ severity, caller }) => [severity, caller?.username, caller?.verbs, caller?.requests]);
        expect(await watcher()).to.deep.equal([['Blocker', undefined, ['watch'], 1]]);
        expect(await watcher(`--audit-log=${upgrade.plane.auditLog}`)).to.deep.equal([
          ['Blocker', 'admin', ['watch'], 1],
        ]);
        watch.destroy();
      });
    },
  },
);

const FLOW_SCHEMAS = '/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas';
const helm4 = { major: 4 } as const;

describeUpgrade({ release: '1.31' }, '1.32', {
  breaking: [
    calling('mesh', 'old-tuner', 'GET', FLOW_SCHEMAS.replace('/v1/', '/v1beta3/')),
    deployed('server-side apply', flowSchema('old-flow', 'v1beta3')),
    released('old-chart', [flowSchema('old-chart', 'v1beta3')], flowSchema('old-chart', 'v1'), helm4),
    guarding('old-guard', ['v1beta3'], FLOW_SCHEMAS, (name) => flowSchema(name, 'v1')),
  ],
  healthy: [
    calling('mesh', 'new-tuner', 'GET', FLOW_SCHEMAS),
    calling('mesh', 'endpoint-reader', 'GET', '/api/v1/endpoints'),
    deployed('server-side apply', flowSchema('new-flow', 'v1beta3'), flowSchema('new-flow', 'v1')),
    released(
      'new-chart',
      [flowSchema('new-chart', 'v1beta3'), flowSchema('new-chart', 'v1')],
      flowSchema('new-chart', 'v1'),
      helm4,
    ),
    guarding('new-guard', ['v1'], FLOW_SCHEMAS, (name) => flowSchema(name, 'v1')),
  ],
});
