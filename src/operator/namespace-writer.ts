import { createHash } from 'node:crypto';
import PQueue from 'p-queue';
import { API_VERSION, collectionOf } from '../api/crd.js';
import { DIGEST_ANNOTATION, REPORT_RESOURCE, REWRITE_AFTER, type NamespaceReport } from '../api/namespace-report.js';
import { POLICY_RESOURCE } from '../api/policy.js';
import type { Finding } from '../api/report.js';
import { asStale } from '../api/verdict.js';
import { messageOf } from '../errors.js';
import type { Cluster } from '../evidence/cluster.js';
import { ApiError, hasStatus, ignoreNotFound } from '../kube/api-error.js';
import type { KubeClient } from '../kube/client.js';
import { METADATA_FOR_RULES } from '../kube/list.js';
import { APPLYING, typedClients } from '../kube/typed-clients.js';
import { listNamespaceReports, readNamespaceReports } from '../sources/stored.js';
import { HOUR, MINUTE, SECOND } from '../text/duration.js';
import { recordBlocker } from './events.js';
import type { Log } from './log.js';
import type { StoredPolicy } from './policy-store.js';
import { essenceOfFinding } from './status.js';

const WRITES_PER_SECOND = 10;
/** An upgrade, or a new target, can make thousands of Blockers at once. The reports have the rest. */
const MAX_EVENTS_PER_AUDIT = 100;
/** A report that someone has deleted is noticed within this time, or when the policy next changes. */
const RELIST_AFTER = HOUR;
const RETRY_AFTER = 5 * MINUTE;
/** An API server that does not answer is usually restarting, as in an upgrade, when the reports matter most. */
const RETRY_UNANSWERED_AFTER = 5 * SECOND;
const OUT_OF_DATE = 'Out of date, as the policy is not being audited.';

/** One policy's reports: what they should say, and what the cluster has. */
interface Reports {
  policy: StoredPolicy;
  wanted: ReadonlyMap<string, NamespaceReport>;
  /** By namespace, the digest and the time of the report that is there. */
  stored: Map<string, string | undefined>;
  isListed: boolean;
  listAt: number;
  readonly queued: Set<string>;
  readonly retryAt: Map<string, number>;
}

/** Writes what goes into the teams' namespaces, at a gentle rate and apart from the audit, which no failure here harms. */
export class NamespaceWriter {
  readonly #client: KubeClient;
  readonly #log: Log;
  readonly #writes = new PQueue({ concurrency: 4, interval: SECOND, intervalCap: WRITES_PER_SECOND });
  readonly #byPolicy = new Map<string, Reports>();
  #leading = new AbortController();

  constructor(client: KubeClient, log: Log) {
    this.#client = client;
    this.#log = log;
  }

  /** Empty if they cannot be listed, which `publish` reports. */
  read(policy: StoredPolicy, signal: AbortSignal): Promise<NamespaceReport[]> {
    return readNamespaceReports(this.#client, policy, signal).catch(() => []);
  }

  /** Whether the cluster has this namespace's report, or is about to. */
  covers({ name }: StoredPolicy, namespace: string): boolean {
    const reports = this.#byPolicy.get(name);
    return reports?.isListed === true && reports.wanted.has(namespace) && !reports.retryAt.has(namespace);
  }

  /** Queues the reports that differ from what is stored. It does not wait for the writes. */
  async publish(policy: StoredPolicy, wanted: ReadonlyMap<string, NamespaceReport>): Promise<void> {
    const reports = this.#byPolicy.get(policy.name) ?? {
      policy,
      wanted,
      stored: new Map(),
      isListed: false,
      listAt: 0,
      queued: new Set(),
      retryAt: new Map(),
    };
    this.#byPolicy.set(policy.name, reports);
    if (policy !== reports.policy) [reports.policy, reports.listAt] = [policy, 0];
    reports.wanted = wanted;
    if (Date.now() >= reports.listAt) await this.#list(reports);
    if (!reports.isListed) return;
    for (const namespace of new Set([...wanted.keys(), ...reports.stored.keys()])) this.#queue(reports, namespace);
  }

  /** For a policy that is not audited, or whose audit failed. Its reports stay, but none of them is Ready any more. */
  async markStale(policy: StoredPolicy, signal: AbortSignal): Promise<void> {
    const stale = new Map<string, NamespaceReport>();
    for (const [namespace, report] of await this.#latest(policy, signal)) {
      const { verdict } = asStale(report, 'It is stale.');
      const brief = report.stale ? report.brief : `${OUT_OF_DATE}\n${report.brief ?? ''}`;
      stale.set(namespace, { ...report, stale: true, verdict, brief });
    }
    if (stale.size > 0) await this.publish(policy, stale);
  }

  announce(blockers: readonly Finding[], cluster: Cluster, log: Log): void {
    const { signal } = this.#leading;
    for (const finding of blockers.slice(0, MAX_EVENTS_PER_AUDIT)) {
      void this.#writes.add(() => recordBlocker(this.#client, finding, cluster, { log, signal }), { priority: 1 });
    }
  }

