import { splitApiVersion } from '../catalog/api-id.js';
import type { Evidence, Gap } from '../evidence/evidence.js';
import type { Policy, Rule } from './rule.js';
import { standingsFor } from './standing.js';

export const sourceGap: Rule = {
  name: 'source-gap',
  finds: 'Something that could not be read, and could hide a Blocker.',
  why: 'A forbidden resource, a corrupt Helm release or a silent audit log must not look like a clean cluster.',
  severity: 'Warning. Until it is closed or waived, the verdict is Unknown rather than Ready.',
  fix: 'Grant the permission or repair the source. If you know that nothing hides there, waive the finding by its id or rule: other matchers alone never waive a gap.',

  *check(evidence, policy) {
    for (const { source, key, message, fix, api, object } of gapsThatMatter(evidence, policy)) {
      const named = api && { group: api.group, version: api.version, resource: api.resource, kind: api.kind };
      yield {
        severity: 'Warning',
        key: `${source} ${key}`,
        api: named,
        subject: object,
        sources: [source],
        message,
        fix,
      };
    }
  },
};

export function gapsThatMatter(evidence: Evidence, policy: Policy): Gap[] {
  const lost = standingsFor(evidence, policy)
    .all.filter(({ finding }) => finding.severity === 'Blocker')
    .flatMap(({ api, successors }) => [api, ...successors]);
  const retiredGroups = policy.retiredApis.map(({ apiVersion }) => splitApiVersion(apiVersion).group);
  const isLost = ({ api }: Gap): boolean =>
    api?.resource === '*'
      ? retiredGroups.includes(api.group)
      : lost.some(({ group, resource }) => group === api?.group && resource === api.resource);
  return evidence.gaps.filter((gap) => !gap.onlyIfApiIsLost || isLost(gap));
}
