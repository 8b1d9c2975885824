import type { Finding, Report } from '../api/report.js';
import { KEPT_ROLLS, MAX_PROBLEMS, type Problem, type RollRecord } from '../api/roll-record.js';
import { upgradeRegression } from '../rules/roll/upgrade-regression.js';
import { upgradeStalled } from '../rules/roll/upgrade-stalled.js';
import { DAY } from '../text/duration.js';
import { truncate } from '../text/prose.js';

/** The rest of the room is kept for what fails the roll. */
const MAX_OTHER_PROBLEMS = MAX_PROBLEMS / 4;

/** A policy's records, oldest first, brought up to date with its latest report. A problem stays with the roll that it began in. */
export function nextRecords(records: readonly RollRecord[], policy: string, report: Report): RollRecord[] {
  const { roll, cluster, generatedAt, findings, rollHealth } = report;
  if (!roll || rollHealth?.health === 'Unknown') return [...records];
  const current = new Map(findings.filter(isAboutRolls).map((finding) => [finding.id, finding]));
  const updated = (problem: Problem): Problem => {
    const finding = current.get(problem.id);
    if (problem.clearedAt !== undefined) return problem;
    if (!finding) return { ...problem, clearedAt: generatedAt };
    // It keeps the words of its worst moment, and not those of its recovery.
    const isWorse = finding.severity === 'Blocker' && problem.severity !== 'Blocker';
    return isWorse ? { ...problemOf(finding, generatedAt), beganAt: problem.beganAt } : problem;
  };
  const all = records.map((record) => ({ ...record, problems: record.problems.map(updated) }));
  const open = new Set(
    all.flatMap(({ problems }) => problems.flatMap(({ id, clearedAt }) => (clearedAt === undefined ? id : []))),
  );
  const isRecent = roll.endedAt === undefined || Date.parse(generatedAt) - Date.parse(roll.endedAt) < DAY;
  const fresh = [...current.values()].filter(({ id, brokenNow }) => !open.has(id) && (brokenNow ?? isRecent));

  const latest = all.find(({ name }) => name === roll.name);
  const problems = [...(latest?.problems ?? [])];
  let omitted = 0;
  for (const finding of fresh) {
    if (problems.length < (finding.failsRoll ? MAX_PROBLEMS : MAX_OTHER_PROBLEMS))
      problems.push(problemOf(finding, generatedAt));
    else omitted++;
  }
  const omittedProblems = Math.max(omitted, latest?.omittedProblems ?? 0) || undefined;
  // After its end, roll health is about other drains.
  const isFailing = problems.some(({ failsRoll, clearedAt }) => failsRoll && clearedAt === undefined);
  const health = roll.endedAt === undefined || (isFailing && roll.health === 'Failing') ? roll.health : 'Healthy';
  const earlier = all.filter((record) => record !== latest);
  return [...earlier, { ...roll, health, policy, cluster, problems, omittedProblems }].slice(-KEPT_ROLLS);
}

function isAboutRolls({ rule, failsRoll }: Finding): boolean {
  return failsRoll === true || rule === upgradeRegression.name || rule === upgradeStalled.name;
}

function problemOf(finding: Finding, now: string): Problem {
  const { id, rule, severity, failsRoll, object, caller, team, node, causedBy, brokenSince: beganAt = now } = finding;
  const username = caller?.username && truncate(caller.username, 256);
  const message = truncate(finding.message, 600);
  return { id, rule, severity, failsRoll, object, username, team, node, causedBy, message, beganAt };
}
