import type { Finding, Report, SourceStatus } from '../api/report.js';
import { printable } from '../text/escape.js';
import { groupBy } from '../collections/group-by.js';
import { count } from '../text/prose.js';
import { caveatsOf, describeWatches, watchedFor } from './caveats.js';
import { describeCalls, describeOwner, describeSubject, describeSummary, describeUpgrade } from './entries.js';
import { entriesOf, splitFix, type Entry } from './entries.js';

// GitHub takes 65,536 characters in an issue. The rest is room for the verdict and the sources.
const ENTRIES_LENGTH = 55_000;
const LISTED_MEMBERS = 20;

/** A ticket: the verdict, a task list for each cause with its fix, and what could not be seen. */
export function renderMarkdown(report: Report): string {
  const entries = entriesOf(report.findings);
  const sections = sectionsThatFit(entries);
  const omitted = entries.slice(sections.length).flat().length;
  const blocks = [
    `# ${report.verdict}: ${text(describeUpgrade(report))}`,
    `**${describeSummary(report)}**, as of ${text(report.generatedAt)}. ${text(describeWatches(report))}`.trim(),
    ...caveatsOf(report).map((caveat) => `> ${text(caveat)}`),
    ...sections,
    ...(omitted > 0 ? [`**And ${count(omitted, 'more finding')}**; \`-o html\` lists all.`] : []),
    '## What was and was not seen',
    report.sources.map(sourceLine).join('\n'),
    ...(report.notices ?? []).map((notice) => `Note: ${text(notice)}`),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

function sectionsThatFit(entries: readonly Entry[]): string[] {
  const sections: string[] = [];
  let room = ENTRIES_LENGTH;
  for (const entry of entries) {
    const section = entryBlocks(entry).filter(Boolean).join('\n\n');
    room -= section.length;
    if (room < 0) break;
    sections.push(section);
  }
  return sections;
}

function entryBlocks(entry: Entry): string[] {
  const [{ severity, rule, message, waiver }] = entry;
  const shown = entry.slice(0, LISTED_MEMBERS);
  const hidden = entry.length - shown.length;
  const size = entry.length > 1 ? ` (${count(entry.length, 'finding')})` : '';
  return [
    `## ${waiver ? 'Waived ' : ''}${severity}: ${text(rule)}${size}`,
    text(message),
    [...shown.flatMap(memberLines), ...(hidden > 0 ? [`- and ${hidden} more; \`-o html\` lists all`] : [])].join('\n'),
    ...(waiver
      ? [`**Waived:** ${text(waiver.reason + (waiver.expires ? ` (until ${waiver.expires})` : ''))}`]
      : fixBlocks(shown)),
  ];
}

function memberLines(finding: Finding): string[] {
  const { id, severity, caller, owner, team, waiver } = finding;
  const box = waiver || severity === 'Info' ? '' : '[ ] ';
  const subject = describeSubject(finding);
  if (subject === '') return [];
  return [
    `- ${box}${code(subject)}${team === undefined ? '' : `, team ${code(team)}`} (${text(id)})`,
    ...(caller ? [`  - ${text(describeCalls(caller))}`] : []),
    ...(owner ? [`  - owner: ${text(describeOwner(owner))}`] : []),
  ];
}

function fixBlocks(findings: readonly Finding[]): string[] {
  const fixes = findings.map(({ fix }) => splitFix(fix));
  return [...groupBy(fixes, ({ advice }) => advice)].flatMap(([advice, same]) => {
    const script = [...new Set(same.map(({ commands }) => commands.map(printable).join('\n')))].join('\n').trim();
    const fence = backticksAround(script).padEnd(3, '`');
    return [`**Fix:** ${text(advice)}`, script && `${fence}sh\n${script}\n${fence}`];
  });
}

function sourceLine(source: SourceStatus): string {
  const watched = watchedFor(source);
  const watch = watched === undefined ? '' : `, watched for ${watched}`;
  return `- **${text(source.name)}** (${source.state}${watch}): ${text(source.message)}`;
}

// Trackers turn these into links, mentions and emoji even when they are escaped, but never inside code.
const SELF_LINKING = /@|:\/\/|www\.|#\d|:[a-z_+-]+:/i;

/** Prose in which nothing is markup. */
function text(raw: string): string {
  return printable(raw)
    .trim()
    .replace(/\S+/g, (word) => (SELF_LINKING.test(word) ? code(word) : word.replace(/[\\`*_[\]<>|~&#$]/g, '\\$&')))
    .replace(/^[-+=]|(?<=^\d+)[.)](?= )/, '\\$&');
}

function code(raw: string): string {
  const content = printable(raw);
  const ticks = backticksAround(content);
  const padding = ticks.length > 1 ? ' ' : '';
  return ticks + padding + content + padding + ticks;
}

/** A run of backticks longer than any in the content, which therefore cannot end it. */
function backticksAround(content: string): string {
  return '`'.repeat((content.match(/`+/g) ?? []).reduce((longest, { length }) => Math.max(longest, length), 0) + 1);
}
