import { printable } from '../text/escape.js';

// Trackers turn these into links, mentions and emoji even when they are escaped, but never inside code.
const SELF_LINKING = /@|:\/\/|www\.|#\d|:[a-z_+-]+:/i;

/** Prose in which nothing is markup. */
export function text(raw: string): string {
  return printable(raw)
    .trim()
    .replace(/\S+/g, (word) => (SELF_LINKING.test(word) ? code(word) : word.replace(/[\\`*_[\]<>|~&#$]/g, '\\$&')))
    .replace(/^[-+=]|(?<=^\d+)[.)](?= )/, '\\$&');
}

export function code(raw: string): string {
  const content = printable(raw);
  const ticks = backticksAround(content);
  const padding = ticks.length > 1 ? ' ' : '';
  return ticks + padding + content + padding + ticks;
}

/** A run of backticks longer than any in the content, which therefore cannot end it. */
function backticksAround(content: string): string {
  return '`'.repeat((content.match(/`+/g) ?? []).reduce((longest, { length }) => Math.max(longest, length), 0) + 1);
}

/** A block of shell commands, or nothing if there are none. */
export function shellBlock(commands: readonly string[]): string {
  const script = commands.map(printable).join('\n');
  const fence = backticksAround(script).padEnd(3, '`');
  return script && `${fence}sh\n${script}\n${fence}`;
}

export function table(heading: readonly string[], rows: readonly (readonly string[])[]): string {
  // In a table, a bar ends the cell even inside code.
  const cellOf = (raw: string): string => text(raw).replace(/(?<!\\)\|/g, '\\|');
  const lines = [heading, heading.map(() => '---'), ...rows.map((cells) => cells.map(cellOf))];
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export function bullets(lines: readonly string[]): string {
  return lines.map((line) => `- ${text(line)}`).join('\n');
}
