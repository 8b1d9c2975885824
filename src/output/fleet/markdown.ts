import type { Fleet, Work } from '../../api/fleet.js';
import { bullets, code, table, text } from '../markdown-escape.js';
import { cellsOf, COLUMNS, describeWork, variantsOf, viewOf, type Worklist } from './wording.js';

export function renderFleetMarkdown(fleet: Fleet, grouping?: 'team'): string {
  const { title, rows, caveats, worklists } = viewOf(fleet, grouping);
  const blocks = [
    `# ${fleet.verdict}: ${title}`,
    table(COLUMNS, rows.map(cellsOf)),
    ...caveats.map((caveat) => `> ${text(caveat)}`),
    ...worklists.flatMap(worklistBlocks),
  ];
  return `${blocks.join('\n\n')}\n`;
}

function worklistBlocks({ title, work, former }: Worklist): string[] {
  const level = title === undefined ? '##' : '###';
  return [
    ...(title === undefined ? [] : [`## ${text(title)}`]),
    ...work.flatMap((one) => workBlocks(one, level)),
    ...former.flatMap((gone) => [`${level} ${gone.title}`, bullets(gone.lines)]),
  ];
}

function workBlocks(work: Work, level: string): string[] {
  return [
    `${level} ${work.severity}: ${text(describeWork(work))}`,
    ...variantsOf(work).flatMap(({ message, clusters, fix }) => [
      `${text(message)} (${code(work.rule)})`,
      clusters.map((cluster) => `- [ ] ${code(cluster)}`).join('\n'),
      `**Fix:** ${text(fix)}`,
    ]),
  ];
}
