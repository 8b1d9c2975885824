import { keyOfObject } from '../api/finding.js';
import { splitFix } from '../api/fix.js';
import type { NotChecked, Report, SourceStatus } from '../api/report.js';
import { isGap } from '../rules/traits.js';
import { printable } from '../text/escape.js';
import { count } from '../text/prose.js';
import { addOnLines } from './add-ons.js';
import { caveatsOf, describeReach, notesOf, watchedFor } from './caveats.js';
import { describeCalls, describeDeadline, describeOwner, describeSummary, describeWaiver } from './entries.js';
import { describeUpgrade, causesOf, membersOf, partsOf, tagsOf, type Entry, type Member } from './entries.js';
import { formerFindingsOf, formerLinesOf } from './former-findings.js';
import type { Grouping } from './groupings.js';
import { sectionsOf, type Section } from './sections.js';
import { badge, joinBlocks, paint, wrap, type Terminal } from './terminal.js';

const LISTED_OBJECTS = 5;
// Each caller and each place in a file is a separate thing to do, so more of those are listed.
const LISTED_OTHERS = 25;
const LISTED_FIXES = 3;
const LISTED_PARTS = 5;

/** The verdict first, then an entry for each cause with its fix, and last what could not be seen. */
export function renderTable(report: Report, terminal: Terminal, grouping?: Grouping): string {
  const findings = report.findings.filter(({ nothingToDo }) => terminal.verbose === true || !nothingToDo);
  // With nothing to do on the way, steps would say no more than the verdict does.
  if (report.verdict === 'Ready' && findings.every(({ severity }) => severity === 'Info')) grouping ??= 'rule';
  return joinBlocks([
    verdictLines(report, terminal),
    ...sectionsOf({ ...report, findings }, grouping).flatMap((section) => sectionBlocks(section, terminal)),
    ...formerFindingsOf(report).map(({ title, findings }) => [
      paint(terminal, 'bold', title),
      ...formerLinesOf(findings).flatMap((line) => wrap(terminal, '  ', line)),
    ]),
    terminal.verbose && report.sources.length > 0
      ? coverageLines(report, terminal)
      : shortCoverageLines(report, report.findings.length - findings.length, terminal),
  ]);
}

function sectionBlocks({ title, findings, next }: Section, terminal: Terminal): string[][] {
  const causes = causesOf(findings);
  const listed = new Set(findings.flatMap(({ object }) => (object ? keyOfObject(object) : [])));
  // In a report's order, what a node or DaemonSet takes down comes right after it.
  const block = (cause: Entry): string[] => {
    const indent = cause[0].causedBy && listed.has(keyOfObject(cause[0].causedBy)) ? '    ' : '';
    return causeLines(cause, { ...terminal, width: terminal.width - indent.length }).map((line) => indent + line);
  };
  const heading = title === undefined ? [] : [paint(terminal, 'bold', `== ${printable(title)} ==`)];
  const ending = next === undefined ? [] : wrap(terminal, '', next);
  if (causes.length === 0) return [[...heading, ...ending]];
  return [
    heading,
    ...[...causes.filter(([first]) => !isGap(first)), ...causes.filter(([first]) => isGap(first))].map(block),
    ending,
  ];
}

export function verdictLines(report: Report, terminal: Terminal): string[] {
  const outcome = [describeSummary(report), describeReach(report)].filter(Boolean).join('; ');
  return [
    `${badge(terminal, report.verdict)}  ${printable(`${describeUpgrade(report)}: ${outcome}`)}`,
    ...caveatsOf(terminal.verbose ? report : { ...report, notChecked: [] }).flatMap((line) =>
      wrap(terminal, '  ', line),
    ),
  ];
}

function causeLines(cause: Entry, terminal: Terminal): string[] {
  const [first] = cause;
  const { severity, rule, waiver } = first;
  const label = waiver ? paint(terminal, 'dim', `Waived ${severity}`) : badge(terminal, severity);
  const size = cause.length > 1 && `(${count(cause.length, 'finding')})`;
  const parts = partsOf(cause);
  const listed = terminal.verbose === true || isGap(first) || first.caller || first.location ? Infinity : LISTED_PARTS;
  const hidden = parts.slice(listed).flat().length;
  return [
    [label, paint(terminal, 'bold', printable(rule)), size, printable(describeDeadline(first) ?? '')]
      .filter(Boolean)
      .join('  '),
    ...parts.slice(0, listed).flatMap((part) => partLines(part, terminal)),
    ...(hidden > 0 ? [`  And ${hidden} more with other details; --verbose lists them.`] : []),
  ];
}

