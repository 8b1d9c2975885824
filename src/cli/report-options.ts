import { Option } from 'commander';
import type { Report, Verdict } from '../api/report.js';
import { FORMATS, render, type Format } from '../output/render.js';
import { terminalOf } from '../output/terminal.js';

export const EXIT_CODES: Readonly<Record<Verdict | 'BadInput', number>> = {
  Ready: 0,
  Blocked: 1,
  BadInput: 2,
  Unknown: 3,
};

export function outputOption(): Option {
  return new Option('-o, --output <format>', 'how to print the report').choices(FORMATS).default('table');
}

export function targetOption(): Option {
  return new Option('--target <release>', 'next, a Kubernetes release such as 1.32, or an OpenShift one such as 4.19');
}

/** Prints the report on standard output, and makes its verdict the exit code. */
export async function printReport(report: Report, format: Format): Promise<void> {
  process.stdout.write(await render(report, format, terminalOf(process.stdout)));
  process.exitCode = EXIT_CODES[report.verdict];
}
