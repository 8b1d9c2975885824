import type { Behaviour } from '../catalog/behaviours.js';
import type { Program, Setting } from '../catalog/components/settings.js';
import type { Subject } from './subject.js';

/** How a program is configured, as one object shows it. Values of flags may be secret, and are not kept. */
export interface ComponentConfig {
  readonly subject: Subject;
  readonly program: Program;
  /** `kubelet` is a running kubelet's own account, with its defaults filled in. */
  readonly from: 'commandLine' | 'configuration' | 'kubelet';
  /** Those of kubeadm's configuration are for several programs. */
  readonly settings: readonly Setting[];
  /** False for a program with a version of its own, such as a second scheduler. */
  readonly followsCluster: boolean;
  /** The tag of its image. */
  readonly version?: string;
  /** Its command line takes settings from a variable or a script, which cannot be seen. */
  readonly isIncomplete?: boolean;
  readonly failCgroupV1?: boolean;
  /** kubeadm's configuration has a `controlPlaneEndpoint`. */
  readonly hasSharedEndpoint?: boolean;
}

export interface Etcd {
  readonly subject: Subject;
  readonly version: string;
  /** kubeadm's configuration fixes it at this version. */
  readonly pinned: boolean;
}

/** Only in a file: the API server refuses the mirror of such a Pod, so a cluster does not show it. */
export interface StaticPodReferences {
  readonly subject: Subject;
  readonly kinds: readonly string[];
}

/** An object or setting that a change of behaviour may concern. */
export interface BehaviourSign {
  readonly subject: Subject;
  readonly behaviour: Behaviour;
}
