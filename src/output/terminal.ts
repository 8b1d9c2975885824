import { styleText } from 'node:util';
import { printable } from '../text/escape.js';

export interface Terminal {
  readonly colour: boolean;
  readonly width: number;
  /** The table also has the sources that are fine, Info that asks for nothing, and what was not checked. */
  readonly verbose?: boolean;
}

type Style = Parameters<typeof styleText>[0];

export const COLOURS = {
  Blocked: 'red',
  Unknown: 'yellow',
  Ready: 'green',
  Blocker: 'red',
  Warning: 'yellow',
  Info: 'cyan',
} as const;

export function terminalOf(stream: NodeJS.WriteStream): Terminal {
  return { colour: stream.isTTY && stream.hasColors(), width: Math.max(60, Math.min(stream.columns || 120, 120)) };
}

export function paint(terminal: Terminal, style: Style, text: string): string {
  return terminal.colour ? styleText(style, text, { validateStream: false }) : text;
}

/** Makes the text printable and folds it at spaces. `lead` starts the first line, and the others align under it. */
export function wrap(terminal: Terminal, lead: string, text: string): string[] {
  const room = Math.max(20, terminal.width - lead.length);
  const lines: string[] = [];
  for (const word of printable(text).split(' ')) {
    const line = lines.at(-1);
    if (line !== undefined && line.length + word.length < room) lines[lines.length - 1] = `${line} ${word}`;
    else lines.push(word);
  }
  return lines.map((line, index) => (index === 0 ? lead : ' '.repeat(lead.length)) + line);
}

export function badge(terminal: Terminal, word: keyof typeof COLOURS): string {
  return paint(terminal, ['bold', COLOURS[word]], word);
}

/** An empty line stands between blocks. */
export function joinBlocks(blocks: readonly (readonly string[])[]): string {
  return `${blocks.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n')}\n`;
}
