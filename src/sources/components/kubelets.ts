import { setMaxListeners } from 'node:events';
import PQueue from 'p-queue';
import * as z from 'zod';
import { NODE_REQUIREMENTS } from '../../catalog/components/nodes.js';
import type { Release } from '../../catalog/release.js';
import { groupBy } from '../../collections/group-by.js';
import { messageOf, validate } from '../../errors.js';
import { gatesOf } from '../../evidence/collect/config-files.js';
import { optional, textMap } from '../../evidence/collect/schema.js';
import type { Facts } from '../../evidence/evidence.js';
import { buildOf, type Node } from '../../evidence/nodes.js';
import { ApiError, hasStatus } from '../../kube/api-error.js';
import { readText } from '../../kube/http.js';
import { SECOND } from '../../text/duration.js';
import { parseJson } from '../../text/json.js';
import { count, listOf } from '../../text/prose.js';
import type { SourceContext } from '../context.js';

const CONCURRENT_KUBELETS = 8;
/** For all kubelets together. A firewall between the API server and the nodes must not hold up the audit. */
const TIME_LIMIT = 5 * SECOND;

const configzSchema = z.object({ kubeletconfig: z.object({ featureGates: optional(textMap) }) });

/** Asks one kubelet of each pool, through the API server. Returns how many answered. */
export async function readKubelets(
  context: SourceContext,
  nodes: readonly Node[],
  target: Release,
  facts: Facts,
): Promise<number> {
  const deadline = AbortSignal.timeout(TIME_LIMIT);
  const limited = { ...context, signal: AbortSignal.any([context.signal, deadline]) };
  setMaxListeners(0, limited.signal);
  const machines = nodes.filter(({ serverless }) => !serverless);
  const pools = [...groupBy(machines, buildOf).values()];
  const failures: { pool: string; cause: unknown }[] = [];

  async function readPool(pool: [Node, ...Node[]]): Promise<void> {
    try {
      const [node, ...others] = pool.filter(({ reachable }) => reachable);
      if (!node) throw new Error('none of their nodes is both Ready and reports a kubelet port');
      const refusal = failures.find(({ cause }) => hasStatus(cause, 403));
      if (refusal) throw refusal.cause;
      await readConfigz(limited, node, facts);
      if (target < NODE_REQUIREMENTS.cgroupV1Refused) return;
      for (const one of [node, ...others.filter(needsOwnAnswer)]) await readCgroupVersion(limited, one, facts);
    } catch (error) {
      context.signal.throwIfAborted();
      const cause = deadline.aborted ? new Error(`no answer within ${TIME_LIMIT / SECOND} s`) : error;
      failures.push({ pool: pool[0].subject.pool ?? pool[0].subject.name, cause });
    }
  }
  await new PQueue({ concurrency: CONCURRENT_KUBELETS }).addAll(pools.map((pool) => () => readPool(pool)));

  const [first] = failures.sort((left, right) => (left.pool < right.pool ? -1 : 1));
  if (failures.some(({ cause }) => hasStatus(cause, 403))) {
    facts.notChecked.push({
      area: 'running kubelets',
      reason: 'Missing permission: get nodes/proxy. So their feature gates and cgroup version were not read.',
      fix: 'Run `apiaudit scan` as an administrator. The chart can grant it with rbac.readKubelets, but it also allows running commands in any pod.',
    });
  } else if (first) {
    facts.notChecked.push({
      area: 'running kubelets',
      reason: `Kubelets could not be read in ${count(failures.length, 'pool')}, ${listOf(failures.map(({ pool }) => pool))}: ${messageOf(first.cause)}.`,
      fix: "Audit again once the API server can reach them, or run `apiaudit check` on a kubelet's configuration file.",
    });
  }
  return pools.length - failures.length;
}

/** A node outside any pool, whose system may use cgroup v1, is a gap unless its own kubelet is asked. */
function needsOwnAnswer({ subject, osImage = '' }: Node): boolean {
  return subject.pool === undefined && NODE_REQUIREMENTS.cgroupV1Systems.some((system) => system.test(osImage));
}

async function readConfigz(context: SourceContext, node: Node, facts: Facts): Promise<void> {
  const configz = parseJson(await ask(context, node, 'configz'));
  // failCgroupV1 is ignored here: before 1.35, false is merely the default, which the upgrade changes.
  const { featureGates } = validate(configzSchema, configz, "the kubelet's configz").kubeletconfig;
  const settings = gatesOf('kubelet', featureGates);
  facts.components.push({ subject: node.subject, program: 'kubelet', from: 'kubelet', settings, followsCluster: true });
}

async function readCgroupVersion(context: SourceContext, node: Node, facts: Facts): Promise<void> {
  const version = /^kubelet_cgroup_version ([12])$/m.exec(await ask(context, node, 'metrics'))?.[1];
  if (version) facts.cgroupSamples.push({ node, version: version === '1' ? 1 : 2 });
}

/** Tried once: a kubelet that cannot be reached shows as a server error, which would otherwise be retried. */
async function ask({ client, signal }: SourceContext, { subject }: Node, page: string): Promise<string> {
  const path = `/api/v1/nodes/${encodeURIComponent(subject.name)}/proxy/${page}`;
  const response = await client.open({ path, accept: '*/*', signal });
  const text = await readText(response);
  if (response.statusCode !== 200) throw new ApiError(response.statusCode ?? 0, parseJson(text));
  return text;
}
