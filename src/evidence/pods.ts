import type { ObjectRef } from '../api/report.js';
import { groupBy } from '../collections/group-by.js';
import type { PodNeeds } from './needs.js';
import type { Controller, Labels, RefusedField } from './objects.js';
import type { Subject } from './subject.js';

/** A Pod that has not finished. */
export interface Pod {
  readonly name: string;
  readonly startedAt: number;
  /** Missing until it is scheduled. */
  readonly node?: string;
  readonly isTerminating?: boolean;
  readonly readySince?: number;
  readonly unready?: {
    readonly since?: number;
    /** The cluster's own. */
    readonly reason?: string;
    /** `Creating` until its sandbox and volumes are there. A container that `Failed` could not be pulled or started. */
    readonly stage?: 'Creating' | 'Failed';
  };
  /** The last time that one of its containers ended with an error or was restarted, and how often they have. */
  readonly crash?: { readonly at: number; readonly count: number; readonly reason: string };
  /** Pods that are alike share this object, which keeps a large cluster's facts small. */
  readonly traits: PodTraits;
}

/** A Pod that has run to its end, or that its kubelet would not run. One that was evicted or preempted is not kept. */
export interface EndedPod extends Pick<Pod, 'name' | 'startedAt' | 'node' | 'traits'> {
  readonly outcome: 'Succeeded' | 'Failed' | 'Refused';
  readonly reason?: string;
}

/** The Pods that have the same traits. Its `subject` is the first of them. */
export interface PodGroup extends PodTraits {
  /** By name. */
  readonly pods: ReadonlyMap<string, Pod>;
}

/** What the replicas of a workload usually have in common. */
export interface PodTraits {
  /** Its name is empty. */
  readonly subject: Subject;
  readonly controller?: Controller;
  /** Nothing would create it again. */
  readonly isBare?: boolean;
  /** Left out for the Pods of a DaemonSet or Job, and for static ones, which are not moved to another node. */
  readonly needs?: PodNeeds;
  readonly serviceAccount: string;
  readonly image?: string;
  /** Its controller's name for the template that it was made from. */
  readonly revision?: string;
  /** When `kubectl rollout restart` last made a new revision of an unchanged template. */
  readonly restartedAt?: string;
  /** It is meant to end, as a Job's Pod is. */
  readonly runsOnce?: boolean;
  /** How long its probes or its annotation allow it to take to start, in milliseconds. */
  readonly startTime?: number;
  readonly labels: Labels;
  readonly pending: boolean;
  /** It has one of the two system priority classes. */
  readonly isCritical?: boolean;
  /** Why a container is waiting, if it cannot pull its image or keeps crashing. */
  readonly trouble?: string;
  readonly deprecatedFields: readonly string[];
  readonly refusedFields: readonly RefusedField[];
  readonly evictionBan?: { readonly annotation: string; readonly honouredBy: string };
}

/** Why a controller could not create a Pod. */
export interface CreationError {
  readonly message: string;
  readonly since?: number;
}

/** Why a Pod is not created or does not start, which often only an Event says. It outlives the fault. */
export interface PodEvent extends CreationError {
  /** The Pod, or the controller that could not create one. */
  readonly object: ObjectRef;
  readonly reason: string;
  /** It is about the node's runtime, network or disks, and not about an object that the Pod lacks. */
  readonly isNodeFault: boolean;
  /** What failed is the Pod's network or a volume's driver, which DaemonSets provide. */
  readonly isPluginFault?: boolean;
}

export function groupPods(all: readonly Pod[]): PodGroup[] {
  return [...groupBy(all, ({ traits }) => traits)].map(([traits, pods]) => ({
    // Added after the spread, this would give each group a hidden class of its own in Node 20, and slow every rule.
    pods: new Map(pods.map((pod) => [pod.name, pod])),
    ...traits,
    subject: { ...traits.subject, name: pods[0].name },
  }));
}
