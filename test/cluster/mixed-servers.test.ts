import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { expect } from 'chai';
import { ControlPlane } from '../support/control-plane.js';
import { deployment } from '../support/objects.js';
import {
  applyPolicy,
  auditNow,
  installCrds,
  startOperator,
  statusOf,
  statusWhen,
  type RunningOperator,
} from '../support/operator.js';
import { eventually } from '../support/processes.js';
import { story, withControlPlane } from '../support/suite.js';

describe('the operator, behind a balancer over API servers of two releases', () => {
  let old: ControlPlane;
  let newer: ControlPlane;
  let backends: ControlPlane[];
  let flag: string;
  const operators: RunningOperator[] = [];
  const sockets = new Set<Socket>();
  const balancer = createServer((socket) => {
    backends.reverse();
    sockets.add(socket);
    pipeline(socket, connect(Number(new URL(backends[0].url).port), '127.0.0.1'), socket, () => sockets.delete(socket));
  });

  withControlPlane({ release: '1.33', auditLog: false }, async (started) => {
    old = started;
    backends = [old];
    [newer] = await Promise.all([
      ControlPlane.start({ release: '1.34', joining: old, auditLog: false }),
      installCrds(old),
      once(balancer.listen(0, '127.0.0.1'), 'listening'),
    ]);
    const authorities = join(old.folder, 'both.crt');
    writeFileSync(authorities, Buffer.concat([old, newer].map(({ caFile }) => readFileSync(caFile))));
    const server = `https://127.0.0.1:${(balancer.address() as AddressInfo).port}`;
    flag = `--kubeconfig=${old.kubeconfigFor(old.adminToken, { server, 'certificate-authority': authorities })}`;
    operators.push(await startOperator(old, [flag]));
    await applyPolicy(old, 'main', { interval: '24h', settleTime: '3s' });
    await statusOf(old, 'main');
  });
  after(async () => {
    await Promise.all([...operators.map((operator) => operator.stop()), newer?.stop()]);
    balancer.close();
  });

  story('follows an upgrade that is begun and taken back', (step) => {
    step('notices a new server that joins and breaks no watch, at the next change in the cluster', async () => {
      backends = [old, newer];
      await old.apply(deployment('web'));
      const { upgrade } = await statusWhen(old, 'main', (status) => status.upgrade !== undefined);
      expect(upgrade).to.include({ from: '1.33', to: '1.34', phase: 'ControlPlane' });
    });

    step('follows the same upgrade under a new leader', async () => {
      const { upgrade } = await statusOf(old, 'main');
      operators.push(await startOperator(old, [flag]));
      await operators[0].stop('SIGTERM');
      expect((await auditNow(old, 'main')).upgrade).to.deep.equal(upgrade);
    });

    step('takes the loss of the new server for a rollback', async () => {
      backends = [old];
      for (const socket of sockets) socket.destroy();
      await statusWhen(old, 'main', ({ upgrade, verdict }) => !upgrade && verdict === 'Ready');
      await eventually(async () => expect(await old.kubectl(['get', 'events'])).to.contain('UpgradeRolledBack'));
    });
  });
});
