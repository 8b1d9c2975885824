import { isInScope } from '../api/finding.js';
import type { Report } from '../api/report.js';
import type { Policy } from '../api/settings.js';
import { splitApiVersion } from '../catalog/api-id.js';
import { isBuiltInGroup } from '../catalog/apis.js';
import { memoize } from '../collections/memoize.js';
import type { Evidence, Gap } from '../evidence/evidence.js';
import { assess } from './add-ons/assessment.js';
import { installationsOf } from './add-ons/installations.js';
import { plannedDropsOf } from './add-ons/planned-drops.js';
import { apiStatusesFor, type ApiStatuses } from './apis/api-status.js';
import { movableWorkloads } from './nodes/movable.js';
import type { RuleInput } from './rule.js';
import { follow, type History } from './roll/follow.js';
import { WorkloadIndex } from './workload-index.js';

/** All the policies that are judged on the same evidence share these. */
const workloadsIn = memoize((evidence: Evidence) => {
  const workloads = new WorkloadIndex(evidence);
  return { workloads, movable: movableWorkloads(evidence, workloads) };
});

/** Works out once what many rules need. */
export function ruleInputOf(evidence: Evidence, policy: Policy, now: number, history?: History): RuleInput {
  const addOns = installationsOf(evidence, policy).map((found) => assess(found, evidence, policy.target));
  const apiStatuses = apiStatusesFor(evidence, policy, plannedDropsOf(addOns));
  const gaps = gapsThatMatter(evidence, policy, apiStatuses);
  const { workloads, movable } = workloadsIn(evidence);
  return {
    evidence,
    policy,
    now,
    apiStatuses,
    gaps,
    addOns,
    workloads,
    movable,
    witnessed: witnessedIn(history?.last),
    following: evidence.cluster && follow({ evidence, workloads, policy, now }, evidence.cluster, history),
  };
}

function witnessedIn({ findings = [], unverified = [] }: Partial<Report> = {}): Set<string> {
  const witnessed = [...findings, ...unverified].filter(
    ({ severity, overdue, brokenNow, cameTrue }) => severity === 'Blocker' && (!overdue || (brokenNow ?? cameTrue)),
  );
  return new Set(witnessed.map(({ id }) => id));
}

function gapsThatMatter(evidence: Evidence, policy: Policy, apiStatuses: ApiStatuses): Gap[] {
  const lost = apiStatuses.all
    .filter(({ finding }) => finding.severity === 'Blocker')
    // Few clusters ever served such an alpha, so it is no reason to doubt all the others.
    .filter(
      ({ api, finding }) => !(finding.alreadyRemoved && isBuiltInGroup(api.group) && api.version.includes('alpha')),
    )
    .flatMap(({ api, successors }) => [api, ...successors]);
  const retiredGroups = policy.retiredApis.map(({ apiVersion }) => splitApiVersion(apiVersion).group);
  const isLost = ({ api }: Gap): boolean =>
    api?.resource === '*'
      ? retiredGroups.includes(api.group)
      : lost.some(({ group, resource }) => group === api?.group && resource === api.resource);
  return evidence.gaps.filter((gap) => isInScope(gap, policy) && (!gap.onlyIfApiIsLost || isLost(gap)));
}
