import type { Build } from '../api/memory.js';
import type { Provider } from '../catalog/components/providers.js';
import type { Release } from '../catalog/release.js';
import type { Labels } from './objects.js';
import type { Subject } from './subject.js';

export interface Node {
  /** Its `pool` is that of the node. */
  readonly subject: Subject;
  readonly kubeletVersion: string;
  readonly runtimeVersion: string;
  readonly osImage?: string;
  /** Only of Linux. */
  readonly kernelVersion?: string;
  readonly provider?: Provider;
  /** The provider runs and replaces the machine, as on Fargate. */
  readonly serverless?: boolean;
  readonly usesCriDockerd?: boolean;
  /** It is Ready, and says where its kubelet listens. */
  readonly reachable?: boolean;
}

/** What decides whether a node can take Pods, and how far its upgrade has come. */
export interface NodeState {
  readonly subject: Subject;
  readonly labels: Labels;
  readonly kubelet?: Release;
  readonly build: Build;
  readonly createdAt?: number;
  readonly notReady: boolean;
  /** When its Ready condition last changed, and the reason if it is not Ready. */
  readonly readiness?: { readonly since?: number; readonly reason?: string };
  /** A spot machine that has been taken away, or is about to be. */
  readonly isPreempted?: boolean;
  /** Also when an autoscaler has tainted it in order to drain it. */
  readonly isCordoned?: boolean;
  /** It is annotated against being replaced by Karpenter. */
  readonly forbidsDisruption?: boolean;
}

/** What one kubelet said. */
export interface CgroupSample {
  readonly node: Node;
  readonly version: 1 | 2;
}

/** The same for the nodes of one pool that run one system. */
export function buildOf({ subject, osImage }: Node): string {
  return JSON.stringify([subject.pool, osImage]);
}

/** The nodes that one kubelet's cgroup version holds for. Outside a pool, machines are switched one at a time. */
export function cgroupScopeOf(node: Node): string {
  return node.subject.pool === undefined ? node.subject.name : buildOf(node);
}
