import { expect } from 'chai';
import type { Report } from '../../src/api/report.js';
import { HOUR, MINUTE } from '../../src/text/duration.js';
import { auditEvent, type EventOptions } from '../support/audit-events.js';
import { CLI, reportOf } from '../support/cli.js';
import { startCloudWatch, type CloudWatch } from '../support/cloudwatch.js';
import type { ControlPlane } from '../support/control-plane.js';
import { deployChart } from '../support/helm.js';
import { flowSchema } from '../support/objects.js';
import {
  applyPolicy,
  auditNow,
  installCrds,
  startOperator,
  statusOf,
  statusWhen,
  type RunningOperator,
} from '../support/operator.js';
import { findingsOf, scan, yamlFile } from '../support/scan.js';
import { beforeOrSkip, withControlPlane } from '../support/suite.js';

const GROUP = '/aws/eks/prod/cluster';
const [OLD, NEW] = ['v1beta3', 'v1'].map((version) => `/apis/flowcontrol.apiserver.k8s.io/${version}/flowschemas`);
const SPEC = { targetVersion: '1.32', lookback: '4h', quietPeriod: '1m' };
const times = <Item>(length: number, make: (index: number) => Item) =>
  Array.from({ length }, (_, index) => make(index));

describe('callers on a cluster whose audit log is in CloudWatch', () => {
  let plane: ControlPlane;
  let cloud: CloudWatch;

  const log = (events: EventOptions[], group = GROUP, stream = 'kube-apiserver-audit-a') =>
    cloud.put(
      group,
      stream,
      events.map((event) => ({ timestamp: event.at!, message: JSON.stringify(auditEvent(event)) })),
    );
  const everyday = (from: number, until = 0) =>
    times((from - until) / MINUTE, (minute) => ({ at: Date.now() - from + minute * MINUTE, uri: '/api/v1/pods' }));
  const callBy = (user: string, ago: number, uri = OLD) => ({ user, uri, at: Date.now() - ago });
  const scanOf = (group: string, spec = SPEC, env = {}) => {
    const policy = yamlFile(plane, { apiVersion: 'apiaudit.dev/v1', kind: 'ApiAuditPolicy', spec });
    return reportOf(
      ['scan', `--kubeconfig=${plane.kubeconfig}`, `--policy=${policy}`, `--cloudwatch-log-group=${group}`],
      { env: { ...cloud.env, ...env } },
    );
  };
  const callersIn = ({ findings = [] }: Partial<Report>) =>
    Object.fromEntries(
      findings.flatMap(({ caller, severity }) =>
        caller?.username ? [[caller.username, `${severity} ${caller.requests}`]] : [],
      ),
    );
  const stateOf = (report: Partial<Report>) =>
    [
      report.sources?.find(({ name }) => name === 'auditLog')?.state,
      ...findingsOf(report, 'source-gap').map(({ message }) => message),
    ].join(' ');

  withControlPlane({ release: '1.31' }, (started) => (plane = started));
  beforeOrSkip(async () => {
    cloud = await startCloudWatch();
    await log([
      ...everyday(5 * HOUR),
      callBy('tuner', 3 * HOUR),
      callBy('tuner', 2 * MINUTE),
      callBy('long-gone', 4.5 * HOUR),
    ]);
    await log([callBy('fixed', 2 * HOUR), callBy('fixed', HOUR, NEW)], GROUP, 'kube-apiserver-audit-b');
    await cloud.put(GROUP, 'kube-controller-manager-a', [
      { timestamp: Date.now(), message: `E1229 cannot list ${OLD}` },
    ]);
  });
  afterEach(() => cloud && Object.assign(cloud.state, { refusal: undefined, group: {} }));
  after(() => cloud?.stop());

  describe('in a scan', () => {
    it('are named over the lookback, with little downloaded and within the quota', async () => {
      const report = await scanOf(GROUP);
      expect(callersIn(report)).to.deep.equal({ tuner: 'Blocker 2', fixed: 'Warning 1' });
      expect([stateOf(report), report.watchedOnlyFor]).to.deep.equal(['Ok', undefined]);
      const { searches, sent } = cloud.state;
      expect(sent).to.be.below(30);
      expect(searches.filter(({ at }, index) => searches[index + 5]?.at < at + 1000)).to.deep.equal([]);
    });

    const refusals = {
      ThrottlingException: 'FilterLogEvents',
      ExpiredTokenException: 'credentials',
      AccessDeniedException: 'Allow logs:',
      AccessDenied: 'trust policy',
    };
    for (const [refusal, advice] of Object.entries(refusals)) {
      it(`leave the verdict Unknown on ${refusal}`, async () => {
        cloud.state.refusal = refusal;
        const report = await scanOf(GROUP);
        expect(report.verdict).to.equal('Unknown');
        expect(
          findingsOf(report, 'source-gap')
            .map(({ fix }) => fix)
            .join(),
        ).to.contain(advice);
      });
    }

    it('say when the cause is the class of the group, its key or a missing region', async () => {
      const fixFor = async (group: object, env = {}) => {
        cloud.state.group = group;
        return findingsOf(await scanOf(GROUP, SPEC, env), 'source-gap')[0].fix;
      };
      const noRegion = { AWS_REGION: undefined, AWS_DEFAULT_REGION: undefined };
      const defaultRegion = { ...noRegion, AWS_DEFAULT_REGION: 'us-east-1' };
      expect(await fixFor({ logGroupClass: 'INFREQUENT_ACCESS' }, defaultRegion)).to.contain('class Standard');
      expect(await fixFor({ kmsKeyId: 'key/1' })).to.contain('kms:Decrypt on key/1');
      expect(await fixFor({}, noRegion)).to.contain('Set AWS_REGION');
    });

    it('leave it Unknown when logging is off, was never on, or keeps too little', async () => {
      await log(everyday(HOUR, 30 * MINUTE), 'off');
      await log(everyday(HOUR), 'brief');
      await cloud.call('PutRetentionPolicy', { logGroupName: 'brief', retentionInDays: 1 });
      const reports = await Promise.all([
        scanOf('off'),
        scanOf('missing'),
        scanOf('brief', { ...SPEC, lookback: '7d' }),
      ]);
      expect(reports.map(({ verdict }) => verdict)).to.deep.equal(['Unknown', 'Unknown', 'Unknown']);
      for (const [index, cause] of ['no audit event since', 'no such group', 'keeps events for 1d'].entries()) {
        expect(stateOf(reports[index]))
          .to.match(/^Failed/)
          .and.contain(cause);
      }
    });
  });

  describe('in the operator', () => {
    let operator: RunningOperator | undefined;
    let first: Partial<Report>;

    async function restart(signal?: NodeJS.Signals): Promise<void> {
      await operator?.stop(signal);
      operator = await startOperator(
        plane,
        ['--no-leader-election', `--cloudwatch-log-group=${GROUP}`],
        CLI,
        cloud.env,
      );
    }

    before(async () => {
      await installCrds(plane);
      await applyPolicy(plane, 'next', SPEC);
      await restart();
      await statusOf(plane, 'next');
      first = await statusWhen(plane, 'next', (latest) => stateOf(latest) === 'Ok');
    });
    after(() => operator?.stop());

    it('are filled in over the lookback at the first start', () => {
      expect(callersIn(first)).to.deep.equal({ tuner: 'Blocker 2', fixed: 'Warning 1' });
    });

    it('are counted once through late events and restarts', async () => {
      await log([callBy('tuner', 6 * MINUTE)], GROUP, 'kube-apiserver-audit-b');
      expect(callersIn(await auditNow(plane, 'next'))).to.include({ tuner: 'Blocker 3' });
      await log([callBy('tuner', 4 * MINUTE)], GROUP, 'kube-apiserver-audit-c');
      await restart('SIGKILL');
      expect(callersIn(await auditNow(plane, 'next'))).to.include({ tuner: 'Blocker 4' });
    });

    it('are kept while CloudWatch refuses, and caught up with afterwards', async () => {
      await log([callBy('steady', 2000)]);
      await auditNow(plane, 'next');
      cloud.state.refusal = 'ExpiredTokenException';
      await log([callBy('steady', 1000)]);
      const blind = await auditNow(plane, 'next');
      expect([stateOf(blind).split(' ')[0], callersIn(blind).steady]).to.deep.equal(['Failed', 'Blocker 1']);
      cloud.state.refusal = undefined;
      const status = await auditNow(plane, 'next');
      expect([stateOf(status), callersIn(status).steady]).to.deep.equal(['Ok', 'Blocker 2']);
    });
  });

  describe('of Helm', () => {
    it('block only until no release has the old version, though it then only reads', async () => {
      const helmCalls = async () =>
        findingsOf(await scan(plane, '--target=1.32', `--audit-log=${plane.auditLog}`), 'deprecated-api-call')
          .filter(({ caller }) => /^helm/i.test(caller?.userAgent ?? ''))
          .map(({ severity }) => severity);
      for (const name of ['one', 'two']) await deployChart(plane, name, [flowSchema(name, 'v1beta3')]);
      await deployChart(plane, 'one', [flowSchema('one', 'v1')]);
      expect(await helmCalls()).to.deep.equal(['Blocker']);
      await deployChart(plane, 'two', [flowSchema('two', 'v1')]);
      expect(await helmCalls()).to.deep.equal(['Warning']);
    });
  });
});
