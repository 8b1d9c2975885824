import { setTimeout as sleep } from 'node:timers/promises';
import { ControlPlane } from '../test/support/control-plane.js';
import { applyPolicy, auditNow, installCrds, requestAudit, startOperator, statusOf } from '../test/support/operator.js';
import { BigCluster } from './big-cluster.js';
import { ratio } from './measure.js';

const AUDITS = 500;
const POLICIES = 20;
// The operator keeps evidence for a minute.
const IDLE_TIME = 90_000;

/** The operator's memory over many audits, and what many policies cost the API server beside one. */
export async function benchOperator(): Promise<void> {
  const plane = await ControlPlane.start({ release: '1.24' });
  try {
    await installCrds(plane);
    const cluster = new BigCluster(plane);
    await cluster.growTo({ workloads: 200, releases: 10, pods: 1000, crds: 0 });
    await applyPolicy(plane, 'policy-0');
    const operator = await startOperator(plane, [`--audit-log=${plane.auditLog}`]);
    const megabytes = async () =>
      Math.round(Number(/^process_resident_memory_bytes (\S+)/m.exec(await operator.metrics())?.[1]) / 1e6);

    const idle = () => sleep(IDLE_TIME).then(megabytes);

    await statusOf(plane, 'policy-0');
    const memory: Record<string, number> = { 'idle at first': await idle() };
    for (let audit = 1; audit <= AUDITS; audit++) {
      await auditNow(plane, 'policy-0');
      if (audit % 100 === 0) memory[`busy, audit ${audit}`] = await megabytes();
    }
    memory['idle again'] = await idle();
    await cluster.growTo({ workloads: 10_000, releases: 500, pods: 1000, crds: 0 });
    await auditNow(plane, 'policy-0');
    memory['idle, at full size'] = await idle();
    console.log('operator: resident MB');
    console.table(memory);

    const names = Array.from({ length: POLICIES }, (_, index) => `policy-${index}`);
    for (const [index, name] of names.entries())
      await applyPolicy(plane, name, { targetVersion: `1.${25 + (index % 3)}` });
    for (const name of names) await statusOf(plane, name);
    const [one, all] = [await listsToAudit(plane, names.slice(0, 1)), await listsToAudit(plane, names)];
    console.log('operator: list requests that the API server counted');
    console.table([{ 'one policy': one, [`${POLICIES} policies`]: all, ratio: ratio(all, one) }]);
    await operator.stop();
  } finally {
    await plane.stop();
  }
}

async function listsToAudit(plane: ControlPlane, names: string[]): Promise<number> {
  const counted = async () => {
    const { text } = await plane.request('GET', '/metrics');
    return [...text.matchAll(/^apiserver_request_total\{.*verb="LIST".*\} (\S+)$/gm)].reduce(
      (sum, [, value]) => sum + Number(value),
      0,
    );
  };
  const before = await counted();
  await Promise.all(names.map((name) => requestAudit(plane, name)));
  for (const name of names) await statusOf(plane, name);
  return (await counted()) - before;
}
