import { shellCommand } from '../text/escape.js';
import type { Finding } from './report.js';

/** A program and its arguments, unquoted. */
export type Command = readonly string[];

/** What to do about a finding, before it is put into words for a report. */
export interface Remedy {
  /** The advice. */
  readonly fix: string;
  /** Each runs only if the one before it succeeded. */
  readonly commands?: readonly Command[];
  /** Reads what the last of them prints. */
  readonly pipedTo?: Command;
}

/** How the user reaches the audited cluster. */
export interface ClusterAddress {
  readonly context: string;
  readonly kubeconfig?: string;
}

const CONTEXT_FLAGS = new Map([
  ['kubectl', '--context'],
  ['oc', '--context'],
  ['helm', '--kube-context'],
]);

/** A remedy as a report holds it. Its `fix` is a line of advice, then a line for the shell. */
export type StoredRemedy = Pick<Finding, 'fix' | 'commands' | 'pipedTo'>;

export function storedRemedy({ fix, commands = [], pipedTo }: Remedy, address?: ClusterAddress): StoredRemedy {
  const advice = fix.replace(/\s*\n\s*/g, ' ');
  if (commands.length === 0) return { fix: advice };
  const lists = commands.map((command) => [...addressed(command, address)]);
  const script = lists.map((command) => shellCommand(...command)).join(' && ');
  const pipe = pipedTo ? ` | ${shellCommand(...pipedTo)}` : '';
  return { fix: `${advice}\n${script}${pipe}`, commands: lists, pipedTo: pipedTo && [...pipedTo] };
}

/** The one place where a `fix` is taken apart. */
export function splitFix(fix: string): { advice: string; commands: string[] } {
  const [advice = '', ...commands] = fix.split('\n');
  return { advice, commands };
}

/** Reads back what `storedRemedy` wrote. What was not checked, and findings from before 0.4, have only the text. */
export function remedyIn(stored: StoredRemedy): Remedy {
  const {
    advice: fix,
    commands: [script = ''],
  } = splitFix(stored.fix);
  if (stored.commands) return { fix, commands: stored.commands, pipedTo: stored.pipedTo };
  const commands: string[][] = script === '' ? [] : [[]];
  const words: string[] = script.match(/(?:'[^']*'|\\'|\S)+/g) ?? [];
  for (const word of words) {
    if (word === '&&' || word === '|') commands.push([]);
    else commands.at(-1)?.push(word.replace(/'([^']*)'|\\(')/g, '$1$2'));
  }
  return { fix, commands, pipedTo: words.includes('|') ? commands.pop() : undefined };
}

/** Has a command name its cluster, so that pasting it cannot change whichever is current. */
function addressed(command: Command, address: ClusterAddress | undefined): Command {
  const [program = '', ...rest] = command;
  const flag = CONTEXT_FLAGS.get(program);
  if (!address || flag === undefined) return command;
  const file = address.kubeconfig === undefined ? [] : ['--kubeconfig', address.kubeconfig];
  return [program, ...file, flag, address.context, ...rest];
}
