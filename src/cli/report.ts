import { Command, Option } from 'commander';
import { withUrgentNotice } from '../api/finding.js';
import { InputError } from '../errors.js';
import type { KubeconfigChoice } from '../kube/kubeconfig.js';
import { DAY } from '../text/duration.js';
import { printable } from '../text/escape.js';
import { count } from '../text/prose.js';
import { withClusterOptions } from './cluster-options.js';
import { namesFile } from './file-options.js';
import { EXIT_CODES, reportPrinter, withReportOptions, type ReportFlags } from './report-options.js';
import type { Stored } from './stored-report.js';

const IDLE_TEAM_LABEL = '--team-label changes nothing here: teams were read when the audit ran.';

type Flags = ReportFlags & KubeconfigChoice & { readonly namespace?: string; readonly roll?: string | true };

export function reportCommand(): Command {
  const command = new Command('report')
    .description("print the operator's latest report, or a saved one, in any format")
    .argument(
      '<policy|file>',
      'name of an ApiAuditPolicy, a file saved with -o json or -o yaml, or - for standard input',
    )
    .option('-n, --namespace <name>', "only that namespace's ApiAuditReport, which needs no other right")
    .addOption(
      new Option(
        '--roll [name]',
        'the record of the latest roll, or of the named ApiAuditRoll, as a table, Markdown, JSON or YAML',
      ).conflicts(['namespace', 'baseline', 'failOn', 'groupBy', 'team', 'teamLabel']),
    );
  return withClusterOptions(withReportOptions(command)).action(run);
}

async function run(name: string, flags: Flags): Promise<void> {
  if (flags.roll !== undefined) return (await import('./report-roll.js')).printRoll(name, flags.roll, flags);
  const print = await reportPrinter(flags);
  if (namesFile(name) && flags.namespace !== undefined)
    throw new InputError('--namespace is for a policy, and not for a saved report');
  const found = await (namesFile(name)
    ? fromFile(name)
    : (await import('./stored-report.js')).storedReport(name, flags));
  if ('absence' in found) {
    console.error(printable(`apiaudit: ${found.absence}`));
    process.exitCode = EXIT_CODES.Unknown;
    return;
  }
  const { report, settings } = found;
  const notices = [...(flags.teamLabel === undefined ? [] : [IDLE_TEAM_LABEL]), ...(report.notices ?? [])];
  await print({ ...report, notices: notices.length > 0 ? notices : undefined }, { settings });
}

async function fromFile(path: string): Promise<Stored> {
  const [{ parseSettings }, { readSavedReport }] = await Promise.all([
    import('../api/settings.js'),
    import('../sources/saved-report.js'),
  ]);
  let report = await readSavedReport(path);
  const { generatedAt, omittedFindings = 0, team } = report;
  if (omittedFindings > 0 && team === undefined) {
    report = withUrgentNotice(
      report,
      `${count(omittedFindings, 'more finding')} did not fit in the status. \`apiaudit scan --policy NAME\` prints all.`,
    );
  }
  if (Date.now() - Date.parse(generatedAt) > DAY)
    report = withUrgentNotice(report, `This is how things stood at ${generatedAt}.`);
  return { report, settings: parseSettings({}, 'the defaults') };
}
