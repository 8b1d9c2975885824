import type { Caller, Finding, Report } from '../api/report.js';
import { apiName, apiVersionOf } from '../catalog/api-id.js';
import { printable } from '../text/escape.js';
import { groupBy } from '../collections/group-by.js';
import { count, truncate } from '../text/prose.js';
import { coverageLines, verdictLines } from './table.js';
import { badge, COLOURS, joinBlocks, paint, wrap, type Terminal } from './terminal.js';

const BARS = '▁▂▃▄▅▆▇█';
const MAX_AGENT_LENGTH = 60;

type CallFinding = Finding & Required<Pick<Finding, 'api' | 'caller'>>;

/** For each API, a row for each caller, the busiest first. */
export function renderUsageTable(report: Report, terminal: Terminal): string {
  const calls = report.findings.filter(isCall);
  const others = report.findings.filter((finding) => !isCall(finding));
  return joinBlocks([
    verdictLines(report, { ...terminal, verbose: true }),
    ...(calls.length > 0 ? callBlocks(calls, terminal) : [['No call to a deprecated API was found.']]),
    ...others.map(({ severity, rule, message, fix }) => [
      `${badge(terminal, severity)}  ${paint(terminal, 'bold', rule)}`,
      ...wrap(terminal, '  ', message),
      ...wrap(terminal, '  Fix: ', fix),
    ]),
    coverageLines(report, terminal),
  ]);
}

/** Scaled to its own busiest step. A step with no request is a dot, so that one call stands out from none. */
export function sparkline(requests: readonly number[]): string {
  const most = Math.max(...requests);
  return requests.map((amount) => BARS[Math.ceil((amount / most) * BARS.length) - 1] ?? '·').join('');
}

function isCall(finding: Finding): finding is CallFinding {
  return finding.api !== undefined && finding.caller !== undefined;
}

function callBlocks(calls: readonly CallFinding[], terminal: Terminal): string[][] {
  const history = calls.find(({ caller }) => caller.history)?.caller.history;
  const step = history && history.stepHours > 1 ? `PER ${history.stepHours}H` : 'HOURLY';
  const heading = ['SEVERITY', 'REQUESTS', 'LAST CALL', step, 'CALLER'];
  const widths = heading.map((title, column) =>
    calls.reduce((widest, call) => Math.max(widest, cellsOf(call)[column]?.length ?? 0), title.length),
  );
  const align = (cells: readonly string[]): string[] =>
    cells.map((cell, column) => {
      const width = column === heading.length - 1 ? 0 : (widths[column] ?? 0);
      return heading[column] === 'REQUESTS' ? cell.padStart(width) : cell.padEnd(width);
    });
  const rowLines = (call: CallFinding): string[] => {
    const [severity = '', ...rest] = align(cellsOf(call));
    const indent = align(heading.map(() => '')).join('  ');
    return [
      `  ${[paint(terminal, COLOURS[call.severity], severity), ...rest].join('  ')}`,
      `  ${indent}${paint(terminal, 'dim', printable(detailsOf(call.caller)))}`,
    ];
  };
  return [...groupBy(calls, ({ api }) => apiName(api)).values()].map((group) => [
    titleOf(group[0], terminal),
    paint(terminal, 'dim', `  ${align(heading).join('  ')}`),
    ...[...groupBy(group, ({ severity, brokenNow }) => `${severity} ${String(brokenNow)}`).values()]
      .flatMap((alike) => alike.sort((left, right) => right.caller.requests - left.caller.requests))
      .flatMap(rowLines),
  ]);
}

function titleOf({ api, removedIn, replacement }: CallFinding, terminal: Terminal): string {
  const removal = removedIn === undefined ? 'deprecated' : `removed in ${removedIn}`;
  const name = paint(terminal, 'bold', printable(`${apiVersionOf(api)} ${api.resource}`));
  return `${name}  ${removal}${replacement === undefined ? '' : `; use ${replacement}`}`;
}

function cellsOf({ severity, caller }: CallFinding): string[] {
  const { requests, lastSeen = '', history, username = '(user unknown)', impersonatedUser } = caller;
  const name = impersonatedUser === undefined ? username : `${username} as ${impersonatedUser}`;
  return [severity, count(requests, '', '').trim(), lastSeen, sparkline(history?.requests ?? []), printable(name)];
}

function detailsOf({ userAgent, verbs, migrated }: Caller): string {
  const agent = truncate(userAgent?.split(' (', 1)[0] ?? '', MAX_AGENT_LENGTH);
  return [agent, verbs.join(', '), migrated && 'migrated'].filter(Boolean).join('; ');
}
