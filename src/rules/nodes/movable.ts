import { keyOfObject } from '../../api/finding.js';
import { isBuiltIn } from '../../catalog/kinds.js';
import { groupBy } from '../../collections/group-by.js';
import type { Evidence } from '../../evidence/evidence.js';
import type { PodNeeds } from '../../evidence/needs.js';
import type { Workload } from '../../evidence/objects.js';
import type { Pod, PodGroup } from '../../evidence/pods.js';
import { workloadOfPods, type WorkloadIndex } from '../workload-index.js';

/** A workload with Pods that run now, and that a drain has to move. Static, DaemonSet and Job Pods are not. */
export interface Movable {
  /** For Pods with no workload that we read, their controller or the Pod itself. */
  readonly workload: Workload;
  readonly groups: readonly PodGroup[];
  readonly pods: readonly Pod[];
  /** Those of its template, which is what new Pods are made from. */
  readonly needs: PodNeeds;
}

export function movableWorkloads(evidence: Evidence, workloads: WorkloadIndex): Movable[] {
  if (!evidence.cluster) return [];
  const running = evidence.podGroups.filter((group) => isEvictedByDrain(group) && !isBuiltIn(group.controller, 'Job'));
  const controlled = groupBy(running, (group) =>
    group.isBare ? group : (workloads.controllerOf(group) ?? keyOfObject(workloadOfPods(group, '').subject)),
  );
  return [...controlled.values()].flatMap((groups): Movable | Movable[] => {
    const [first] = groups;
    const [pods, needs] = [runningIn(groups), first.needs ?? {}];
    if (first.isBare) {
      const traits = { ...first, controller: undefined };
      return pods.map((pod) => ({ workload: workloadOfPods(traits, pod.name), groups, pods: [pod], needs }));
    }
    const workload = workloads.controllerOf(first) ?? workloadOfPods(first, '');
    return pods.length > 0 ? { workload, groups, pods, needs: workload.needs ?? needs } : [];
  });
}

export function runningIn(groups: readonly PodGroup[]): Pod[] {
  const running: Pod[] = [];
  for (const { pods } of groups) for (const pod of pods.values()) if (!pod.isTerminating) running.push(pod);
  return running;
}

export function isEvictedByDrain({ controller, pending }: PodGroup): boolean {
  return !pending && !isBuiltIn(controller, 'DaemonSet', 'Node');
}
