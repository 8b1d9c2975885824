import { groupBy } from '../../collections/group-by.js';
import { sum } from '../../collections/sum.js';
import { isStream } from '../../evidence/files.js';
import type { DisruptionBudget, Workload } from '../../evidence/objects.js';
import type { Subject } from '../../evidence/subject.js';
import type { RuleInput } from '../rule.js';

/** The pods that a budget in a file would select, going by the workloads beside it. */
export interface DeclaredPods {
  readonly workloads: readonly Subject[];
  /** These differ when an autoscaler sets the count. */
  readonly min: number;
  readonly max: number;
  /** An overlay that was not built may change the count or the budget. */
  readonly patched: boolean;
}

export function declaredPods(input: RuleInput): (budget: DisruptionBudget) => DeclaredPods | undefined {
  const { evidence, workloads } = input;
  const patchedFiles = new Set(evidence.manifests.filter(({ patched }) => patched).map(fileOf));
  const scaling = evidence.manifests.filter(({ scales }) => scales);
  const autoscalers = groupBy(scaling, ({ subject, scales }) => [subject.namespace, scales?.kind, scales?.name].join());
  const rangeOf = ({ subject, replicas = 0 }: Workload): { min: number; max: number } => {
    const candidates = autoscalers.get([subject.namespace, subject.kind, subject.name].join()) ?? [];
    return nearest(subject, candidates)[0]?.scales ?? { min: replicas, max: replicas };
  };

  return ({ subject, selector }) => {
    if (!subject.location || !selector) return undefined;
    const matching = workloads.selectedBy(subject.namespace, selector).filter(({ replicas }) => replicas !== undefined);
    // Several of one name are variants for different clusters, and the largest decides.
    const variants = groupBy(nearest(subject, matching), ({ subject: { kind, name } }) => `${kind} ${name}`);
    const selected = [...variants.values()].flatMap((all) =>
      all.toSorted((left, right) => rangeOf(right).min - rangeOf(left).min).slice(0, 1),
    );
    const min = sum(selected.map((workload) => rangeOf(workload).min));
    if (!(min > 0)) return undefined;
    return {
      workloads: selected.map((workload) => workload.subject),
      min,
      max: sum(selected.map((workload) => rangeOf(workload).max)),
      patched: [{ subject }, ...selected].some((object) => patchedFiles.has(fileOf(object))),
    };
  };
}

function fileOf({ subject }: { readonly subject: Subject }): string {
  return subject.location?.file ?? '';
}

/** A repository holds many environments. Keep the items of the same rendered output, or else of the nearest folder. */
function nearest<Item extends { readonly subject: Subject }>(subject: Subject, items: readonly Item[]): Item[] {
  const file = fileOf({ subject });
  const folders = file.split(/[\\/]/).slice(0, -1);
  const closenessOf = (item: Item): number => {
    if (isStream(file) && fileOf(item) === file) return Infinity;
    const others = fileOf(item).split(/[\\/]/).slice(0, -1);
    const shared = folders.findIndex((folder, index) => folder !== others[index]);
    return shared < 0 ? folders.length : shared;
  };
  const byCloseness = groupBy(items, closenessOf);
  return byCloseness.get(Math.max(...byCloseness.keys())) ?? [];
}