  /** The garbage collector would delete them too, but perhaps only after a policy of the same name is back. */
  remove(name: string): void {
    const reports = this.#byPolicy.get(name);
    if (!reports) return;
    reports.wanted = new Map();
    for (const namespace of reports.stored.keys()) this.#queue(reports, namespace);
  }

  /** For a replica that no longer leads. */
  stop(): void {
    this.#writes.clear();
    this.#leading.abort();
    this.#leading = new AbortController();
    this.#byPolicy.clear();
  }

  /**
   * Those of this replica's last audit, some of which may still be queued; failing that, those in the cluster. None
   * while they cannot be listed, so that an API server that is down is not sent a write for each.
   */
  async #latest({ name }: StoredPolicy, signal: AbortSignal): Promise<ReadonlyMap<string, NamespaceReport>> {
    const wanted = this.#byPolicy.get(name)?.wanted;
    const accept = wanted && METADATA_FOR_RULES;
    const objects = await listNamespaceReports(this.#client, name, { accept, signal }).catch(() => undefined);
    if (!objects) return new Map();
    return wanted ?? new Map(objects.flatMap(({ metadata, status }) => (status ? [[metadata.namespace, status]] : [])));
  }

  async #list(reports: Reports): Promise<void> {
    const { name } = reports.policy;
    try {
      const objects = await listNamespaceReports(this.#client, name, {
        accept: METADATA_FOR_RULES,
        signal: this.#leading.signal,
      });
      reports.stored = new Map(
        objects.map(({ metadata }) => [metadata.namespace, metadata.annotations?.[DIGEST_ANNOTATION]]),
      );
      reports.listAt = Date.now() + RELIST_AFTER;
      reports.isListed = true;
      reports.retryAt.clear();
    } catch (error) {
      const cause = hasStatus(error, 404) ? 'the ApiAuditReport CRD is not installed' : messageOf(error);
      this.#log.warn('cannot write reports into namespaces', { policy: name, error: cause });
      reports.listAt = retryTimeAfter(error);
    }
  }

  #queue(reports: Reports, namespace: string): void {
    const isWaiting = reports.queued.has(namespace) || Date.now() < (reports.retryAt.get(namespace) ?? 0);
    if (isWaiting || isCurrent(reports, namespace)) return;
    reports.queued.add(namespace);
    const { signal } = this.#leading;
    void this.#writes.add(async () => {
      try {
        if (!isCurrent(reports, namespace)) await this.#write(reports, namespace, signal);
        reports.retryAt.delete(namespace);
      } catch (error) {
        reports.retryAt.set(namespace, retryTimeAfter(error));
        if (!signal.aborted)
          this.#log.warn('cannot write a report', { policy: reports.policy.name, namespace, error: messageOf(error) });
      }
      reports.queued.delete(namespace);
      // An audit may have changed it during the write.
      if (!signal.aborted) this.#queue(reports, namespace);
    });
  }

  /** Writes what is wanted now, which may be newer than what was queued. */
  async #write({ policy, wanted, stored }: Reports, namespace: string, signal: AbortSignal): Promise<void> {
    const { name, uid } = policy;
    const status = wanted.get(namespace);
    const target = { ...collectionOf(REPORT_RESOURCE), namespace, name };
    if (!status) {
      await typedClients(this.#client, { signal }).custom.deleteNamespacedCustomObject(target).catch(ignoreNotFound);
      stored.delete(namespace);
      return;
    }
    const stamp = `${digestOf(status, uid)} ${status.generatedAt}`;
    const metadata = {
      name,
      namespace,
      annotations: { [DIGEST_ANNOTATION]: stamp },
      ownerReferences: [{ apiVersion: API_VERSION, kind: POLICY_RESOURCE.kind, name, uid }],
    };
    const { custom } = typedClients(this.#client, { ...APPLYING, signal });
    const body = { apiVersion: API_VERSION, kind: REPORT_RESOURCE.kind, metadata, status };
    await custom.patchNamespacedCustomObject({ ...target, fieldManager: 'apiaudit', force: true, body });
    stored.set(namespace, stamp);
  }
}

function retryTimeAfter(error: unknown): number {
  const isRefused = error instanceof ApiError && error.code <= 500 && error.code !== 429;
  return Date.now() + (isRefused ? RETRY_AFTER : RETRY_UNANSWERED_AFTER);
}

function isCurrent({ policy, wanted, stored }: Reports, namespace: string): boolean {
  const report = wanted.get(namespace);
  if (!report) return !stored.has(namespace);
  const [digest, writtenAt = ''] = stored.get(namespace)?.split(' ') ?? [];
  return (
    digest === digestOf(report, policy.uid) && Date.parse(report.generatedAt) - Date.parse(writtenAt) < REWRITE_AFTER
  );
}

/** Leaves out the times and counts, which change with every audit. */
function digestOf({ generatedAt, staleAfter, brief, findings, ...rest }: NamespaceReport, policyUid: string): string {
  const essence = JSON.stringify([policyUid, rest, findings.map(essenceOfFinding)]);
  return createHash('sha256').update(essence).digest('hex').slice(0, 16);
}
