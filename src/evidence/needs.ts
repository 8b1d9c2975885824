import type { Subject } from './subject.js';

/** A label that has to be there, with one of the values if any are given. */
export interface LabelRequirement {
  readonly key: string;
  readonly values?: readonly string[];
}

/** A node fits if it meets all the requirements of any one term. */
export type NodeTerms = readonly (readonly LabelRequirement[])[];

/** Stands for a node's name among its labels, as in `matchFields`. */
export const NODE_NAME = 'metadata.name';

/** The kinds that a Pod names and cannot do without, with their resources. */
export const NEEDED_RESOURCES = {
  PriorityClass: 'priorityclasses.scheduling.k8s.io',
  RuntimeClass: 'runtimeclasses.node.k8s.io',
  ServiceAccount: 'serviceaccounts',
  PersistentVolumeClaim: 'persistentvolumeclaims',
  ConfigMap: 'configmaps',
  Secret: 'secrets',
} as const;

export type NeededKind = keyof typeof NEEDED_RESOURCES;

/** What it takes to evict a Pod and to start it again elsewhere. */
export interface PodNeeds {
  readonly nodeTerms?: NodeTerms;
  /** Without those that are marked optional. */
  readonly objects?: readonly { readonly kind: NeededKind; readonly name: string }[];
  /** The scheduler may put it on a node that is cordoned. */
  readonly toleratesCordon?: boolean;
  /** It tolerates the taint of a node that Karpenter drains, and so is not evicted from it. */
  readonly toleratesKarpenter?: boolean;
  /** Set when it is longer than the default. */
  readonly graceSeconds?: number;
}

/** A volume that is bound to a claim, and that not every node can mount. */
export interface PlacedVolume {
  readonly claim: string;
  /** It is a disk or folder of the node itself. */
  readonly isLocal: boolean;
  readonly nodeTerms?: NodeTerms;
}

export interface NodePool {
  readonly subject: Subject;
  /** The labels that Karpenter gives a new node as its Pods ask. */
  readonly labelKeys: readonly string[];
  /** Why it never replaces a node that has drifted, if it does not. */
  readonly barsDrift?: 'budget' | 'limit';
  /** As written. After it, Karpenter deletes the Pods that it could not evict. */
  readonly terminationGracePeriod?: string;
}

export function keyOfNeeded(kind: string, namespace: string | undefined, name: string): string {
  return kind === 'PriorityClass' || kind === 'RuntimeClass' ? `${kind} ${name}` : `${kind} ${namespace ?? ''}/${name}`;
}
