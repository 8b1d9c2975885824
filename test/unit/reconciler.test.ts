import { expect } from 'chai';
import type { CallRecord } from '../../src/evidence/calls.js';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/text/duration.js';
import { useVirtualClock } from '../support/clock.js';
import { call, NOW } from '../support/evidence.js';
import { VirtualOperator } from '../support/virtual-operator.js';

describe('the reconciler, with its poller, its queue and its store of policies', () => {
  const advance = useVirtualClock();
  let operator: VirtualOperator;
  beforeEach(() => (operator = new VirtualOperator()));
  afterEach(() => operator.stop());

  const apply = (spec?: object, metadata?: object) => (operator.apply(spec, metadata), advance(SECOND));
  const change = (calls: CallRecord[]) => (operator.change({ calls }), advance(6 * SECOND));
  const verdicts = () => operator.written.map(({ verdict }) => verdict);
  const teamVerdicts = () => operator.writtenToNamespaces.map(({ verdict }) => verdict);

  it('audits once in each interval', async () => {
    await apply({ interval: '10m' });
    await advance(HOUR + MINUTE);
    expect([operator.written.length, operator.polls]).to.deep.equal([7, 7]);
  });

  it('does not audit again for its own status write or for a label, but does for the annotation', async () => {
    await apply();
    await apply({}, { generation: 1, labels: { touched: 'yes' }, resourceVersion: '2' });
    await advance(5 * MINUTE);
    expect(operator.written).to.have.length(1);
    await apply({}, { generation: 1, annotations: { 'apiaudit.dev/audit-now': 'now' } });
    expect([operator.written[1].lastHandledAuditNow, operator.polls]).to.deep.equal(['now', 2]);
  });

  it('judges the cluster as of when it was read, however late its turn comes', async () => {
    await apply();
    operator.reconciler.forget('main');
    await advance(20 * SECOND);
    await operator.reconciler.reconcile('main', new AbortController().signal);
    const [first, late] = operator.written;
    expect(late.generatedAt).to.equal(first.generatedAt);
  });

  for (const [what, spec] of Object.entries({ invalid: { lookback: '90d' }, suspended: { suspend: true } })) {
    it(`leaves a policy that is ${what} alone until it changes`, async () => {
      await apply(spec);
      await change([call()]);
      await advance(DAY);
      expect([operator.written.length, operator.rounds.length]).to.deep.equal([1, 0]);
      await apply();
      expect(operator.written[1].verdict).to.equal('Blocked');
    });
  }

  it('turns Ready into Unknown while audits fail, backs off however much changes, and recovers', async () => {
    await apply();
    operator.failure = new Error('no answer');
    for (let minutes = 0; minutes < 60; minutes++) await change([]).then(() => advance(MINUTE));
    expect(verdicts()).to.deep.equal(['Ready', 'Unknown']);
    expect(operator.rounds.length).to.be.within(12, 18);
    operator.failure = undefined;
    await advance(15 * MINUTE);
    expect(operator.status.verdict).to.equal('Ready');
  });

  it("keeps the status and a namespace's report from being Ready while audits fail or are suspended", async () => {
    operator.facts = { calls: [call({ onlyDenied: true })] };
    await apply();
    operator.failure = new Error('no answer');
    await advance(MINUTE);
    operator.failure = undefined;
    await advance(15 * MINUTE);
    await apply({ suspend: true });
    expect(teamVerdicts()).to.deep.equal(['Ready', 'Unknown', 'Ready', 'Unknown']);
    expect(operator.status.verdict).to.equal('Unknown');
  });

  it("writes a namespace's report at the first audit after the API server is back", async () => {
    operator.facts = { calls: [call({ onlyDenied: true })] };
    await apply();
    operator.isDown = true;
    await change([call()]);
    operator.isDown = false;
    await advance(10 * SECOND);
    await change([call()]);
    expect(teamVerdicts()).to.deep.equal(['Ready', 'Blocked']);
  });

  it('stays Blocked while audits fail, and keeps the date of a finding', async () => {
    operator.facts = { calls: [call()] };
    await apply();
    operator.failure = new Error('no answer');
    await advance(11 * MINUTE);
    const exported = operator.series.get('main')?.apiaudit_verdict?.find(({ value }) => value);
    expect(exported?.labels?.verdict).to.equal('Blocked');
    operator.failure = undefined;
    await advance(HOUR);
    expect(new Set(verdicts())).to.deep.equal(new Set(['Blocked']));
    expect(operator.status.findings?.[0].firstSeen).to.equal(operator.written[0].generatedAt);
  });

  it('judges a change from memory, and still polls when the interval is over', async () => {
    await apply({ interval: '10m' });
    await advance(9 * MINUTE);
    await change([call()]);
    expect([verdicts(), operator.polls]).to.deep.equal([['Ready', 'Blocked'], 1]);
    await advance(MINUTE);
    expect([operator.written.length, operator.polls]).to.deep.equal([3, 2]);
  });

  it('writes no status for a change that leaves the findings as they were', async () => {
    operator.facts = { calls: [call()] };
    await apply();
    await change([call({ lastSeen: NOW - HOUR })]);
    expect([operator.written.length, operator.rounds.length]).to.deep.equal([1, 2]);
  });
});
