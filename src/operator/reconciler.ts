import { randomUUID } from 'node:crypto';
import type { Marks } from '../api/lease.js';
import type { PolicyStatus } from '../api/policy.js';
import type { RollHealth } from '../api/roll.js';
import { parseSettings, type Settings } from '../api/settings.js';
import { isStale } from '../api/stored-report.js';
import { asStale } from '../api/verdict.js';
import type { Gathered } from '../audit/gather.js';
import { judgeWith } from '../audit/judge.js';
import { namespaceReportsOf } from '../audit/namespace-reports.js';
import { TargetPassedError } from '../catalog/release.js';
import { messageOf } from '../errors.js';
import type { Sighting } from '../rules/roll/follow.js';
import { truncate } from '../text/prose.js';
import { LastReports } from './last-reports.js';
import type { Log } from './log.js';
import type { NamespaceWriter } from './namespace-writer.js';
import type { PolicyStore, StoredPolicy } from './policy-store.js';
import type { Poller, RoundTimes, Snapshot } from './poller.js';
import type { RollWriter } from './roll-writer.js';
import { seriesOf, verdictSeries, type Series } from './series.js';
import { isNews, nextStatus, staleReasonOf, type NotAudited, type Outcome } from './status.js';
import type { StatusWriter } from './status-writer.js';
import { FORGOTTEN } from './work-queue.js';

const MAX_MARK_TEXT = 300;

export interface ReconcilerParts {
  readonly policies: PolicyStore;
  /** Missing while no policy asks for audits. */
  readonly poller: () => Pick<Poller, 'latest' | 'currentUntil' | 'publishWithin'> | undefined;
  readonly writer: Pick<StatusWriter, 'write'>;
  /** Missing when reports in namespaces are turned off. */
  readonly namespaces?: NamespaceWriter;
  readonly rolls: Pick<RollWriter, 'record' | 'forget'>;
  readonly leaseNamespace?: string;
  readonly series: Map<string, Series>;
  readonly onFailure: (policy: string) => void;
  readonly log: Log;
}

/** One reconcile. Its log names the policy, and has an id that tells its lines from those of the next. */
interface Run {
  readonly policy: StoredPolicy;
  readonly log: Log;
  readonly signal: AbortSignal;
}

/** What this replica has done for a policy since the policy last changed. */
interface Progress {
  /** Of the last snapshot whose outcome is in the cluster. All of it would be too much to keep beside the next. */
  judged?: RoundTimes;
  cluster?: Gathered['cluster'];
  rollHealth?: RollHealth;
  /** When the sources were polled for the status that was last written. */
  writtenFor?: number;
  /** It is stalled or suspended, and waits for its next edit. */
  isIdle?: boolean;
}

/** Judges the latest snapshot for one policy, and publishes the one report as its status, metrics and namespaces' reports. */
export class Reconciler {
  readonly #parts: ReconcilerParts;
  readonly #progress = new WeakMap<StoredPolicy, Progress>();
  /** They are newer than those in the cluster when writing fails. */
  readonly #statuses = new Map<string, PolicyStatus>();
  readonly #sightings = new Map<string, Sighting | undefined>();
  readonly #lastReports: LastReports;

  constructor(parts: ReconcilerParts) {
    this.#parts = parts;
    this.#lastReports = new LastReports(parts.policies, parts.namespaces);
  }

