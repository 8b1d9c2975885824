import { namespaceOf, type Finding } from '../../api/report.js';
import { groupBy } from '../../collections/group-by.js';
import { tally, type Tone } from './tones.js';

/** The findings that one party has to act on. */
export interface OwnerGroup {
  readonly kind: string;
  readonly name: string;
  readonly anchor: string;
  readonly findings: readonly Finding[];
  readonly counts: Record<Tone, number>;
}

/** Those with blockers come first; then teams, as they have people to ask; then those with the most to answer for. */
export function ownerGroups(findings: readonly Finding[]): OwnerGroup[] {
  return [...groupBy(findings, (finding) => JSON.stringify(ownerOf(finding))).values()]
    .map((own, index) => ({ ...ownerOf(own[0]), anchor: `owner-${index}`, findings: own, counts: tally(own) }))
    .sort(byUrgency);
}

function byUrgency(left: OwnerGroup, right: OwnerGroup): number {
  const by = (weigh: (group: OwnerGroup) => number | boolean): number => Number(weigh(right)) - Number(weigh(left));
  return (
    by(({ counts }) => counts.blocker > 0) ||
    by(({ kind }) => kind === 'team') ||
    by(({ counts }) => counts.blocker) ||
    by(({ counts }) => counts.warning)
  );
}

function ownerOf(finding: Finding): Pick<OwnerGroup, 'kind' | 'name'> {
  const namespace = namespaceOf(finding);
  if (finding.team !== undefined) return { kind: 'team', name: finding.team };
  if (finding.location) return { kind: 'file', name: finding.location.file };
  return namespace === undefined ? { kind: '', name: 'Cluster-wide' } : { kind: 'namespace', name: namespace };
}
