import type { Finding, Report, SourceStatus } from '../api/report.js';
import { printable } from '../text/escape.js';
import { count } from '../text/prose.js';
import { caveatsOf, watchedFor } from './caveats.js';
import { describeCalls, describeOwner, describeSubject, describeSummary, describeUpgrade } from './entries.js';
import { entriesOf, splitFix, type Entry } from './entries.js';
import { paint, wrap, type Terminal } from './terminal.js';

const LISTED_OBJECTS = 5;
// Each caller and each place in a file is a separate thing to do, so more of those are listed.
const LISTED_OTHERS = 25;
const LISTED_FIXES = 3;
const COLOURS = {
  Blocked: 'red',
  Unknown: 'yellow',
  Ready: 'green',
  Blocker: 'red',
  Warning: 'yellow',
  Info: 'cyan',
} as const;

/** The verdict first, then an entry for each cause with its fix, and last what could not be seen. */
export function renderTable(report: Report, terminal: Terminal): string {
  const entries = entriesOf(report.findings);
  const isGap = ([first]: Entry): boolean => first.rule === 'source-gap';
  const blocks = [
    verdictLines(report, terminal),
    ...[...entries.filter((entry) => !isGap(entry)), ...entries.filter(isGap)].map((entry) =>
      entryLines(entry, terminal),
    ),
    coverageLines(report, terminal),
  ];
  return `${blocks.map((lines) => lines.join('\n')).join('\n\n')}\n`;
}

export function verdictLines(report: Report, terminal: Terminal): string[] {
  const verdict = paint(terminal, ['bold', COLOURS[report.verdict]], report.verdict);
  return [
    `${verdict}  ${printable(describeUpgrade(report))}: ${describeSummary(report)}`,
    ...caveatsOf(report).flatMap((line) => wrap(terminal, '  ', line)),
  ];
}

function entryLines(entry: Entry, terminal: Terminal): string[] {
  const [{ severity, rule, message, waiver, object, location }] = entry;
  const label = waiver
    ? paint(terminal, 'dim', `Waived ${severity}`)
    : paint(terminal, ['bold', COLOURS[severity]], severity);
  const shown = entry.slice(0, object && !location ? LISTED_OBJECTS : LISTED_OTHERS);
  const hidden = entry.length - shown.length;
  return [
    `${label}  ${paint(terminal, 'bold', rule)}${entry.length > 1 ? `  (${count(entry.length, 'finding')})` : ''}`,
    ...wrap(terminal, '  ', message),
    ...shown.flatMap((finding) => memberLines(finding, terminal)),
    ...(hidden > 0 ? [`    and ${hidden} more; -o yaml lists all`] : []),
    ...(waiver
      ? wrap(terminal, '  Waived: ', waiver.reason + (waiver.expires ? ` (until ${waiver.expires})` : ''))
      : fixLines(entry, terminal)),
  ];
}

function memberLines(finding: Finding, terminal: Terminal): string[] {
  const { caller, owner, team } = finding;
  const subject = describeSubject(finding);
  if (subject === '') return [];
  const details = [caller && describeCalls(caller), owner && `owner: ${describeOwner(owner)}`];
  return [
    `    ${printable(subject)}${team === undefined ? '' : printable(`  [team ${team}]`)}`,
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

export function coverageLines({ sources, notices = [] }: Report, terminal: Terminal): string[] {
  const nameWidth = Math.max(...sources.map(({ name }) => name.length));
  return [
    paint(terminal, 'bold', 'What was and was not seen'),
    ...sources.flatMap((source) =>
      wrap(
        terminal,
        `  ${source.name.padEnd(nameWidth)}  ${source.state.padEnd(8)}  `,
        describeWatch(source) + source.message,
      ),
    ),
    ...notices.flatMap((notice) => wrap(terminal, '  Note: ', notice)),
  ];
}

function describeWatch(source: SourceStatus): string {
  const watched = watchedFor(source);
  return watched === undefined ? '' : `Watched for ${watched}, since ${source.observedSince ?? ''}. `;
}
