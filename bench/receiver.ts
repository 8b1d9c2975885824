import { busyClusterEvent } from '../test/support/audit-events.js';
import { RECEIVER_TOKEN, receiverTokenFile } from '../test/support/calls.js';
import { ControlPlane } from '../test/support/control-plane.js';
import { applyPolicy, auditNow, installCrds, startOperator, statusOf } from '../test/support/operator.js';
import { eventually, freePort, startDaemon } from '../test/support/processes.js';

const EVENTS = 200_000;
// The batch size of the API server's webhook backend, which also sends its batches concurrently.
const BATCH = 400;
const SENDERS = 32;

/** The least that any receiver must do: take the body and parse it. */
const PEER = `require('node:http').createServer(async (request, response) => {
  JSON.parse(Buffer.concat(await request.toArray()));
  response.end();
}).listen(Number(process.argv[1]), '127.0.0.1')`;

/** Events a second that the operator stores in a real API server, beside a server that only parses them. */
export async function benchReceiver(): Promise<void> {
  const plane = await ControlPlane.start({ release: '1.24', auditLog: false });
  const [port, peerPort] = [await freePort(), await freePort()];
  const daemons = [startDaemon(process.execPath, ['-e', PEER, String(peerPort)])];
  try {
    await installCrds(plane);
    await applyPolicy(plane, 'bench');
    const receiver = [`--receiver-listen=127.0.0.1:${port}`, `--receiver-token-file=${receiverTokenFile(plane)}`];
    daemons.push(await startOperator(plane, ['--no-leader-election', ...receiver]));
    await statusOf(plane, 'bench');
    await eventually(() => deliver(peerPort, [Buffer.from('[]')]));

    const rows: Record<string, object> = {};
    let expected = 0;
    for (const oldEvery of [200, 10]) {
      const bodies = batches(oldEvery);
      const [peer, ours] = [await deliver(peerPort, bodies), await deliver(port, bodies)];
      expected += EVENTS / oldEvery;
      const { findings = [] } = await auditNow(plane, 'bench');
      const named = findings.filter(({ caller }) => caller?.username?.startsWith('client-'));
      const counted = named.reduce((total, { caller }) => total + (caller?.requests ?? 0), 0);
      if (counted !== expected) throw new Error(`expected ${expected} calls, but ${counted} were counted`);
      rows[`1 in ${oldEvery} to an old API`] = {
        'stored, events/s': Math.round(EVENTS / ours),
        'only parsed, events/s': Math.round(EVENTS / peer),
        ratio: Number((peer / ours).toFixed(2)),
      };
    }
    console.log(`receiver: ${EVENTS} events in batches of ${BATCH}, from ${SENDERS} senders; every count was exact`);
    console.table(rows);
  } finally {
    for (const daemon of daemons) await daemon.stop();
    await plane.stop();
  }
}

function batches(oldEvery: number): Buffer<ArrayBuffer>[] {
  const start = Date.now() - EVENTS;
  return Array.from({ length: EVENTS / BATCH }, (_, batch) => {
    const indexes = Array.from({ length: BATCH }, (_, index) => batch * BATCH + index);
    const items = indexes.map((index) => busyClusterEvent(index, start + index, oldEvery));
    return Buffer.from(JSON.stringify({ kind: 'EventList', apiVersion: 'audit.k8s.io/v1', metadata: {}, items }));
  });
}

/** Returns the seconds until every body was acknowledged. */
async function deliver(port: number, bodies: readonly Buffer<ArrayBuffer>[]): Promise<number> {
  const headers = { authorization: `Bearer ${RECEIVER_TOKEN}` };
  const waiting = bodies.values();
  const start = performance.now();
  const sender = async (): Promise<void> => {
    for (const body of waiting) {
      const response = await fetch(`http://127.0.0.1:${port}/audit`, { method: 'POST', headers, body });
      const answer = await response.text();
      if (!response.ok) throw new Error(`HTTP ${response.status}: ${answer}`);
    }
  };
  await Promise.all(Array.from({ length: SENDERS }, sender));
  return (performance.now() - start) / 1000;
}
