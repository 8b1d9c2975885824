import type { SourceName } from '../api/report.js';
import type { Facts, Gap, Reading } from '../evidence/evidence.js';

export type SourceProblem = Pick<Gap, 'key' | 'formerKeys' | 'message' | 'fix' | 'commands' | 'object'>;

/** A reading that is Ok unless there are problems, each of which is a gap. */
export function readingOf(
  source: SourceName,
  message: string,
  facts: Partial<Facts>,
  problems: readonly SourceProblem[] = [],
): Reading {
  const gaps = problems.map((problem) => ({ source, ...problem }));
  return { source, state: gaps.length > 0 ? 'Failed' : 'Ok', message, facts: { ...facts, gaps } };
}

export function failedReading(source: SourceName, problem: SourceProblem, facts: Partial<Facts> = {}): Reading {
  return readingOf(source, problem.message, facts, [problem]);
}

export function absentReading(source: SourceName, message: string, facts: Partial<Facts> = {}): Reading {
  return { source, state: 'Absent', message, facts };
}

export function disabledReading(source: SourceName, message: string): Reading {
  return { source, state: 'Disabled', message, facts: {} };
}
