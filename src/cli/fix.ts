import { Command } from 'commander';
import { parseTarget, resolveTarget } from '../catalog/release.js';
import { InputError } from '../errors.js';
import { printable } from '../text/escape.js';

interface FixOptions {
  readonly target: string;
  readonly write?: boolean;
  readonly exclude?: string[];
}

export function fixCommand(): Command {
  return new Command('fix')
    .description('migrate manifests to the API versions that a release serves')
    .argument('<path...>', 'files, folders, or - for standard input')
    .option('--target <version>', 'Kubernetes or OpenShift release to migrate for; next is the newest known', 'next')
    .option('--write', 'replace the files instead of printing the result')
    .option('--exclude <glob>', 'leave files or folders out; may be repeated', (glob, globs: string[] = []) => [
      ...globs,
      glob,
    ])
    .action(async (paths: string[], { target, write = false, exclude }: FixOptions) => {
      const release = resolveTarget(parseTarget(target), undefined);
      if (write && paths.includes('-')) throw new InputError('--write needs files: standard input cannot be replaced');
      const { fixFiles } = await import('../migrate/fix-files.js');
      const { output, log, errors, undecided } = await fixFiles(paths, release, { write, exclude });
      process.stdout.write(output);
      for (const line of [...log, ...errors.map((error) => `apiaudit: ${error}`)]) console.error(printable(line));
      process.exitCode = errors.length > 0 ? 2 : Math.min(undecided, 1);
    });
}
