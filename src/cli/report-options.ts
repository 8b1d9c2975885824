import { Option, type Command } from 'commander';
import { isBlocking, isInScope } from '../api/finding.js';
import type { Finding, Report, Verdict } from '../api/report.js';
import type { Settings } from '../api/settings.js';
import { parseTarget, patchNotice, type Target } from '../catalog/release.js';
import { InputError } from '../errors.js';
import { forTeam, GROUPINGS, UNOWNED, type Grouping } from '../output/groupings.js';
import { FORMATS, render, type Format } from '../output/render.js';
import { terminalOf } from '../output/terminal.js';

export const EXIT_CODES: Readonly<Record<Verdict | 'BadInput', number>> = {
  Ready: 0,
  Blocked: 1,
  BadInput: 2,
  Unknown: 3,
};

export function outputOption(formats: readonly Format[] = FORMATS): Option {
  return new Option('-o, --output <format>', 'how to print the report').choices(formats).default('table');
}

export function targetOption(): Option {
  return new Option('--target <release>', 'next, a Kubernetes release such as 1.32, or an OpenShift one such as 4.19');
}

/** For a command that prints no report with notices: it says on standard error that a patch is not judged. */
export function parseTargetAloud(text: string): Target {
  const [target, notice] = [parseTarget(text), patchNotice(text)];
  if (notice !== undefined) console.error(`apiaudit: ${notice}`);
  return target;
}

export interface ReportFlags {
  readonly output: Format;
  readonly baseline?: string;
  readonly failOn?: 'any' | 'new';
  readonly team?: string;
  readonly teamLabel?: string;
  readonly groupBy?: Grouping;
  readonly verbose?: boolean;
}

export function withTeamOptions(command: Command): Command {
  return command
    .option(
      '--team <name>',
      `print only this team's findings, or with ${UNOWNED} those of none; the verdict stays that of all`,
    )
    .option(
      '--team-label <key>',
      "label that names a team; by default the policy's, or else `team` when teams are asked for",
    );
}

export function withReportOptions(command: Command): Command {
  return withTeamOptions(command.addOption(outputOption()))
    .addOption(
      new Option('--group-by <what>', 'by default release when the target is several away, and else rule').choices(
        GROUPINGS,
      ),
    )
    .option('--verbose', 'in the table, also the sources, what was not checked, and Info that needs no action')
    .option('--baseline <report>', 'an earlier -o json report: marks findings new or open, and lists the fixed')
    .addOption(
      new Option('--fail-on <blockers>', 'with new, Blockers that the baseline has too exit 0').choices(['any', 'new']),
    );
}

export function withFlags(policy: Settings, flags: Omit<ReportFlags, 'output'> & { target?: string }): Settings {
  const { target, team, teamLabel, groupBy } = flags;
  return {
    ...policy,
    target: target === undefined ? policy.target : parseTarget(target),
    writtenTarget: target ?? policy.writtenTarget,
    teamLabel: teamLabel ?? policy.teamLabel ?? (team !== undefined || groupBy === 'team' ? 'team' : undefined),
  };
}

/** What an audit looked at, which decides whether a finding that it lacks is fixed. */
export interface Scope {
  readonly settings: Settings;
  readonly covers?: (finding: Finding) => boolean;
}

/**
 * Returns a function that prints a report on standard output and sets the exit code. The baseline is read at once, so
 * that a wrong path fails before a long audit.
 */
export async function reportPrinter(flags: ReportFlags): Promise<(report: Report, scope: Scope) => Promise<void>> {
  if (flags.baseline === undefined) {
    if (flags.failOn === 'new') throw new InputError('--fail-on new needs --baseline, to tell what is new');
    return (report) => printReport(report, flags);
  }
  const [{ compare }, { readSavedReport }] = await Promise.all([
    import('../audit/baseline.js'),
    import('../sources/saved-report.js'),
  ]);
  const baseline = await readSavedReport(flags.baseline);
  return (report, { settings, covers }) =>
    printReport(compare(report, { baseline, isInScope: (finding) => isInScope(finding, settings), covers }), flags);
}

export async function printReport(
  report: Report,
  { output, team, groupBy, failOn, verbose }: ReportFlags,
): Promise<void> {
  const shown = team === undefined ? report : forTeam(report, team);
  process.stdout.write(await render(shown, output, { ...terminalOf(process.stdout), verbose }, groupBy));
  process.exitCode = EXIT_CODES[failOn === 'new' ? verdictOnNew(report) : report.verdict];
}

/** The verdict when only Blockers that the baseline lacks count. */
function verdictOnNew({ verdict, findings, summary, unknownBecause }: Report): Verdict {
  if (verdict !== 'Blocked') return verdict;
  // Compare with the summary's count: a Blocker that was cut from the list may be new.
  const known = findings.filter((finding) => isBlocking(finding) && finding.change === 'open');
  if (known.length < summary.blockers) return 'Blocked';
  return unknownBecause ? 'Unknown' : 'Ready';
}
