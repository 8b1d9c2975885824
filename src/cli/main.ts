#!/usr/bin/env node
import { basename } from 'node:path';
import { Command, CommanderError } from 'commander';
import { messageOf } from '../errors.js';
import { printable } from '../text/escape.js';
import { VERSION } from '../version.js';
import { checkCommand } from './check.js';
import { explainCommand } from './explain.js';
import { gateCommand } from './gate.js';
import { operatorCommand } from './operator.js';
import { scanCommand } from './scan.js';
import { fixCommand } from './fix.js';
import { EXIT_CODES } from './report-options.js';
import { usageCommand } from './usage.js';

const COMMANDS = [
  scanCommand(),
  operatorCommand(),
  gateCommand(),
  usageCommand(),
  checkCommand(),
  fixCommand(),
  explainCommand(),
];

const program = new Command(basename(process.argv[1] ?? '').startsWith('kubectl-') ? 'kubectl apiaudit' : 'apiaudit')
  .description('Will this cluster survive the upgrade, what breaks, who owns it, and has the fix worked?')
  .version(VERSION)
  .addHelpText('after', '\nExit codes: 0 Ready, 1 Blocked, 2 bad usage, bad input or no cluster, 3 Unknown.')
  .exitOverride();
for (const command of COMMANDS) program.addCommand(command.copyInheritedSettings(program));

// A reader such as `head` may leave early; the verdict still stands as the exit code.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') fail(error);
});

function fail(error: unknown): void {
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : EXIT_CODES.BadInput;
  if (!(error instanceof CommanderError)) process.stderr.write(`apiaudit: ${printable(messageOf(error))}\n`);
}

await program.parseAsync().catch(fail);
