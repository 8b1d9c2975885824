import { Command } from 'commander';
import type { CheckOptions } from '../audit/check.js';
import { parseDuration } from '../text/duration.js';
import { printable } from '../text/escape.js';
import { repeatable } from './cluster-options.js';
import { excludeOption, PATHS_ARGUMENT } from './file-options.js';
import { EXIT_CODES, reportPrinter, targetOption, withFlags, withReportOptions } from './report-options.js';
import type { ReportFlags } from './report-options.js';

interface CheckFlags extends ReportFlags, Omit<CheckOptions, 'timeout' | 'crds'> {
  readonly target?: string;
  readonly timeout: string;
  readonly policy?: string;
  readonly withCrds?: string[];
}

export function checkCommand(): Command {
  const command = new Command('check')
    .description('check manifests, OLM bundles and Go source; needs no cluster')
    .argument(...PATHS_ARGUMENT)
    .addOption(targetOption())
    .addOption(excludeOption())
    .option('--render', 'render each Helm chart and Kustomize overlay, with your own helm and kustomize or kubectl')
    .option('--offline', 'fetch no remote base or schema, and list them as not checked')
    .option('--timeout <duration>', 'with --render, how long all rendering may take, and then all reading', '5m')
    .option('--policy <file>', 'take settings and waivers from an ApiAuditPolicy; other flags override it')
    .option(
      '--with-crds <path>',
      "CRDs of an add-on's next release, to judge custom resources by; repeatable",
      repeatable<string>,
    )
    .option('--allow-empty', 'accept input that holds nothing to check');
  return withReportOptions(command).action(run);
}

async function run(paths: string[], flags: CheckFlags): Promise<void> {
  const timeout = parseDuration(flags.timeout);
  const [{ parseSettings }, { check }, { crdsFrom, settingsInFile }] = await Promise.all([
    import('../api/settings.js'),
    import('../audit/check.js'),
    import('./scan-input.js'),
  ]);
  const print = await reportPrinter(flags);
  const policy = flags.policy === undefined ? parseSettings({}, 'the defaults') : await settingsInFile(flags.policy);
  const settings = withFlags(policy, flags);
  const crds = await crdsFrom(flags.withCrds ?? []);
  const { report, errors, covers } = await check(paths, settings, { ...flags, timeout, crds });
  await print(report, { settings, covers });
  for (const error of errors) console.error(`apiaudit: ${printable(error)}`);
  if (errors.length > 0) process.exitCode = EXIT_CODES.BadInput;
}
