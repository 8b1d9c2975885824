import PQueue from 'p-queue';
import type { Fleet } from '../api/fleet.js';
import type { Report, SourceName } from '../api/report.js';
import type { Settings } from '../api/settings.js';
import { asStale } from '../api/verdict.js';
import { compareFleets } from '../audit/fleet-baseline.js';
import { digestOf, failedDigest, fleetOf, type ClusterDigest } from '../audit/fleet.js';
import type { ClusterAccess } from '../audit/gather.js';
import { scan } from '../audit/scan.js';
import { formatRelease, TargetPassedError, type Target } from '../catalog/release.js';
import { InputError, messageOf } from '../errors.js';
import { connect } from '../kube/connect.js';
import { contextNames } from '../kube/kubeconfig.js';
import { unlessAborted } from '../kube/waiting.js';
import { renderFleetHtml } from '../output/fleet/html.js';
import { renderFleetMarkdown } from '../output/fleet/markdown.js';
import { renderFleetTable } from '../output/fleet/table.js';
import { fleetForTeam } from '../output/groupings.js';
import { renderJson } from '../output/json.js';
import type { FleetFormat } from '../output/render.js';
import { terminalOf } from '../output/terminal.js';
import { readCalls } from '../sources/calls/read-calls.js';
import { readSavedFleet, readSavedReport } from '../sources/saved-report.js';
import { DAY, parseDuration } from '../text/duration.js';
import { printable } from '../text/escape.js';
import { matchesWildcard } from '../text/wildcard.js';
import { clusterAccessOf } from './cluster-options.js';
import { namesFile } from './file-options.js';
import { tuneGarbageCollector } from './heap.js';
import { progressOn } from './progress.js';
import { EXIT_CODES, parseTargetAloud, withFlags, type ReportFlags } from './report-options.js';
import { settingsFrom, settingsInFile } from './scan-input.js';

export interface FleetFlags extends Pick<ReportFlags, 'baseline' | 'team' | 'teamLabel'> {
  readonly kubeconfig?: string;
  readonly context?: string[];
  readonly target?: string;
  readonly policy?: string;
  readonly disableSource?: SourceName[];
  readonly concurrency: number;
  readonly timeout: string;
  readonly maxAge: string;
  readonly groupBy?: 'team';
  readonly output: FleetFormat;
}

type Digest = (cluster: string, report: Report) => ClusterDigest;

export async function runFleet(files: readonly string[], flags: FleetFlags): Promise<void> {
  const { team, output } = flags;
  const baseline = flags.baseline === undefined ? undefined : await readSavedFleet(flags.baseline);
  const target = flags.target === undefined ? undefined : parseTargetAloud(flags.target);
  const reports = new Map<string, Report>();
  const digest: Digest = (cluster, report) => {
    // Only the page needs more than a row and the causes.
    if (output === 'html') reports.set(cluster, report);
    return digestOf(cluster, report);
  };
  tuneGarbageCollector(50);
  const digests = await (files.length > 0 ? readAll(files, flags, target, digest) : auditAll(flags, digest));
  const found = fleetOf(digests, Date.now());
  const whole = baseline ? compareFleets(found, baseline) : found;
  const fleet = team === undefined ? whole : fleetForTeam(whole, team);
  process.exitCode ??= EXIT_CODES[fleet.verdict];
  // The credential plugin of a cluster that timed out must not keep the process waiting.
  process.stdout.write(render(fleet, reports, flags), () => setImmediate(() => process.exit()));
}

function render(fleet: Fleet, reports: ReadonlyMap<string, Report>, { output, groupBy }: FleetFlags): string {
  if (output === 'table') return renderFleetTable(fleet, terminalOf(process.stdout), groupBy);
  if (output === 'html') return renderFleetHtml(fleet, reports, groupBy);
  return output === 'json' ? renderJson(fleet) : renderFleetMarkdown(fleet, groupBy);
}

