import { splitApiVersion } from '../catalog/api-id.js';
import type { Evidence, Gap } from '../evidence/evidence.js';
import type { Policy, RuleInput } from './rule.js';
import { standingsFor, type Standings } from './standing.js';
import { WorkloadIndex } from './workload-index.js';

/** Works out once what many rules need. */
export function ruleInputOf(evidence: Evidence, policy: Policy, now: number): RuleInput {
  const standings = standingsFor(evidence, policy);
  const gaps = gapsThatMatter(evidence, policy, standings);
  return { evidence, policy, now, standings, gaps, workloads: new WorkloadIndex(evidence) };
}

function gapsThatMatter(evidence: Evidence, policy: Policy, standings: Standings): Gap[] {
  const lost = standings.all
    .filter(({ finding }) => finding.severity === 'Blocker')
    .flatMap(({ api, successors }) => [api, ...successors]);
  const retiredGroups = policy.retiredApis.map(({ apiVersion }) => splitApiVersion(apiVersion).group);
  const isLost = ({ api }: Gap): boolean =>
    api?.resource === '*'
      ? retiredGroups.includes(api.group)
      : lost.some(({ group, resource }) => group === api?.group && resource === api.resource);
  return evidence.gaps.filter((gap) => !gap.onlyIfApiIsLost || isLost(gap));
}