  /** It throws if the outcome could not be stored, so that the queue tries again. */
  async reconcile(name: string, signal: AbortSignal): Promise<undefined> {
    const policy = this.#parts.policies.get(name);
    if (!policy || this.#progress.get(policy)?.isIdle) return;
    const run = { policy, signal, log: this.#parts.log.child({ policy: name, audit: randomUUID().slice(0, 8) }) };
    if ('problem' in policy.spec) await this.#withoutAudit(run, 'InvalidSpec', policy.spec.problem);
    else if (policy.spec.settings.suspend) await this.#withoutAudit(run, 'Suspended', 'spec.suspend is set.');
    else await this.#judgeLatest(run, policy.spec.settings);
  }

  /** For the Lease. */
  marks(): Marks {
    const { policies, poller } = this.#parts;
    const marks: Marks = {};
    for (const policy of policies.names().flatMap((name) => policies.get(name) ?? [])) {
      const { judged, rollHealth } = this.#progress.get(policy) ?? {};
      const until = judged && poller()?.currentUntil(judged);
      if (until === undefined) continue;
      const { reason = '', waitingSince } = rollHealth ?? {};
      marks[policy.name] = {
        until: new Date(until).toISOString(),
        waitingSince,
        waitingFor: waitingSince && truncate(reason, MAX_MARK_TEXT),
      };
    }
    return marks;
  }

  /** For a policy that is gone, or that another replica now audits. */
  forget(name: string): void {
    const policy = this.#parts.policies.get(name);
    if (policy) this.#progress.delete(policy);
    this.#statuses.delete(name);
    this.#sightings.delete(name);
    this.#lastReports.forget(name);
    this.#parts.rolls.forget(name);
  }

  async #judgeLatest(run: Run, settings: Settings): Promise<void> {
    const { policy, log, signal } = run;
    await this.#resume(run, settings);
    const snapshot = this.#parts.poller()?.latest;
    // A changed policy is judged on fresh evidence, which is on its way.
    if (!snapshot || snapshot.times.polledAt < policy.changedAt) return;
    if (snapshot.times === this.#progress.get(policy)?.judged) return;
    try {
      if ('error' in snapshot) throw snapshot.error;
      await this.#audit(run, settings, snapshot);
    } catch (error) {
      if (signal.reason === FORGOTTEN) return;
      if (error instanceof TargetPassedError) return this.#withoutAudit(run, 'TargetPassed', error.message);
      log.warn('the audit failed', { error: messageOf(error) });
      this.#parts.onFailure(policy.name);
      // The run's own signal is spent if the failure was its timeout.
      const lasting = signal.aborted ? { ...run, signal: new AbortController().signal } : run;
      await this.#withoutAudit(lasting, 'AuditFailed', messageOf(error)).catch(() => undefined);
      // The poller itself repeats a round that failed.
      if (!('error' in snapshot)) throw error;
    }
  }

  /** A new leader exports the last leader's results until its first audit, so that no alert resolves meanwhile. */
  async #resume({ policy, signal }: Run, settings: Settings): Promise<void> {
    const { policies, series } = this.#parts;
    if (series.has(policy.name) || policies.statusOf(policy.name).observedGeneration !== policy.generation) return;
    const report = await this.#lastReports.of(policy, signal);
    // Exporting a stale report would hide an operator that dies in every audit.
    if (report && !isStale(report, settings, Date.now())) series.set(policy.name, seriesOf(report, settings));
  }

  async #audit(run: Run, settings: Settings, snapshot: Snapshot & Gathered): Promise<void> {
    const { policy, log, signal } = run;
    const { namespaces, leaseNamespace } = this.#parts;
    const { times, cluster } = snapshot;
    const earlier = await this.#lastReports.of(policy, signal);
    const began = performance.now();
    const history = { policyName: policy.name, last: earlier, previous: this.#sightings.get(policy.name) };
    const { report: found, sighting, isSettling } = judgeWith(history, snapshot, { settings, now: times.endedAt });
    this.#sightings.set(policy.name, sighting);
    const { report, newBlockers } = this.#lastReports.add(policy, found, earlier);
    const judged = performance.now();
    const series = seriesOf(report, settings, judged - times.startedAt);
    if (isSettling) this.#parts.poller()?.publishWithin(settings.settleTime / 10);
    await namespaces?.publish(policy, namespaceReportsOf(report, settings, leaseNamespace));
    namespaces?.announce(newBlockers, cluster, log);
    await this.#parts.rolls.record(policy.name, report, run);

    const { writtenFor = -Infinity, ...last } = this.#progress.get(policy) ?? {};
    // Once in each interval, and after a discovery between polls, it is written so that it says how each source is doing.
    const isRediscovered = last.judged?.polledAt === times.polledAt && last.cluster !== cluster;
    const isDue = isRediscovered || times.polledAt - writtenFor >= settings.interval * 0.99;
    const hasOwnReport = (namespace: string): boolean => namespaces?.covers(policy, namespace) ?? false;
    const isWritten = await this.#publish(run, { reason: 'Succeeded', report, hasOwnReport }, series, isDue);
    this.#progress.set(policy, {
      judged: times,
      cluster,
      rollHealth: report.rollHealth,
      writtenFor: isDue ? times.polledAt : writtenFor,
    });

    const { verdict, targetVersion, summary } = report;
    const milliseconds = Math.round(judged - times.startedAt);
    const [judging, writing] = [judged - began, performance.now() - judged].map(Math.round);
    log[isWritten ? 'info' : 'debug']('audited', { targetVersion, verdict, ...summary, milliseconds });
    log.debug('time spent', { judging, writing });
  }

  /** The last findings stay everywhere, marked stale, so that an outage or a slip in the spec resolves no team's alert. */
  async #withoutAudit(run: Run, reason: NotAudited['reason'], cause: string): Promise<void> {
    const { policy, signal } = run;
    const outcome = { reason, cause };
    const last = await this.#lastReports.of(policy, signal);
    const settings = 'settings' in policy.spec ? policy.spec.settings : parseSettings({}, 'the defaults');
    const kept = last && seriesOf(asStale(last, staleReasonOf(outcome)), settings);
    const isStalled = reason === 'InvalidSpec' || reason === 'TargetPassed';
    const series = isStalled
      ? { ...kept, apiaudit_policy_stalled: [{ labels: { reason }, value: 1 }] }
      : (kept ?? { apiaudit_verdict: verdictSeries('', 'Unknown'), apiaudit_findings_stale: [{ value: 1 }] });
    try {
      // Suspending a policy is the way to silence its alerts.
      await this.#publish(run, outcome, reason === 'Suspended' ? {} : series, false);
    } finally {
      await this.#parts.namespaces?.markStale(policy, signal);
    }
    if (isStalled) run.log.warn('the policy is stalled', outcome);
    if (reason === 'AuditFailed') return;
    this.#progress.set(policy, { isIdle: true });
    this.#sightings.delete(policy.name);
  }

  /** Metrics go first, so that alerts are right even when the status cannot be written. False if that was not needed. */
  async #publish(run: Run, outcome: Outcome, series: Series, evenIfNoNews: boolean): Promise<boolean> {
    run.signal.throwIfAborted();
    const { policy } = run;
    const { policies, writer, leaseNamespace } = this.#parts;
    this.#parts.series.set(policy.name, series);
    const stored = policies.statusOf(policy.name);
    const previous = { ...(this.#statuses.get(policy.name) ?? stored), conditions: stored.conditions };
    const status = { ...nextStatus(policy, previous, outcome, Date.now()), leaseNamespace };
    this.#statuses.set(policy.name, status);
    if (!evenIfNoNews && !isNews(stored, status)) return false;
    await writer.write(policy, status, run);
    return true;
  }
}
