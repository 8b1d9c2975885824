import { describeObject } from '../api/finding.js';
import type { Problem, RollRecord } from '../api/roll-record.js';
import { describeRollSoFar } from '../api/roll.js';
import { formatDuration } from '../text/duration.js';
import { count, listOf } from '../text/prose.js';
import { bullets, table, text } from './markdown-escape.js';
import { joinBlocks, paint, wrap, type Terminal } from './terminal.js';

const COLUMNS = ['Began', 'Cleared', 'Severity', 'What', 'Team', 'Node', 'Reason'];

export function renderRollTable(record: RollRecord, terminal: Terminal): string {
  const problems = record.problems.map((problem) => {
    const team = problem.team === undefined ? '' : `  [team ${problem.team}]`;
    return [
      ...wrap(terminal, '', `${problem.severity}  ${subjectOf(problem)}${team}`).map((line) =>
        paint(terminal, 'bold', line),
      ),
      ...wrap(terminal, '  ', describeProblem(problem)),
      ...wrap(terminal, '  ', `From ${problem.beganAt}, ${describeEnd(problem)}.`),
    ];
  });
  const facts = factsOf(record).flatMap((fact) => wrap(terminal, '  ', fact));
  return joinBlocks([[...wrap(terminal, '', `${record.phase}  ${record.name}`), ...facts], ...problems]);
}

export function renderRollMarkdown(record: RollRecord): string {
  const rows = record.problems.map((problem) => {
    const { beganAt, severity, team = '', node = '' } = problem;
    return [beganAt, describeEnd(problem), severity, subjectOf(problem), team, node, describeProblem(problem)];
  });
  const problems = rows.length > 0 ? `\n${table(COLUMNS, rows)}\n` : '';
  return `# Roll ${text(record.name)}\n\n${bullets(factsOf(record))}\n${problems}`;
}

function factsOf(record: RollRecord): string[] {
  const { changes, pools, problems, startedAt, endedAt, omittedProblems } = record;
  const open = problems.filter(({ clearedAt }) => clearedAt === undefined).length;
  const omitted = omittedProblems === undefined ? '' : ` At least ${omittedProblems} more did not fit in the record.`;
  return [
    describeRollSoFar(record),
    `It began at ${startedAt}${endedAt === undefined ? '' : `, and ended ${formatDuration(Date.parse(endedAt) - Date.parse(startedAt))} later`}.`,
    ...changes.map(
      ({ what, from, to, pools: where }) => `${what}: ${from} to ${to}${where ? `, in ${listOf(where)}` : ''}`,
    ),
    ...pools
      .filter(({ name }) => name !== '')
      .map(({ name, done, total }) => `Pool ${name}: ${done} of ${count(total, 'node')} done.`),
    problems.length > 0
      ? `${count(problems.length, 'problem')}, ${open > 0 ? `${open} not cleared` : 'all cleared'}.${omitted}`
      : 'Nothing broke or stalled.',
  ];
}

function subjectOf({ object, username, rule }: Problem): string {
  return object ? describeObject(object) : (username ?? rule);
}

function describeProblem({ message, causedBy }: Problem): string {
  return causedBy ? `${message} The likely cause is ${describeObject(causedBy)}.` : message;
}

function describeEnd({ beganAt, clearedAt }: Problem): string {
  return clearedAt === undefined
    ? 'not cleared'
    : `cleared at ${clearedAt}, after ${formatDuration(Date.parse(clearedAt) - Date.parse(beganAt))}`;
}
