import type { Fleet, FleetCluster, Work } from '../../api/fleet.js';
import { printable } from '../../text/escape.js';
import { count, listOf } from '../../text/prose.js';
import { badge, COLOURS, joinBlocks, paint, wrap, type Terminal } from '../terminal.js';
import { cellsOf, COLUMNS, describeWork, variantsOf, viewOf, type Worklist } from './wording.js';

const LISTED_WORK = 50;

export function renderFleetTable(fleet: Fleet, terminal: Terminal, grouping?: 'team'): string {
  const { title, rows, caveats, worklists } = viewOf(fleet, grouping);
  return joinBlocks([
    [`${badge(terminal, fleet.verdict)}  ${title}`],
    rowLines(rows, terminal),
    caveats.flatMap((caveat) => wrap(terminal, '', caveat)),
    ...worklists.flatMap((list) => worklistBlocks(list, terminal)),
  ]);
}

function rowLines(clusters: readonly FleetCluster[], terminal: Terminal): string[] {
  const heading = COLUMNS.map((title) => title.toUpperCase());
  const rows = clusters.map((row) => cellsOf(row).map(printable));
  const widths = heading.map((title, column) =>
    Math.max(title.length, ...rows.map((cells) => cells[column]?.length ?? 0)),
  );
  const align = (cells: readonly string[]): string[] => cells.map((cell, column) => cell.padEnd(widths[column] ?? 0));
  const verdictColumn = COLUMNS.indexOf('Verdict');
  return [
    paint(terminal, 'dim', align(heading).join('  ').trimEnd()),
    ...clusters.map(({ verdict }, index) =>
      align(rows[index] ?? [])
        .map((cell, column) => (column === verdictColumn ? paint(terminal, COLOURS[verdict], cell) : cell))
        .join('  ')
        .trimEnd(),
    ),
  ];
}

function worklistBlocks({ title, work, former }: Worklist, terminal: Terminal): string[][] {
  return [
    title === undefined ? [] : [paint(terminal, 'bold', `== ${printable(title)} ==`)],
    ...work.slice(0, LISTED_WORK).map((one) => workLines(one, terminal)),
    work.length > LISTED_WORK ? [`And ${count(work.length - LISTED_WORK, 'more cause')}; -o json lists all.`] : [],
    ...former.map((gone) => [
      paint(terminal, 'bold', gone.title),
      ...gone.lines.flatMap((line) => wrap(terminal, '  ', line)),
    ]),
  ];
}

function workLines(work: Work, terminal: Terminal): string[] {
  const { severity, rule } = work;
  return [
    `${badge(terminal, severity)}  ${paint(terminal, 'bold', printable(describeWork(work)))}`,
    ...variantsOf(work).flatMap(({ message, clusters, fix }) => [
      ...wrap(terminal, '  ', `${message} (${rule})`),
      ...wrap(terminal, '  In: ', listOf(clusters, 12)),
      ...wrap(terminal, '  Fix: ', fix),
    ]),
  ];
}
