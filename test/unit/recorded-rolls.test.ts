import { install } from '@sinonjs/fake-timers';
import { expect } from 'chai';
import { parseSettings } from '../../src/api/settings.js';
import { judgeWith } from '../../src/audit/judge.js';
import { splitApiVersion } from '../../src/catalog/api-id.js';
import { parseRelease } from '../../src/catalog/release.js';
import { Collector } from '../../src/evidence/collect/collector.js';
import { mergeFacts, type Facts } from '../../src/evidence/evidence.js';
import type { Sighting } from '../../src/rules/roll/follow.js';
import type { RememberedReport } from '../../src/rules/roll/history.js';
import { PodEvents } from '../../src/sources/objects/pod-events.js';
import { SECOND } from '../../src/text/duration.js';
import { RELEASE } from '../kubelets/guest-disk.js';
import { readRecording, type Entry } from '../kubelets/recording.js';
import { BREAKAGES, expectBreakages, findingsOfRoll, nameOf, POLICY } from '../kubelets/workloads.js';
import { clusterAt } from '../support/evidence.js';
import { ObjectServer } from '../support/object-server.js';

const AUDIT_EVERY = 10 * SECOND;

/** A report, and the last step that the real test had reached by then. */
interface Audit {
  readonly step?: string;
  readonly report: RememberedReport;
}

/** Judges the recorded cluster every few seconds, and at each step, as the operator does. */
async function replay(recording: readonly Entry[]): Promise<Audit[]> {
  const collector = new Collector(() => false);
  const reduced = new Map<string, Partial<Facts> | undefined>();
  const events = new ObjectServer('events');
  const podEvents = new PodEvents(events.client());
  const cluster = clusterAt(parseRelease(RELEASE)!);
  let settings = parseSettings(POLICY, 'spec');
  const audits: Audit[] = [];
  let previous: Sighting | undefined;

  function take({ type, object }: Entry): void {
    const { apiVersion, kind, metadata } = object;
    const key = `${kind} ${metadata.namespace}/${metadata.name}`;
    if (type === 'DELETED') return void reduced.delete(key);
    if (kind === 'Event') return void events.objects.set(key, object);
    collector.addFromCluster([object], {
      ...splitApiVersion(apiVersion),
      resource: `${kind.toLowerCase()}s`,
      kind,
      ending: false,
    });
    reduced.set(key, collector.takeFacts());
  }

  async function audit(now: number, step = audits.at(-1)?.step): Promise<void> {
    clock.setSystemTime(now);
    const facts = mergeFacts([...reduced.values()]);
    facts.podEvents.push(...(await podEvents.read(facts, { signal: new AbortController().signal, fromMemory: true })));
    const { report, sighting } = judgeWith(
      { policyName: 'main', last: audits.at(-1)?.report, previous },
      { readings: [{ source: 'objects', state: 'Ok', message: '', facts }], cluster },
      { settings, now },
    );
    previous = sighting;
    audits.push({ step, report });
  }

  const clock = install({ toFake: ['Date'] });
  try {
    let next = recording[0].at + AUDIT_EVERY;
    for (const entry of recording) {
      for (; next < entry.at; next += AUDIT_EVERY) await audit(next);
      if (entry.step) await audit(entry.at, entry.step);
      else if (entry.policy) settings = parseSettings(entry.policy, 'spec');
      else take(entry);
    }
  } finally {
    clock.uninstall();
  }
  return audits;
}

describe('the rolls of real kubelets in the recording', () => {
  let recording: Entry[];
  let audits: Audit[];
  function indexOf(step: string): number {
    const index = audits.findIndex((audit) => audit.step === step);
    expect(index, step).to.be.at.least(0);
    return index;
  }
  const at = (step: string) => audits[indexOf(step)].report;
  const between = (first: string, last: string) =>
    audits.slice(indexOf(first), indexOf(last) + 1).map(({ report }) => report);
  /** Each health in turn, without repeats. */
  const healthsOf = (reports: RememberedReport[]) =>
    reports.map(({ rollHealth }) => rollHealth?.health).filter((health, index, all) => health !== all[index - 1]);

  before(async () => {
    recording = readRecording();
    audits = await replay(recording);
  });

  it('finds nothing wrong on the old image', () =>
    expect([
      at('healthy').roll,
      at('healthy').rollHealth?.health,
      findingsOfRoll(at('healthy').findings),
    ]).to.deep.equal([undefined, 'Healthy', []]));

  it('is never Healthy from the moment that the broken image arrives', () => {
    expect(healthsOf(between('healthy', 'named'))).to.deep.equal(['Healthy', 'Settling', 'Failing']);
    expect(at('named').roll?.changes).to.deep.equal([
      { what: 'osImage', from: 'Node image 1', to: 'Node image 2', pools: ['general'] },
    ]);
  });

  it('names all ten breakages with their reasons, for as long as they last', () => {
    for (const { findings } of between('named', 'repairing')) expectBreakages(findings);
  });

  it('goes on naming the broken node and its image while they are replaced', () => {
    const findings = between('repairing', 'recovered').flatMap((report) => findingsOfRoll(report.findings));
    const places = findings.map(({ node, message }) => `${node}: ${message.split(',', 2).join()}`);
    expect([...new Set(places)]).to.deep.equal(['broken: On the node broken, which has the new OS Node image 2']);
  });

  it('blames the node for what the kubelet could not start, and the crashing DaemonSet for nothing', () => {
    const causes = findingsOfRoll(at('named').findings).flatMap(({ object, causedBy }) =>
      causedBy ? `${object?.name}: ${causedBy.kind} ${causedBy.name}` : [],
    );
    expect(causes).to.have.members(['no-runtime', 'no-host-path', 'no-sysctl'].map((name) => `${name}: Node broken`));
  });

  it('dates a crash loop from its first exit, though the kubelet then showed a restart with no last state', () => {
    const containers = recording.flatMap(({ object }) =>
      object?.metadata.name.startsWith('out-of-memory') ? (object.status?.containerStatuses ?? []) : [],
    );
    const firstExit = containers.find(({ state }) => state.terminated?.reason === 'OOMKilled').state.terminated;
    const finding = findingsOfRoll(at('named').findings).find(({ object }) => object?.name === 'out-of-memory');
    expect(finding?.brokenSince).to.equal(firstExit.finishedAt);
  });

  it('never says a word of their healthy twins', () => {
    const named = audits.flatMap(({ report }) => findingsOfRoll(report.findings));
    expect([...new Set(named.map(nameOf))]).to.have.members(Object.keys(BREAKAGES));
  });

  it('lets the roll go on once the image is repaired', () => {
    expect(healthsOf(between('named', 'done'))).to.deep.equal(['Failing', 'Healthy', 'Settling', 'Healthy']);
    expect(at('done').roll).to.deep.include({
      name: at('named').roll?.name,
      phase: 'Done',
      nodes: { done: 1, total: 1 },
    });
  });

  it('lets a good image through untouched', () => {
    const reports = between('done', 'end');
    expect(healthsOf(reports)).to.include('Settling').and.not.include('Failing');
    expect(reports.flatMap(({ findings }) => findingsOfRoll(findings))).to.deep.equal([]);
    expect(at('passed').rollHealth?.health).to.equal('Healthy');
    expect(at('end').roll).to.include({ phase: 'Done', health: 'Healthy' });
  });
});