async function readAll(
  files: readonly string[],
  { context, policy, maxAge }: FleetFlags,
  target: Target | undefined,
  digest: Digest,
): Promise<ClusterDigest[]> {
  if (context ?? policy)
    throw new InputError('--context and --policy are for live clusters, and not for saved reports');
  const oldest = Date.now() - parseDuration(maxAge);
  const digests: ClusterDigest[] = [];
  for (const file of new Set(files)) {
    try {
      const saved = await readSavedReport(file);
      const isOld = Date.parse(saved.generatedAt) < oldest;
      const report = isOld
        ? asStale(saved, `Its report is of ${saved.generatedAt}, older than --max-age, ${maxAge}.`)
        : saved;
      const { cluster = file, targetVersion } = report;
      const name = digests.some(({ row }) => row.cluster === cluster) ? `${cluster} (${file})` : cluster;
      const wanted = typeof target === 'number' ? formatRelease(target) : targetVersion;
      const error = `${file} is for the target ${targetVersion}, not ${wanted}`;
      digests.push(wanted === targetVersion ? digest(name, report) : failedDigest(name, error));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      digests.push(failedDigest(file, error.message));
      console.error(`apiaudit: ${printable(error.message)}`);
      process.exitCode = EXIT_CODES.BadInput;
    }
  }
  return digests;
}

async function auditAll(flags: FleetFlags, digest: Digest): Promise<ClusterDigest[]> {
  const timeout = parseDuration(flags.timeout);
  if (timeout > DAY) throw new InputError('--timeout is at most 1d');
  const shared = flags.policy !== undefined && namesFile(flags.policy) ? await settingsInFile(flags.policy) : undefined;
  const names = await matchingContexts(flags);
  const progress = progressOn(process.stderr);
  let done = 0;
  const audit = async (name: string): Promise<ClusterDigest> => {
    progress.update(`Audited ${done} of ${names.length} clusters`);
    const signal = AbortSignal.timeout(timeout);
    const tooLong = `the audit took longer than --timeout, ${flags.timeout}`;
    const outcome = await unlessAborted(auditOne(name, flags, shared, signal), signal).then(
      (report) => digest(name, report),
      (error: unknown) => failedDigest(name, signal.aborted ? tooLong : messageOf(error)),
    );
    progress.update(`Audited ${++done} of ${names.length} clusters`);
    return outcome;
  };
  const queue = new PQueue({ concurrency: flags.concurrency });
  return queue.addAll(names.map((name) => () => audit(name))).finally(progress.clear);
}

async function matchingContexts({ kubeconfig, context: globs = ['*'] }: FleetFlags): Promise<string[]> {
  const names = await contextNames({ kubeconfig });
  // A misspelt name would otherwise leave its cluster out of a fleet that is then called Ready.
  const unmatched = globs.find((glob) => !names.some((name) => matchesWildcard(glob, name)));
  if (unmatched !== undefined) throw new InputError(`no context of the kubeconfig matches "${unmatched}"`);
  return names.filter((name) => globs.some((glob) => matchesWildcard(glob, name))).sort();
}

async function auditOne(
  context: string,
  flags: FleetFlags,
  shared: Settings | undefined,
  signal: AbortSignal,
): Promise<Report> {
  const choice = { kubeconfig: flags.kubeconfig, context, disableSource: flags.disableSource };
  const connection = await connect(choice);
  const settings = withFlags(shared ?? (await settingsFrom(flags.policy, connection.client)), flags);
  const access: ClusterAccess = {
    ...clusterAccessOf(choice, connection),
    readCalls: (source, disabled) => readCalls(source, { auditLogs: [] }, disabled),
    signal,
  };
  return scan(access, settings).catch((error: unknown) => {
    // A cluster that is past the target is done, as long as nothing is broken where it stands.
    if (!(error instanceof TargetPassedError)) throw error;
    return scan(access, { ...settings, target: error.clusterRelease, writtenTarget: undefined });
  });
}
