import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE, SECOND } from '../src/text/duration.js';
import { CLI } from '../test/support/cli.js';
import type { ControlPlane } from '../test/support/control-plane.js';
import { startFaultProxy } from '../test/support/fault-proxy.js';
import { cronJob } from '../test/support/objects.js';
import * as harness from '../test/support/operator.js';
import { eventually } from '../test/support/processes.js';
import { besideLastRelease } from './beside-last-release.js';
import { BigCluster } from './big-cluster.js';
import { ratio } from './measure.js';

const SCALE = Number(process.env.BENCH_SCALE ?? 1);
const CHURN_MINUTES = Number(process.env.BENCH_CHURN_MINUTES ?? 10);
const CHANGES_PER_SECOND = 50;
const POLICIES = 20;
/** Of the default interval. */
const AUDITS_PER_HOUR = 6;
const CRON_JOBS = '/apis/batch/v1beta1/namespaces/default/cronjobs';

/** The operator beside release 0.3: what it reads, how soon it sees a change, and its CPU and memory in a roll. */
export function benchOperator(): Promise<void> {
  return besideLastRelease(async (plane, lastRelease) => {
    const cluster = new BigCluster(plane, { hasNodes: true });
    await cluster.growTo({ workloads: 10_000 * SCALE, releases: 500 * SCALE, pods: 50_000 * SCALE, crds: 0 });
    const now = await measureOperator(plane, cluster, CLI, CHURN_MINUTES);
    const before = await measureOperator(plane, cluster, lastRelease, 1);
    console.table(Object.fromEntries(Object.keys(now).map((row) => [row, { now: now[row], '0.3': before[row] }])));
  });
}

async function measureOperator(plane: ControlPlane, cluster: BigCluster, cli: string, churnMinutes: number) {
  const proxy = await startFaultProxy(plane);
  const bytes = { listed: 0, watched: 0, polled: 0, own: 0 };
  proxy.onData = ({ url = '' }, length) => (bytes[trafficOf(url)] += length);
  const during = async (work: () => Promise<unknown>) => {
    Object.assign(bytes, { listed: 0, watched: 0, polled: 0, own: 0 });
    await work();
    return { ...bytes };
  };
  const kubeconfig = plane.kubeconfigFor(plane.adminToken, proxy.cluster);
  const operator = await harness.startOperator(plane, [`--kubeconfig=${kubeconfig}`, '--no-leader-election'], cli);
  const peak = () => {
    const kilobytes = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${operator.child.pid}/status`, 'utf8'))?.[1];
    return Math.round((Number(kilobytes) * 1024) / 1e6);
  };
  const audit = async (names: string[]) => {
    for (const name of names) await harness.applyPolicy(plane, name);
    for (const name of names) await harness.requestAudit(plane, name);
    for (const name of names) await harness.statusOf(plane, name, 10 * MINUTE);
  };
  try {
    const first = await during(() => audit(['main']));
    const { summary } = await harness.statusOf(plane, 'main');
    if ((summary?.blockers ?? 0) < cluster.stale.size) throw new Error('the operator missed what was planted');
    const idle = await during(() => sleep(2 * MINUTE));
    const routine = await during(() => audit(['main']));
    const hourly = AUDITS_PER_HOUR * routine.listed + 30 * idle.watched;
    const churned = await underChurn(plane, cluster, operator, churnMinutes);
    const { roll, rollHealth } = await harness.statusOf(plane, 'main');
    if (cli === CLI && (!roll || rollHealth?.health === 'Failing')) throw new Error('the operator misjudged the roll');
    const peakInRoll = peak();
    const warned = await cluster.withoutConfigMaps(() => underChurn(plane, cluster, operator, 1));
    const peakWithWarnings = peak();
    await audit(Array.from({ length: POLICIES - 1 }, (_, index) => `copy-${index}`));
    const crowded = await underChurn(plane, cluster, operator, Math.min(2, churnMinutes));
    return {
      'first audit, MB of objects': megabytes(first.listed),
      'routine audit, MB of objects': megabytes(routine.listed),
      'idle hour, MB of objects and watches': megabytes(hourly),
      'idle hour, MB of /metrics and discovery': megabytes(AUDITS_PER_HOUR * routine.polled),
      ...churned,
      'nodes rolled': roll?.nodes.done ?? 'not seen',
      'peak MB': peakInRoll,
      'a Warning for each workload: cores': warned.cores,
      'a Warning for each workload: peak MB': peakWithWarnings,
      [`${POLICIES} policies: longest delay, s`]: crowded['longest delay, s'],
      [`${POLICIES} policies: cores`]: crowded.cores,
      [`${POLICIES} policies: peak MB`]: peak(),
    } as Record<string, string | number>;
  } finally {
    await operator.stop();
    proxy.stop();
    await plane.json('DELETE', harness.POLICIES);
  }
}

function trafficOf(url: string) {
  if (/apiaudit\.dev\/v1\/|\/events/.test(url)) return 'own';
  if (url.includes('watch=true')) return 'watched';
  return /^\/(metrics|version|api(\/v1)?|apis(\/[^/]+\/[^/]+)?)$/.test(url) ? 'polled' : 'listed';
}

/** Each minute a Blocker is planted and removed, while the nodes are rolled. */
async function underChurn(
  plane: ControlPlane,
  cluster: BigCluster,
  operator: harness.RunningOperator,
  minutes: number,
) {
  const metric = async (name: string) => Number(new RegExp(`^${name} (\\S+)`, 'm').exec(await operator.metrics())?.[1]);
  const blockers = async () => (await harness.statusOf(plane, 'main')).summary?.blockers ?? 0;
  const delayOf = async (change: () => Promise<unknown>): Promise<number> => {
    const before = await blockers();
    await change();
    const changedAt = Date.now();
    const seen = async () => {
      if ((await blockers()) === before) throw new Error('not seen yet');
      return (Date.now() - changedAt) / SECOND;
    };
    return eventually(seen, MINUTE / 2).catch(() => Infinity);
  };

  const [began, cpu] = [Date.now(), await metric('process_cpu_seconds_total')];
  let [changes, isOver] = [0, false];
  const churning = Array.from({ length: 8 }, async () => {
    while (!isOver) {
      if (changes >= ((Date.now() - began) / SECOND) * CHANGES_PER_SECOND) await sleep(20);
      else await ((changes += 3), cluster.movePod());
    }
  });
  const [delays, memory]: number[][] = [[], []];
  for (let minute = 1; minute <= minutes; minute++) {
    delays.push(await delayOf(() => plane.json('POST', CRON_JOBS, { body: cronJob('planted', 'batch/v1beta1') })));
    delays.push(await delayOf(() => plane.json('DELETE', `${CRON_JOBS.replace('v1beta1', 'v1')}/planted`)));
    await sleep(Math.max(0, began + minute * MINUTE - Date.now()));
    memory.push(Math.round((await metric('process_resident_memory_bytes')) / 1e6));
  }
  isOver = true;
  await Promise.all(churning);
  const seconds = (Date.now() - began) / SECOND;
  return {
    'Pod changes a second': Math.round(changes / seconds),
    'longest delay, s': Number.isFinite(Math.max(...delays)) ? Math.max(...delays) : 'over 30',
    cores: ratio((await metric('process_cpu_seconds_total')) - cpu, seconds),
    'MB at each minute': memory.join(' '),
  };
}

const megabytes = (bytes: number) => Number((bytes / 1e6).toPrecision(3));
