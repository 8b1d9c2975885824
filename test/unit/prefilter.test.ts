import { expect } from 'chai';
import fc from 'fast-check';
import { apiName } from '../../src/catalog/api-id.js';
import { readRecord } from '../../src/usage/formats/read-record.js';
import { Prefilter } from '../../src/usage/prefilter.js';
import { RecordSplitter } from '../../src/usage/record-splitter.js';
import { Tracking } from '../../src/usage/tracking.js';
import { auditEvent, busyClusterEvent, jsonLines, NEW_CRONJOBS, TRACKED } from '../support/audit-events.js';

const SEEDED = { seed: 20260301, numRuns: 500 };
const ADMITTED = ['known', 'known"', 'jos\u00e9', '<b>', 'n'.repeat(256), 'system:unauthenticated'];
const tracking = new Tracking([
  ...TRACKED,
  { group: 'bus.example.com', version: 'v1', resource: 'namespaces', successors: [] },
]);

function newPrefilter() {
  const prefilter = new Prefilter(tracking);
  for (const user of ADMITTED) prefilter.admit({ group: 'batch', version: 'v1beta1', resource: 'cronjobs' }, user);
  return prefilter;
}

function split(text: string, chunkSize: number, prefilter?: Prefilter) {
  const [records, losses] = [new Map<number, string>(), new Array<string>()];
  const splitter = new RecordSplitter({
    skip: prefilter?.skip.bind(prefilter),
    record: (record, end) => records.set(end, record),
    loss: (reason) => losses.push(reason),
  });
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += chunkSize) splitter.push(bytes.subarray(at, at + chunkSize));
  splitter.end();
  return { records, losses, offset: splitter.offset };
}

/** What the parser makes of a record, which the prefilter must foresee. */
function matters(record: string): boolean {
  const event = readRecord(record);
  if (typeof event === 'string' || !('identity' in event)) return tracking.isMentionedIn(record);
  const api = event.target ? apiName(event.target) : '';
  const isReplacement = api === 'cronjobs.v1.batch' && ADMITTED.includes(event.username);
  return tracking.apis.has(api) || isReplacement || Boolean(event.deprecated || event.failedOpen?.length);
}

const pick = (...choices: string[]) => fc.constantFrom(...choices);
const joined = (...parts: fc.Arbitrary<string>[]) => fc.tuple(...parts).map((all) => all.join(''));
const anyPath = joined(
  pick('/api/v1', '/apis/batch/v1', '/apis/batch/v1', '/apis/batch/v1beta1', '/apis/bus.example.com/v1', '/apis', ''),
  pick('', '', '/watch'),
  pick('', '/namespaces/shop', '/namespaces/endpoints', `/namespaces/${'long'.repeat(20)}`, '/namespaces/"', '/'),
  pick('', '/cronjobs', '/cronjobs', '/endpoints', '/endpointslices', '/namespaces', '/pods'),
  pick('', '/', '/name/status', '?watch=true&path=/a/b', '?x="\\'),
);
const anyEvent = fc
  .record({
    id: fc.uuid(),
    at: fc.constant(1_800_000_000_000),
    uri: anyPath,
    user: pick(...ADMITTED, 'n'.repeat(300), '', 'know', 'knownx', 'stranger', 'stranger'),
    annotations: fc.oneof(
      { weight: 6, arbitrary: fc.constant({}) },
      { weight: 1, arbitrary: fc.constant({ 'k8s.io/deprecated': 'true' }) },
      { weight: 1, arbitrary: fc.constant({ 'failed-open.validating.webhook.admission.k8s.io/round_0_index_1': 'x' }) },
    ),
  })
  .map((options) => JSON.stringify(auditEvent(options)));
const anyLine = fc.oneof(
  {
    weight: 8,
    arbitrary: joined(
      pick('', '', 'node-1.internal ', '[pod/a/b] ', '\ufeff'),
      anyEvent,
      pick('\n', '\n', '\r\n', '\n\n'),
    ),
  },
  // As Go escapes, and as PHP does.
  { weight: 1, arbitrary: anyEvent.map((event) => `${event.replaceAll('<', '\\u003c')}\n`) },
  { weight: 1, arbitrary: anyEvent.map((event) => `${event.replaceAll('/cron', '\\/cron')}\n`) },
);
const anyChunkSize = fc.oneof(fc.integer({ min: 50, max: 2000 }), fc.constant(1 << 20));

describe('the prefilter', () => {
  it('skips only what parsing would have dropped, and counts it', () => {
    let skipped = 0;
    fc.assert(
      fc.property(fc.array(anyLine, { maxLength: 20, size: 'max' }), anyChunkSize, (lines, size) => {
        const prefilter = newPrefilter();
        const [all, kept] = [split(lines.join(''), size), split(lines.join(''), size, prefilter)];
        expect([...kept.records].filter(([, record]) => matters(record))).to.deep.equal(
          [...all.records].filter(([, record]) => matters(record)),
        );
        expect([kept.records.size + prefilter.skipped, kept.offset]).to.deep.equal([all.records.size, all.offset]);
        skipped += prefilter.skipped;
      }),
      SEEDED,
    );
    expect(skipped).to.be.above(500);
  });

  const everyday = JSON.stringify(auditEvent({ uri: NEW_CRONJOBS, user: 'stranger' }));
  const skips = (line: string) => newPrefilter().skip(Buffer.from(line), 0) > 0;

  it('leaves to the parser a line that runs into the next, wherever it was cut', () => {
    expect(skips(`${everyday}\n`)).to.equal(true);
    const cuts = Array.from(everyday, (_, index) => everyday.slice(0, index + 1));
    expect(cuts.filter((cut) => skips(`${cut}${everyday}\n`))).to.deep.equal([]);
  });

  it('leaves a line that has not ended, whatever it read before', () => {
    expect(skips(`${everyday}\n${everyday}\n`)).to.equal(true);
    const cuts = Array.from(everyday, (_, index) => everyday.slice(0, index + 1));
    expect(cuts.filter(skips)).to.deep.equal([]);
  });

  it('does not skip the end of an array', () => {
    const list = `{"kind":"EventList","items":[\n${everyday},\n${everyday}]}\n`;
    expect(split(list, 100, newPrefilter()).losses).to.deep.equal([]);
  });

  for (const [name, prefix, chunkSize] of [
    ['a file', '', 1 << 22],
    ['a pipe', '', 1 << 16],
    ['`kubectl logs --prefix`', '[pod/kube-apiserver-1/kube-apiserver] ', 1 << 20],
    ['`oc adm node-logs`', 'node-1.internal ', 1 << 16],
  ] as const) {
    it(`parses nothing but the old calls in a busy log from ${name}`, () => {
      const events = Array.from({ length: 2000 }, (_, index) => busyClusterEvent(index, Date.now(), 200));
      const { records } = split(jsonLines(events).replace(/^\{/gm, `${prefix}{`), chunkSize, newPrefilter());
      expect(records.size).to.equal(10);
    });
  }
});