function partLines(entry: Entry, terminal: Terminal): string[] {
  const [{ message, waiver, object, location }] = entry;
  const members = membersOf(entry);
  const shown = members.slice(0, object && !location ? LISTED_OBJECTS : LISTED_OTHERS);
  const hidden = members.length - shown.length;
  return [
    ...wrap(terminal, '  ', message),
    ...shown.flatMap((member) => memberLines(member, terminal)),
    ...(hidden > 0 ? [`    and ${hidden} more; -o yaml lists all`] : []),
    ...(waiver ? wrap(terminal, '  Waived: ', describeWaiver(waiver)) : fixLines(entry, terminal)),
  ];
}

function memberLines({ finding, subject }: Member, terminal: Terminal): string[] {
  const { caller, object, owner, team } = finding;
  const tags = [team !== undefined && `team ${team}`, ...tagsOf(finding)].flatMap((tag) => (tag ? `[${tag}]` : []));
  if (subject === '') return [];
  const details = [caller && describeCalls(caller), owner && `owner: ${describeOwner(owner, object)}`];
  return [
    `    ${printable([subject, ...tags].join('  '))}`,
    ...details
      .flatMap((detail) => (detail ? wrap(terminal, '      ', detail) : []))
      .map((line) => paint(terminal, 'dim', line)),
  ];
}

/** Commands are never folded, so that they can be pasted. */
function fixLines(entry: Entry, terminal: Terminal): string[] {
  const fixes = [...new Set(entry.map(({ fix }) => fix))];
  const shown = fixes.slice(0, fixes.length > LISTED_FIXES ? 1 : undefined).map(splitFix);
  return [
    ...shown.flatMap(({ advice, commands }, index) => [
      ...(advice === shown[index - 1]?.advice ? [] : wrap(terminal, '  Fix: ', advice)),
      ...commands.map((command) => `       ${paint(terminal, 'cyan', printable(command))}`),
    ]),
    ...(fixes.length > shown.length ? ['       That is for the first; -o yaml has the fix for each.'] : []),
  ];
}

/** Only what went wrong, and how much --verbose would add. */
function shortCoverageLines(report: Report, unlisted: number, terminal: Terminal): string[] {
  const areas = new Set(report.notChecked?.map(({ area }) => area)).size;
  const amounts = [
    areas > 0 && `${count(areas, 'thing was', 'things were')} not checked.`,
    unlisted > 0 && `${count(unlisted, 'Info finding needs', 'Info findings need')} no action.`,
  ].filter(Boolean);
  return [
    ...report.sources
      .filter(({ state }) => state === 'Failed')
      .flatMap(({ name, message }) => wrap(terminal, '', `The source ${name} failed: ${message}`)),
    ...notesOf(report).flatMap((notice) => wrap(terminal, 'Note: ', notice)),
    ...(amounts.length > 0 ? wrap(terminal, '', `${amounts.join(' ')} --verbose says more.`) : []),
  ];
}

export function coverageLines(report: Report, terminal: Terminal): string[] {
  const { sources, notChecked = [] } = report;
  const nameWidth = Math.max(...sources.map(({ name }) => name.length));
  const leadOf = ({ name, state }: SourceStatus): string =>
    `  ${printable(name).padEnd(nameWidth)}  ${state.padEnd(8)}  `;
  return [
    paint(terminal, 'bold', 'What was and was not seen'),
    ...sources.flatMap((source) => wrap(terminal, leadOf(source), describeWatch(source) + source.message)),
    ...addOnLines(report).flatMap((line) => wrap(terminal, '  ', line)),
    ...notesOf(report).flatMap((notice) => wrap(terminal, '  Note: ', notice)),
    ...(notChecked.length > 0 ? ['', paint(terminal, 'bold', 'Not checked')] : []),
    ...notChecked.flatMap((area) => notCheckedLines(area, terminal)),
  ];
}

function notCheckedLines({ area, reason, fix }: NotChecked, terminal: Terminal): string[] {
  const { advice, commands } = splitFix(fix);
  return [
    `  ${printable(area)}`,
    ...wrap(terminal, '    ', `${reason} ${advice}`),
    ...commands.map((command) => `    ${paint(terminal, 'cyan', printable(command))}`),
  ];
}

function describeWatch(source: SourceStatus): string {
  const watched = watchedFor(source);
  return watched === undefined ? '' : `Watched for ${watched}, since ${source.observedSince ?? ''}. `;
}
