import { isInScope } from '../api/finding.js';
import type { Report } from '../api/report.js';
import type { RuleInput } from '../rules/rule.js';
import { sortedSetOf } from '../text/compare.js';

/** The report's list of add-ons, by name. One that several files repeat is listed once. */
export function listAddOns({ addOns, policy }: RuleInput): Report['addOns'] {
  const listed = addOns
    .map(({ addOn, version, workload: { subject }, state, upgradedBy }) => ({
      name: addOn.name,
      version: version?.join('.'),
      workload: { kind: subject.kind, namespace: subject.namespace, name: subject.name },
      state,
      upgradedBy,
    }))
    .filter(({ workload }) => isInScope({ object: workload }, policy));
  return listed.length > 0 ? sortedSetOf(listed) : undefined;
}
