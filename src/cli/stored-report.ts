import { withUrgentNotice } from '../api/finding.js';
import { remedyIn, storedRemedy, type ClusterAddress } from '../api/fix.js';
import type { NamespaceReport } from '../api/namespace-report.js';
import type { PolicyObject } from '../api/policy.js';
import type { Report } from '../api/report.js';
import { parseSettings, type Settings } from '../api/settings.js';
import { staleAfter } from '../api/stored-report.js';
import { asUnanswered } from '../api/verdict.js';
import { standingOf, type Circumstances } from '../audit/freshness.js';
import { withNamespaceReports } from '../audit/namespace-reports.js';
import { messageOf } from '../errors.js';
import { explained, hasStatus } from '../kube/api-error.js';
import type { KubeClient } from '../kube/client.js';
import { connect } from '../kube/connect.js';
import type { KubeconfigChoice } from '../kube/kubeconfig.js';
import { servedReleases } from '../sources/discovery.js';
import { readLeader, type Leader } from '../sources/lease.js';
import { readNamespaceReport, readNamespaceReports, readPolicy } from '../sources/stored.js';
import { count } from '../text/prose.js';
import { addressOf } from './cluster-options.js';

const UNKNOWN_ELSEWHERE =
  "Something could not be checked, or a Blocker elsewhere may be this namespace's to fix. The report of the cluster's administrators says what.";

/** A report to print, or why there is none. */
export type Stored = { readonly report: Report; readonly settings: Settings } | { readonly absence: string };

/** What the operator has stored for a policy, or for one of its namespaces. */
export async function storedReport(
  name: string,
  flags: KubeconfigChoice & { readonly namespace?: string },
): Promise<Stored> {
  const connection = await connect(flags);
  const { client } = connection;
  const stored = await (flags.namespace === undefined
    ? ofPolicy(client, name)
    : ofNamespace(client, name, flags.namespace));
  return 'absence' in stored ? stored : { ...stored, report: addressedTo(addressOf(flags, connection), stored.report) };
}

export async function readCircumstances(
  client: KubeClient,
  { status }: PolicyObject,
  maxAge: number,
): Promise<Circumstances> {
  const [releases, leader] = await Promise.all([servedReleases(client), readLeader(client, status?.leaseNamespace)]);
  return { clusterRelease: Math.min(...releases), leader, maxAge, now: Date.now() };
}

async function ofPolicy(client: KubeClient, name: string): Promise<Stored> {
  const policy = await readPolicy(client, name);
  // A stalled policy keeps its last report, though its spec may be invalid.
  const isInvalid = policy.status?.conditions?.some(({ reason }) => reason === 'InvalidSpec');
  const settings = parseSettings(isInvalid ? {} : policy.spec, `ApiAuditPolicy ${name}`);
  const { report, doubt } = standingOf(policy, await readCircumstances(client, policy, staleAfter(settings)));
  if (!report) return { absence: `the policy ${name} has no report: ${doubt}` };
  return { report: withDoubt(await completed(report, client, policy), doubt), settings };
}

/** Adds the findings that did not fit in the status. */
async function completed(report: Report, client: KubeClient, { metadata }: PolicyObject): Promise<Report> {
  if (!report.omittedFindings) return report;
  const [whole, cause] = await readNamespaceReports(client, metadata).then(
    (parts) => [withNamespaceReports(report, parts), 'and are in no ApiAuditReport'] as const,
    (error: unknown) =>
      [report, `and the ApiAuditReports that hold them cannot be listed: ${messageOf(error)}`] as const,
  );
  if (!whole.omittedFindings) return whole;
  return withUrgentNotice(
    whole,
    `${count(whole.omittedFindings, 'more finding')} did not fit in the status, ${cause}. \`apiaudit scan --policy ${metadata.name}\` prints all.`,
  );
}

async function ofNamespace(client: KubeClient, name: string, namespace: string): Promise<Stored> {
  const part = await readNamespaceReport(client, name, namespace).catch((error: unknown) => {
    if (hasStatus(error, 404)) return undefined;
    throw explained(`cannot read the ApiAuditReport ${namespace}/${name}`, error);
  });
  if (part) {
    const report = asReport(part, namespace, await readLeader(client, part.leaseNamespace));
    return { report, settings: parseSettings({}, 'the defaults') };
  }
  return {
    absence: `the namespace ${namespace} has no report of the policy ${name}. Either it has no Blocker or Warning, or there is no such policy, or the operator writes no reports.`,
  };
}

function asReport(
  { staleAfter: expiry, leaseNamespace, brief, ...part }: NamespaceReport,
  namespace: string,
  leader: Leader,
): Report {
  const unknownBecause = part.verdict === 'Unknown' ? [UNKNOWN_ELSEWHERE] : undefined;
  const report = withUrgentNotice(
    { ...part, namespace, sources: [], unknownBecause },
    `Only the namespace ${namespace} is shown and counted, as of ${part.generatedAt}.${part.omittedFindings ? ` ${count(part.omittedFindings, 'more finding')} did not fit.` : ''}`,
  );
  if (part.stale) return withDoubt(report, 'the policy is stalled or suspended, or its last audit failed');
  const isAbandoned = leader.state === 'dead' || Date.now() > Date.parse(expiry);
  return isAbandoned
    ? withDoubt(asUnanswered(report, 'The report is out of date.'), 'the operator has stopped writing it')
    : report;
}

function withDoubt(report: Report, doubt: string | undefined): Report {
  return doubt === undefined ? report : withUrgentNotice(report, `Out of date: ${doubt.replace(/\.?$/, '.')}`);
}

/** The operator cannot know how a reader reaches the cluster, so the commands that it stores name none. */
function addressedTo(address: ClusterAddress | undefined, report: Report): Report {
  return {
    ...report,
    notChecked: report.notChecked?.map((one) => ({ ...one, fix: storedRemedy(remedyIn(one), address).fix })),
    findings: report.findings.map((one) => ({ ...one, ...storedRemedy(remedyIn(one), address) })),
  };
}
