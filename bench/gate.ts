import { MINUTE, SECOND } from '../src/text/duration.js';
import { apiaudit } from '../test/support/cli.js';
import { ControlPlane } from '../test/support/control-plane.js';
import { namespace } from '../test/support/objects.js';
import { applyPolicy, installCrds, startOperator, statusOf } from '../test/support/operator.js';
import { StandInNodes } from '../test/support/stand-in-nodes.js';
import { oneOnEachNode, workload } from '../test/support/upgrade-scene.js';
import { ratio } from './measure.js';

const NODES = 5;
const SETTLE_TIME = 5 * MINUTE;
const ALLOWED = SETTLE_TIME / 10 + 15 * SECOND;

/** How long `gate --roll` holds a healthy node after its Pods are ready, beside the time that it may take. */
export async function benchGate(): Promise<void> {
  const plane = await ControlPlane.start({ release: '1.33', scheduler: true, auditLog: false });
  const nodes = new StandInNodes(plane);
  let operator;
  try {
    for (let index = 0; index < NODES; index++) await nodes.add(`old-${index}`, { nodeInfo: { kernelVersion: '6.1' } });
    await plane.apply(namespace('shop'), oneOnEachNode(workload('web', 'shop', 'general', {}, NODES)));
    await plane.kubectl(['rollout', 'status', '-n', 'shop', 'deployment/web']);
    await installCrds(plane);
    operator = await startOperator(plane);
    await applyPolicy(plane, 'main', { settleTime: `${SETTLE_TIME / SECOND}s` });
    await statusOf(plane, 'main');
    const rows = [];
    for (let index = 0; index < NODES; index++) {
      await nodes.replace(`old-${index}`, `new-${index}`, { nodeInfo: { kernelVersion: '6.12' } });
      const { code, stdout } = await apiaudit(['gate', 'main', '--roll', `--kubeconfig=${plane.kubeconfig}`]);
      if (code !== 0) throw new Error(`the gate stopped a healthy roll: ${stdout}`);
      const held = Date.now() - (await lastReadyAt(plane));
      rows.push({ 'held, s': ratio(held, SECOND), 'of the time allowed': ratio(held, ALLOWED) });
    }
    console.table(rows);
  } finally {
    await Promise.all([operator?.stop(), nodes.stop()]);
    await plane.stop();
  }
}

async function lastReadyAt(plane: ControlPlane): Promise<number> {
  const { items } = await plane.json('GET', '/api/v1/pods');
  const conditions = items.flatMap(({ status }) => status.conditions.filter(({ type }) => type === 'Ready'));
  return Math.max(...conditions.map(({ lastTransitionTime }) => Date.parse(lastTransitionTime)));
}
