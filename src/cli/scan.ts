import { Command } from 'commander';
import type { Report } from '../api/report.js';
import type { Settings } from '../api/settings.js';
import type { ClusterAccess } from '../audit/gather.js';
import type { Rehearse } from '../audit/scan.js';
import { parseTarget } from '../catalog/release.js';
import type { KubeClient } from '../kube/client.js';
import { callSourcesOf, clusterAccessOf, repeatable, withSourceOptions, type SourceFlags } from './cluster-options.js';
import { tuneGarbageCollector } from './heap.js';
import { progressOn, type Progress } from './progress.js';
import { reportPrinter, targetOption, withFlags, withReportOptions, type ReportFlags } from './report-options.js';

export interface ScanFlags extends SourceFlags, ReportFlags {
  readonly target?: string;
  readonly policy?: string;
  readonly lookback?: string;
  readonly withCrds?: string[];
}

/** A scan whose flags have been checked, and whose cluster is connected. */
interface PreparedScan {
  readonly client: KubeClient;
  readonly settings: Settings;
  readonly scan: (progress: Progress, rehearse?: Rehearse) => Promise<Report>;
  readonly print: (report: Report) => Promise<void>;
}

export function scanCommand(): Command {
  return scanningCommand('scan')
    .description('audit a cluster once, from here, and print the report')
    .action(async (flags: ScanFlags) => {
      const { scan, print } = await prepareScan(flags);
      await print(await scan(progressOn(process.stderr)));
    });
}

/** A command with the flags of `scan`. */
export function scanningCommand(name: string): Command {
  const command = new Command(name)
    .addOption(targetOption())
    .option('--policy <name|file>', 'take settings and waivers from an ApiAuditPolicy; other flags override it')
    .option('--lookback <duration>', 'how long a call counts; 7d by default, at most 35d')
    .option(
      '--with-crds <path>',
      "CRDs of an add-on's next release; what they drop is retired; repeatable",
      repeatable<string>,
    );
  return withSourceOptions(withReportOptions(command));
}

export async function prepareScan(flags: ScanFlags): Promise<PreparedScan> {
  // A wrong target fails before the cluster is asked for anything.
  if (flags.target !== undefined) parseTarget(flags.target);
  const callSources = await callSourcesOf(flags);
  const [{ parseSettings }, { scan }, { connect }, { readCalls }, { crdsFrom, settingsFrom }] = await Promise.all([
    import('../api/settings.js'),
    import('../audit/scan.js'),
    import('../kube/connect.js'),
    import('../sources/calls/read-calls.js'),
    import('./scan-input.js'),
  ]);
  const lookback =
    flags.lookback === undefined ? undefined : parseSettings({ lookback: flags.lookback }, '--lookback').lookback;
  const print = await reportPrinter(flags);
  const incomingCrds = await crdsFrom(flags.withCrds ?? []);
  const connection = await connect(flags);
  const policy = await settingsFrom(flags.policy, connection.client);
  const settings = { ...withFlags(policy, flags), lookback: lookback ?? policy.lookback };

  tuneGarbageCollector(100);
  const access: Omit<ClusterAccess, 'onProgress'> = {
    ...clusterAccessOf(flags, connection),
    readCalls: (context, disabled) => readCalls(context, callSources, disabled),
  };
  return {
    client: connection.client,
    settings,
    scan: ({ update, clear }, rehearse) =>
      scan({ ...access, onProgress: update }, settings, incomingCrds, rehearse).finally(clear),
    print: (report) => print(report, { settings }),
  };
}
