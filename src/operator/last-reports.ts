import { isBlocking } from '../api/finding.js';
import type { Finding, Report } from '../api/report.js';
import { reportIn } from '../api/stored-report.js';
import { compare } from '../audit/baseline.js';
import { withNamespaceReports } from '../audit/namespace-reports.js';
import type { RememberedReport } from '../rules/roll/history.js';
import type { NamespaceWriter } from './namespace-writer.js';
import { outlinesOf } from './omitted.js';
import type { PolicyStore, StoredPolicy } from './policy-store.js';

/** Each policy's last report with all its findings, which a status may have no room for. */
export class LastReports {
  readonly #policies: PolicyStore;
  readonly #namespaces?: Pick<NamespaceWriter, 'read'>;
  readonly #reports = new Map<string, { uid: string; report: RememberedReport }>();

  constructor(policies: PolicyStore, namespaces?: Pick<NamespaceWriter, 'read'>) {
    this.#policies = policies;
    this.#namespaces = namespaces;
  }

  /** After a restart or a change of leader, it is put together from what the cluster holds. */
  async of(policy: StoredPolicy, signal: AbortSignal): Promise<RememberedReport | undefined> {
    const known = this.#reports.get(policy.name);
    if (known?.uid === policy.uid) return known.report;
    const status = this.#policies.statusOf(policy.name);
    const stored = reportIn(status);
    if (!stored) return undefined;
    const { omitted, ...memory } = status.memory ?? {};
    const parts = stored.omittedFindings ? ((await this.#namespaces?.read(policy, signal)) ?? []) : [];
    signal.throwIfAborted();
    const restored = withNamespaceReports({ ...stored, memory }, parts);
    const report = withNamespaceReports(restored, [{ findings: outlinesOf(omitted) }]);
    this.#reports.set(policy.name, { uid: policy.uid, report });
    return report;
  }

  /** Keeps a report, with `firstSeen` carried over. No Blocker is new in a first audit, or when the last is known only in part. */
  add(
    { name, uid }: StoredPolicy,
    found: RememberedReport,
    last: Report | undefined,
  ): { report: RememberedReport; newBlockers: Finding[] } {
    const compared = compare(found, { baseline: last ?? found });
    const hasFailed = (source: string): boolean =>
      found.sources.some((one) => one.name === source && one.state === 'Failed');
    // These are kept only for their dates, in case their source comes back.
    const unverified = compared.unverified?.filter(({ sources }) => sources.some(hasFailed));
    const findings = compared.findings.map((finding) => ({ ...finding, change: undefined }));
    const report = { ...found, findings, unverified: unverified?.length ? unverified : undefined };
    this.#reports.set(name, { uid, report });
    const newBlockers = compared.findings.filter((one) => one.change === 'new' && isBlocking(one));
    return { report, newBlockers: last?.omittedFindings ? [] : newBlockers };
  }

  forget(name: string): void {
    this.#reports.delete(name);
  }
}
