import { poolOf } from '../../catalog/components/providers.js';
import { isRenewedLabel } from '../../catalog/drains.js';
import { groupBy } from '../../collections/group-by.js';
import type { Evidence } from '../../evidence/evidence.js';
import { NODE_NAME, type LabelRequirement, type NodeTerms } from '../../evidence/needs.js';
import type { NodeState } from '../../evidence/nodes.js';
import type { Labels, LabelSelector } from '../../evidence/objects.js';
import { LabelIndex } from '../label-index.js';
import { selects } from '../selectors.js';

/** Why no node that replaces today's would meet a requirement. */
export interface Tie {
  readonly requirement: LabelRequirement;
  /** It names particular nodes, or a label that only some nodes of a pool were given. */
  readonly to: 'node' | 'label';
}

export function labelsOf({ labels, subject }: NodeState): Labels {
  return { ...labels, [NODE_NAME]: subject.name };
}

function expressionOf({ key, values }: LabelRequirement): LabelSelector['matchExpressions'][number] {
  return { key, operator: values ? 'In' : 'Exists', values: values ?? [] };
}

export function meets(node: NodeState, terms: NodeTerms = [[]]): boolean {
  const labels = labelsOf(node);
  return terms.some((term) => selects({ matchLabels: {}, matchExpressions: term.map(expressionOf) }, labels));
}

/** Gives the tie of some node terms, if each of them has one. It reads labels, and is no scheduler. */
export function tiesIn({ nodeStates, nodePools }: Evidence): (terms: NodeTerms | undefined) => Tie | undefined {
  const nodes = nodeStates.map(labelsOf);
  const [pools, index] = [groupBy(nodes, poolOf), new LabelIndex(nodes, (labels) => labels)];
  const provisioned = new Set(nodePools.flatMap(({ labelKeys }) => labelKeys));
  const known = new Map<string, Tie['to'] | undefined>();

  function tieOf({ key, values }: LabelRequirement): Tie['to'] | undefined {
    const meeting = index.select({ matchExpressions: [expressionOf({ key, values })] });
    // One that no node meets is stuck already, and drain-blocked says so.
    if (meeting.length === 0) return undefined;
    const isName = (labels: Labels): boolean =>
      labels[key] === labels[NODE_NAME] || labels[key] === labels['kubernetes.io/hostname'];
    if (values && meeting.every(isName) && !meeting.some((labels) => poolOf(labels) === labels[key])) return 'node';
    if (isRenewedLabel(key) || provisioned.has(key)) return undefined;
    // Nothing says which nodes are alike when they are in no pool.
    const isRenewed = [...groupBy(meeting, poolOf)].some(
      ([pool, { length }]) => pool === undefined || length === pools.get(pool)?.length,
    );
    return isRenewed ? undefined : 'label';
  }

  const tiesOf = (requirement: LabelRequirement): Tie | [] => {
    const key = JSON.stringify(requirement);
    if (!known.has(key)) known.set(key, tieOf(requirement));
    const to = known.get(key);
    return to ? { requirement, to } : [];
  };
  return (terms = []) => {
    const ties = terms.map((term) => term.flatMap(tiesOf)[0]);
    return ties.every(Boolean) ? ties[0] : undefined;
  };
}
