import { run, type RunResult } from '../test/support/processes.js';

export interface Measured extends RunResult {
  readonly seconds: number;
  readonly peakMegabytes: number;
}

/** Runs a program several times under GNU time, and returns the run that took the median time. */
export async function measure(runs: number, program: string, args: string[]): Promise<Measured> {
  const results: Measured[] = [];
  while (results.length < runs) {
    const result = await run('time', ['--format=\n%e %M', program, ...args]);
    const [seconds, kibibytes] = result.stderr.trim().split('\n').at(-1)!.split(' ').map(Number);
    results.push({ ...result, seconds, peakMegabytes: Math.round((kibibytes * 1024) / 1e6) });
  }
  return results.sort((left, right) => left.seconds - right.seconds)[Math.floor(runs / 2)];
}

export function ratio(dividend: number, divisor: number): number {
  return Number((dividend / divisor).toFixed(2));
}
