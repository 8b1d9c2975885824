import { TALOS_CEILINGS } from '../../catalog/components/nodes.js';
import { formatRelease, type Release } from '../../catalog/release.js';
import type { Node } from '../../evidence/nodes.js';
import type { Draft, RuleInput, Unchecked } from '../rule.js';

/** Nodes whose distribution refuses a release on the way to the target. */
export function* distributionCeilings({ evidence, policy: { target } }: RuleInput): Generator<Draft> {
  const { cluster, nodes } = evidence;
  for (const node of nodes) {
    const minor = talosMinorOf(node);
    const ceiling = ceilingOf(minor);
    if (!cluster || ceiling === undefined || ceiling >= target) continue;
    const needed = TALOS_CEILINGS.find(([, newest]) => newest > Math.max(ceiling, cluster.release))?.[0];
    yield {
      severity: ceiling <= cluster.release ? 'Blocker' : 'Warning',
      subject: node.subject,
      key: 'Talos',
      breaksIn: ceiling + 1,
      message: `Runs Talos 1.${minor ?? ''}, which refuses a Kubernetes release after ${formatRelease(ceiling)}.`,
      fix: `Upgrade Talos, one minor version at a time, to ${needed === undefined ? 'a version that accepts that release' : `1.${needed} or later`}.`,
    };
  }
}

export function* unknownCeilings({ evidence: { nodes } }: RuleInput): Generator<Unchecked> {
  const minor = nodes.map(talosMinorOf).find((one) => one !== undefined && ceilingOf(one) === undefined);
  if (minor === undefined) return;
  yield {
    area: 'Talos version',
    reason: `Which releases Talos 1.${minor} accepts is not known.`,
    fix: "Look it up in Talos's support matrix.",
  };
}

function talosMinorOf({ osImage = '' }: Node): number | undefined {
  const minor = /^Talos \(v1\.(\d+)\./.exec(osImage)?.[1];
  return minor === undefined ? undefined : Number(minor);
}

/** A version older than the table accepts no more than its first row does. */
function ceilingOf(minor = Infinity): Release | undefined {
  return TALOS_CEILINGS.find(([known]) => known >= minor)?.[1];
}
