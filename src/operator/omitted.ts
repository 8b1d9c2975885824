import { namespaceOf } from '../api/finding.js';
import type { Finding } from '../api/report.js';
import type { Omitted } from '../api/memory.js';
import { groupBy } from '../collections/group-by.js';

// A finding that is stored nowhere still has to be counted, and to keep its date, after a restart.

export function summariesOf(findings: readonly Finding[]): Omitted[] {
  const alike = groupBy(findings, (finding) => JSON.stringify(traitsOf(finding)));
  return [...alike.values()].map((all) => ({ ...traitsOf(all[0]), ids: all.map(({ id }) => id).join(' ') }));
}

function traitsOf(finding: Finding): Omit<Omitted, 'ids'> {
  const { rule, severity, breaksIn, team, firstSeen, brokenNow, waiver } = finding;
  const namespace = namespaceOf(finding);
  return { rule, severity, breaksIn, namespace, team, firstSeen, brokenNow, waived: waiver && true };
}

/** Findings with no words, which are good for the metrics and for dates, and are never shown. */
export function outlinesOf(summaries: readonly Omitted[] = []): Finding[] {
  return summaries.flatMap(({ ids, namespace, waived, ...traits }) =>
    ids.split(' ').map((id) => ({
      ...traits,
      id,
      object: { kind: '', namespace, name: '' },
      waiver: waived ? { reason: '' } : undefined,
      sources: [],
      message: '',
      fix: '',
    })),
  );
}
