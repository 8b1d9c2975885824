import type { Finding, Report } from '../api/report.js';
import { listOf } from '../text/prose.js';
import { describeDay, entriesOf, membersOf, type Entry } from './entries.js';

export interface FormerFindings {
  readonly change: 'fixed' | 'unverified';
  readonly title: string;
  readonly findings: readonly Finding[];
}

/** The findings of a baseline that this report does not have, under their headings. */
export function formerFindingsOf({ fixed = [], unverified = [], baselineAt }: Report): FormerFindings[] {
  const since = baselineAt === undefined ? '' : ` since ${describeDay(baselineAt)}`;
  const both: FormerFindings[] = [
    { change: 'fixed', title: `Fixed${since}`, findings: fixed },
    { change: 'unverified', title: 'Not known to be fixed, as they could not be checked again', findings: unverified },
  ];
  return both.filter(({ findings }) => findings.length > 0);
}

/** A line for each cause, with its first few objects and what was wrong with them. */
export function formerLinesOf(findings: readonly Finding[]): string[] {
  return entriesOf(findings).map((entry) =>
    describeFormer(entry, listOf(membersOf(entry).flatMap(({ subject }) => subject || []))),
  );
}

export function describeFormer([{ severity, rule, message }]: Entry, subjects: string): string {
  return `${severity} ${rule}: ${subjects && `${subjects}. `}It said: ${message}`;
}
