import { expect } from 'chai';
import { HOUR, MINUTE, SECOND } from '../../src/text/duration.js';
import { useVirtualClock } from '../support/clock.js';
import { VirtualOperator } from '../support/virtual-operator.js';

describe('the poller', () => {
  const advance = useVirtualClock();
  let operator: VirtualOperator;
  const beyondMemory = () => operator.rounds.filter((round) => round !== 'memory');

  beforeEach(async () => {
    operator = new VirtualOperator();
    operator.apply({ interval: '24h' });
    await advance(SECOND);
    operator.rounds.length = 0;
  });
  afterEach(() => operator.stop());

  it('publishes a second after a change, and ten times a minute at most however many follow', async () => {
    for (let changes = 0; changes < 3000; changes++) {
      operator.notify('value');
      await advance(MINUTE / 3000);
      if (changes === 49) expect(operator.rounds).to.deep.equal(['memory']);
    }
    expect(operator.rounds).to.deep.equal(Array(10).fill('memory'));
  });

  it('publishes six times a minute at most in a cluster of 50,000 Pods or more', async () => {
    const traits = { subject: { kind: 'Pod', name: '' }, labels: {}, deprecatedFields: [], refusedFields: [] };
    operator.change({ pods: Array(60_000).fill({ name: 'web', startedAt: 0, isTerminating: true, traits }) });
    for (let changes = 0; changes < 60; changes++) {
      await advance(SECOND);
      operator.notify('value');
    }
    expect(operator.rounds).to.deep.equal(Array(6).fill('memory'));
  });

  it('runs discovery twice for a new CRD, as the first may be too early', async () => {
    operator.notify('crds');
    await advance(HOUR);
    expect(beyondMemory()).to.deep.equal(['discovery', 'discovery']);
  });

  it('polls everything when a watch breaks and the server turns out to be upgraded', async () => {
    for (const release of [24, 25]) {
      operator.release = release;
      operator.notify('watch');
      await advance(MINUTE);
    }
    expect(beyondMemory()).to.deep.equal(['discovery', 'poll']);
  });

  it('tries a new gap again until it closes, or four times', async () => {
    for (const [lasts, polls] of [
      [20 * SECOND, 1],
      [HOUR, 4],
    ]) {
      operator.rounds.length = 0;
      operator.change({ gaps: [{ source: 'objects', key: 'list pods', message: '', fix: '' }] });
      await advance(lasts);
      operator.change({});
      await advance(HOUR);
      expect(beyondMemory()).to.deep.equal(Array(polls).fill('poll'));
    }
  });

  it("lists everything again within a minute of a fall in etcd's revision, though no watch says a word", async () => {
    operator.revision = 200;
    await advance(MINUTE);
    expect(operator.readers).to.equal(1);
    operator.revision = 150;
    await advance(MINUTE);
    expect([operator.readers, beyondMemory()]).to.deep.equal([2, ['poll']]);
  });

  it('gives up a round after ten minutes, says so, and reads everything again', async () => {
    const audited = () => operator.status.conditions?.find(({ type }) => type === 'Audited');
    operator.hangs = true;
    operator.notify('value');
    await advance(10 * MINUTE);
    expect([operator.rounds, audited()?.reason]).to.deep.equal([['memory'], 'Succeeded']);
    expect(Date.now() - Date.parse(operator.reconciler.marks().main.until)).to.be.at.least(10 * MINUTE);
    operator.hangs = false;
    await advance(SECOND + 1);
    expect(audited()).to.include({ reason: 'AuditFailed', message: 'reading the cluster took longer than 10m' });
    expect(operator.status.verdict).to.equal('Unknown');
    await advance(MINUTE);
    expect([beyondMemory(), operator.status.verdict]).to.deep.equal([['poll'], 'Ready']);
  });

  it('moves the mark on while nothing changes, and holds it back while a change waits to be judged', async () => {
    const lag = () => Date.now() - Date.parse(operator.reconciler.marks().main.until);
    await advance(10 * SECOND);
    expect(lag()).to.equal(0);
    operator.notify('value');
    await advance(SECOND / 2);
    expect(lag()).to.be.at.least(SECOND / 2);
    await advance(SECOND);
    expect(lag()).to.equal(0);
  });
});
