import { setTimeout as sleep } from 'node:timers/promises';
import type { Report } from '../src/api/report.js';
import { toolPath } from '../test/support/binaries.js';
import { CLI } from '../test/support/cli.js';
import { ControlPlane } from '../test/support/control-plane.js';
import { BigCluster, type Size } from './big-cluster.js';
import { measureInTurns, ratio, type Command, type Measured } from './measure.js';

// The server is busy for a while after so many writes, and longer still with its OpenAPI document after new CRDs.
const SETTLING_TIME = 20_000;

const STAGES: Record<string, Size> = {
  'a tenth': { workloads: 1000, releases: 50, pods: 0, crds: 0 },
  full: { workloads: 10_000, releases: 500, pods: 0, crds: 0 },
  'full, with pods and CRDs': { workloads: 10_000, releases: 500, pods: 50_000, crds: 500 },
};

/** `apiaudit scan` beside kubent, on a real API server at three sizes. */
export async function benchScan(): Promise<void> {
  const plane = await ControlPlane.start({ release: '1.24', auditLog: false });
  try {
    const cluster = new BigCluster(plane);
    const rows: Record<string, object> = {};
    let smallest: Measured | undefined;
    for (const [stage, size] of Object.entries(STAGES)) {
      console.error(`Growing the cluster: ${stage}`);
      await cluster.growTo(size);
      await sleep(size.crds > 0 ? 5 * SETTLING_TIME : SETTLING_TIME);
      // kubent reads no pods, so the last stage would tell nothing new about it.
      const commands = [scanCommand(plane), ...(size.pods > 0 ? [] : [kubentCommand(plane)])];
      const [ours, theirs] = await measureInTurns(5, commands);
      expectPlanted('apiaudit', foundByScan(ours), cluster);
      if (theirs) expectPlanted('kubent', foundByKubent(theirs), cluster);
      smallest ??= ours;
      rows[stage] = {
        seconds: ours.seconds,
        MB: ours.peakMegabytes,
        'time growth': ratio(ours.seconds, smallest.seconds),
        'memory growth': ratio(ours.peakMegabytes, smallest.peakMegabytes),
        ...(theirs && {
          'kubent seconds': theirs.seconds,
          'kubent MB': theirs.peakMegabytes,
          'times faster': ratio(theirs.seconds, ours.seconds),
          'times smaller': ratio(theirs.peakMegabytes, ours.peakMegabytes),
        }),
      };
    }
    console.log(`scan: each tool found exactly what was planted, ${cluster.stale.size} objects at full size`);
    console.table(rows);
  } finally {
    await plane.stop();
  }
}

function scanCommand({ kubeconfig }: ControlPlane): Command {
  return [process.execPath, CLI, 'scan', `--kubeconfig=${kubeconfig}`, '-o', 'json'];
}

function kubentCommand({ kubeconfig }: ControlPlane): Command {
  return [toolPath('kubent'), '-k', kubeconfig, '-t', '1.25', '-o', 'json'];
}

function foundByScan({ stdout }: Measured): string[] {
  const { findings, sources }: Report = JSON.parse(stdout);
  const failed = sources.find(({ state }) => state === 'Failed');
  if (failed) throw new Error(`${failed.name} failed: ${failed.message}`);
  return findings.flatMap(({ severity, object }) =>
    severity === 'Blocker' && object ? `${object.namespace}/${object.name}` : [],
  );
}

function foundByKubent({ stdout }: Measured): string[] {
  const found: { Namespace: string; Name: string }[] = JSON.parse(stdout);
  return found.map(({ Namespace, Name }) => `${Namespace}/${Name}`);
}

function expectPlanted(tool: string, found: string[], { stale }: BigCluster): void {
  if (found.toSorted().join() !== [...stale].sort().join()) {
    throw new Error(`${tool} found ${found.length} objects, which are not the ${stale.size} that were planted`);
  }
}
