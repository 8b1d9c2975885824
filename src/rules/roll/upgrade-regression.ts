import { refOf } from '../../api/finding.js';
import type { Remedy } from '../../api/fix.js';
import { isBuiltIn } from '../../catalog/kinds.js';
import { parseRelease } from '../../catalog/release.js';
import type { Subject } from '../../evidence/subject.js';
import { formatDuration } from '../../text/duration.js';
import { kubectl } from '../remedies.js';
import type { Draft, Rule } from '../rule.js';
import type { Case } from './cases.js';
import { isAttributed } from './history.js';
import { isNewBuild, type Scene } from './scene.js';
import type { Trouble } from './troubles.js';
import { waitsOf } from './waits.js';

export const upgradeRegression: Rule = {
  name: 'upgrade-regression',
  finds:
    'A workload of any kind that worked before a roll of the nodes or the control plane and has not since, though its ' +
    'template is unchanged. Also a new or drained node that is not Ready, and an APIService that is no longer available.',
  why:
    'Most rolls that fail show no sign beforehand, so the only help is to notice at once. `scan` remembers nothing, ' +
    'and finds only Pods of one template that fail on the newer kubelets and run on the older.',
  severity: [
    'Blocker, broken now, once the trouble has lasted for settleTime.',
    '- Warning for what a drain broke before any roll began, which still holds `gate --roll`, and for other trouble that begins within a day of a roll.',
    '- It clears when the workload has been healthy for settleTime, or is scaled to zero or deleted, and for a Job at its next success. Until then a Blocker stays one, whatever happens to its template.',
    '- It is left out for a workload whose failure another Blocker predicted, unless that one is waived.',
  ].join('\n'),
  fix: "Start from the cluster's reason in the finding, and the log or events that its command shows.",
  isDueAtOnce: true,
  yieldsToPredictions: true,

  *check({ following }) {
    if (following?.phase !== 'Observed') return;
    // Several workloads may have one top controller, whose finding is that of the worst.
    const reported = following.cases
      .filter(({ record }) => record.severity)
      .sort((left, right) => Number(isAttributed(right.record)) - Number(isAttributed(left.record)));
    const agents = failingAgentsByNode(reported);
    for (const one of reported) yield draftOf(one, causeOf(one, agents, following.scene), following.scene);
  },

  waits: ({ following }) => (following?.phase === 'Observed' ? waitsOf(following) : []),
};

function draftOf(one: Case, cause: Subject | undefined, { policy }: Scene): Draft {
  const { subject, workload, troubles, record } = one;
  const { afterUpgradeTo, node, reason = '' } = record;
  const isBroken = afterUpgradeTo !== undefined;
  const unrelated = 'Since the roll began, though nothing ties the two together';
  const context = record.context ?? (isBroken ? `Since the upgrade to ${afterUpgradeTo}` : unrelated);
  const isRecovering = troubles.length === 0 && workload?.type !== 'job';
  return {
    severity: 'Warning',
    subject,
    workload: workload?.subject,
    brokenNow: isBroken || undefined,
    brokenSince: record.since,
    failsRoll: isAttributed(record) || undefined,
    node,
    cause: troubles[0]?.kind ?? 'recovering',
    causedBy: cause && refOf(cause),
    breaksIn: parseRelease(afterUpgradeTo ?? ''),
    message: isRecovering
      ? `${context}, it has failed, and has yet to stay healthy for ${formatDuration(workload?.settleTime ?? policy.settleTime)}.`
      : `${context}, ${reason.replace(/\.$/, '')}.`,
    ...(isRecovering ? { fix: 'Nothing, if it has been repaired: this clears by itself.' } : remedyOf(one, cause)),
    fixBefore: 'none',
  };
}

/** On each node, a system DaemonSet that fails by itself. Network and storage plugins have such a priority. */
function failingAgentsByNode(cases: readonly Case[]): Map<string, Case> {
  const agents = new Map<string, Case>();
  for (const one of cases.filter(({ workload, record }) => workload?.type === 'daemon' && isAttributed(record))) {
    for (const { node, kind, nodeFault, pod } of one.troubles) {
      const isOwnFault =
        nodeFault === undefined && (kind === 'Crashing' || pod?.traits.trouble !== undefined || !node?.notReady);
      if (node && isOwnFault && pod?.traits.isCritical) agents.set(node.subject.name, one);
    }
  }
  return agents;
}

/** A DaemonSet for what one can cause, or else the node for what is the node's own. */
function causeOf(one: Case, agents: ReadonlyMap<string, Case>, scene: Scene): Subject | undefined {
  const [trouble] = one.troubles;
  if (!trouble?.node || !isAttributed(one.record)) return undefined;
  const { node, nodeFault } = trouble;
  const agent = agents.get(node.subject.name);
  if (agent === one) return undefined;
  if (agent && mayFollowFromAgent(trouble)) return agent.subject;
  const isOfNode = node.notReady || (nodeFault !== undefined && isNewBuild(node.build, scene));
  return isOfNode && one.workload ? node.subject : undefined;
}

/** Without its network a node is not Ready and Pods that run fail. No agent makes the kubelet refuse a Pod. */
function mayFollowFromAgent({ kind, node, pod, nodeFault, isPluginFault = false }: Trouble): boolean {
  if (nodeFault !== undefined) return isPluginFault;
  const hasRun = kind === 'Crashing' || kind === 'Failed' || (kind === 'Unready' && !pod?.traits.pending);
  return hasRun || Boolean(node?.notReady);
}

function remedyOf({ subject, workload, troubles: [trouble], record }: Case, cause: Subject | undefined): Remedy {
  const pod = trouble?.pod && { ...trouble.pod.traits.subject, name: trouble.pod.name };
  const hasLog = pod && (trouble.kind === 'Crashing' || trouble.kind === 'Failed');
  const commands = [
    hasLog
      ? kubectl('logs', pod, '--all-containers', ...(trouble.kind === 'Crashing' ? ['--previous'] : []))
      : kubectl('describe', pod ?? (workload?.spec ? workload.subject : subject)),
  ];
  if (isBuiltIn(subject, 'Node'))
    return { fix: 'Hold the roll, and repair or replace the node. Its conditions say what is wrong.', commands };
  if (cause)
    return {
      fix: `Ask the platform team to repair this node's ${isBuiltIn(cause, 'Node') ? 'fault' : 'failing DaemonSet'} first, which is the likely cause.`,
      commands,
    };
  const evidence = hasLog ? 'Its log shows' : 'Its events show';
  const escalation = isAttributed(record)
    ? ' If it cannot run on the new build, tell the platform team, who can hold the roll.'
    : '';
  return { fix: `Repair it. ${evidence} why it fails.${escalation}`, commands };
}
