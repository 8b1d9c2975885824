import { splitFix } from '../api/fix.js';
import type { Finding, Report, SourceStatus } from '../api/report.js';
import { groupBy } from '../collections/group-by.js';
import { count } from '../text/prose.js';
import { addOnLines } from './add-ons.js';
import { caveatsOf, describeReach, describeWatches, notesOf, watchedFor } from './caveats.js';
import { describeCalls, describeDeadline, describeOwner, describeSummary, describeWaiver } from './entries.js';
import { describeUpgrade, entriesOf, membersOf, tagsOf, type Entry, type Member } from './entries.js';
import { formerFindingsOf, formerLinesOf } from './former-findings.js';
import type { Grouping } from './groupings.js';
import { bullets, code, shellBlock, text } from './markdown-escape.js';
import { sectionsOf, type Section } from './sections.js';

// GitHub takes 65,536 characters in an issue. The rest is room for the verdict and the sources.
const ENTRIES_LENGTH = 50_000;
const LISTED_MEMBERS = 20;

/** A ticket: the verdict, a task list for each cause with its fix, and what could not be seen. */
export function renderMarkdown(report: Report, grouping?: Grouping): string {
  const sections = sectionsOf(report, grouping);
  // Each team's part is pasted into a ticket of its own.
  const room =
    grouping === 'team'
      ? ENTRIES_LENGTH
      : ENTRIES_LENGTH / sections.filter(({ findings }) => findings.length > 0).length;
  const upgrade = text(describeUpgrade(report));
  // What could not be read is for whoever runs the audit, and not for a team.
  const isTicket = grouping === 'team' || (report.team ?? report.namespace) !== undefined;
  const blocks = [
    `# ${report.verdict}: ${[upgrade, text(describeReach(report) ?? '')].filter(Boolean).join('; ')}`,
    `**${describeSummary(report)}**, as of ${text(report.generatedAt)}. ${text(describeWatches(report))}`.trim(),
    ...caveatsOf(isTicket ? { ...report, sources: [], notChecked: [] } : report).map((caveat) => `> ${text(caveat)}`),
    ...sections.flatMap((section) => sectionBlocks(section, room, grouping === 'team' ? upgrade : undefined)),
    ...formerFindingsOf(report).flatMap(({ title, findings }) => [
      `## ${text(title)}`,
      bullets(formerLinesOf(findings)),
    ]),
    ...(isTicket ? [] : coverageBlocks(report)),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

function coverageBlocks(report: Report): string[] {
  return [
    '## What was and was not seen',
    report.sources.map(sourceLine).join('\n'),
    ...addOnLines(report).map((line) => text(line)),
    ...notesOf(report).map((notice) => `Note: ${text(notice)}`),
    ...(report.notChecked ?? []).flatMap(({ area, reason, fix }) => {
      const { advice, commands } = splitFix(fix);
      return [`**Not checked: ${text(area)}.** ${text(`${reason} ${advice}`)}`, shellBlock(commands)];
    }),
  ];
}

function sectionBlocks({ title, findings, next = '' }: Section, room: number, upgrade?: string): string[] {
  const entries = entriesOf(findings);
  const shown: string[] = [];
  for (const entry of entries) {
    const block = entryBlocks(entry, title === undefined ? '##' : '###')
      .filter(Boolean)
      .join('\n\n');
    room -= block.length;
    if (room < 0) break;
    shown.push(block);
  }
  const omitted = entries.slice(shown.length).flat().length;
  return [
    title === undefined ? '' : `## ${[text(title), upgrade].filter(Boolean).join(': ')}`,
    ...shown,
    omitted > 0 ? `**And ${count(omitted, 'more finding')}**; \`-o html\` lists all.` : '',
    text(next),
  ];
}

function entryBlocks(entry: Entry, level: string): string[] {
  const [{ severity, rule, message, waiver }] = entry;
  const members = membersOf(entry);
  const shown = members.slice(0, LISTED_MEMBERS);
  const hidden = members.length - shown.length;
  const size = entry.length > 1 ? ` (${count(entry.length, 'finding')})` : '';
  const deadline = describeDeadline(entry[0]);
  const sources = [...new Set(entry.flatMap((finding) => finding.sources))].join(', ');
  return [
    `${level} ${waiver ? 'Waived ' : ''}${severity}: ${text(rule)}${size}`,
    text(message),
    `${deadline === undefined ? '' : `**Deadline:** ${text(deadline)}. `}**Seen in:** ${text(sources)}.`,
    [...shown.flatMap(memberLines), ...(hidden > 0 ? [`- and ${hidden} more; \`-o html\` lists all`] : [])].join('\n'),
    ...(waiver ? [`**Waived:** ${text(describeWaiver(waiver))}`] : fixBlocks(shown.map(({ finding }) => finding))),
  ];
}

function memberLines({ finding, subject, ids }: Member): string[] {
  const { severity, caller, owner, team, waiver } = finding;
  const box = waiver || severity === 'Info' ? '' : '[ ] ';
  if (subject === '') return [];
  const details = [code(subject), team !== undefined && `team ${code(team)}`, ...tagsOf(finding).map(text)];
  return [
    `- ${box}${details.filter(Boolean).join(', ')} (${text(ids)})`,
    ...(caller ? [`  - ${text(describeCalls(caller))}`] : []),
    ...(owner ? [`  - owner: ${text(describeOwner(owner))}`] : []),
  ];
}

function fixBlocks(findings: readonly Finding[]): string[] {
  const fixes = [...new Set(findings.map(({ fix }) => fix))].map(splitFix);
  return [...groupBy(fixes, ({ advice }) => advice)].flatMap(([advice, same]) => [
    `**Fix:** ${text(advice)}`,
    shellBlock(same.flatMap(({ commands }) => commands)),
  ]);
}

function sourceLine(source: SourceStatus): string {
  const watched = watchedFor(source);
  const watch = watched === undefined ? '' : `, watched for ${watched}`;
  return `- **${text(source.name)}** (${source.state}${watch}): ${text(source.message)}`;
}
