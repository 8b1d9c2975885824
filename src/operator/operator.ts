import { once } from 'node:events';
import { collectionPath } from '../api/crd.js';
import { POLICY_RESOURCE } from '../api/policy.js';
import type { Settings } from '../api/settings.js';
import { ClusterReader, type ClusterAccess, type Survey } from '../audit/gather.js';
import { needsOf } from '../audit/needs.js';
import { trackedApis } from '../audit/tracked-apis.js';
import { messageOf } from '../errors.js';
import type { TrackedApi } from '../evidence/calls.js';
import type { Crd } from '../evidence/objects.js';
import { hasStatus } from '../kube/api-error.js';
import { follow } from '../kube/watch.js';
import { CallWatcher, type CallWatcherOptions } from '../sources/calls/call-watcher.js';
import { MINUTE, SECOND } from '../text/duration.js';
import { VERSION } from '../version.js';
import { applyDefaultPolicy, type DefaultPolicy } from './default-policy.js';
import { serveEndpoints, type Address } from './endpoints.js';
import { LeaderElection, type Role } from './leader-election.js';
import { createLog, type Log, type LogLevel } from './log.js';
import { Metrics } from './metrics.js';
import { NamespaceWriter } from './namespace-writer.js';
import { PolicyStore } from './policy-store.js';
import { Poller } from './poller.js';
import { Reconciler } from './reconciler.js';
import { RollWriter } from './roll-writer.js';
import { StatusWriter } from './status-writer.js';
import { WorkQueue } from './work-queue.js';

export interface OperatorOptions {
  readonly access: Omit<ClusterAccess, 'readCalls'>;
  readonly callSources: Omit<CallWatcherOptions, 'client' | 'log' | 'onEvents' | 'onCall'>;
  readonly listen: Address;
  readonly logLevel: LogLevel;
  /** Without one, this replica leads unopposed. */
  readonly leaseNamespace?: string;
  readonly defaultPolicy?: DefaultPolicy;
  /** Whether to write ApiAuditReports, and Events on the objects of Blockers. */
  readonly namespaceReports: boolean;
}

const AUDIT_TIMEOUT = 10 * MINUTE;
const SLOW_REQUEST = SECOND;
const TRACKING_INTERVAL = 10 * MINUTE;

/** Wires the parts together. Every replica watches policies and receives events; only the leader audits. */
export class Operator {
  readonly #options: OperatorOptions;
  readonly #log: Log;
  readonly #metrics = new Metrics({ queueDepth: () => this.#audits.depth, isLeader: () => this.#leading });
  readonly #policies = new PolicyStore({
    changed: (name) => this.#onChange(name),
    removed: (name) => this.#onRemoval(name),
  });
  readonly #calls: CallWatcher;
  readonly #access: ClusterAccess;
  readonly #namespaces?: NamespaceWriter;
  readonly #reconciler: Reconciler;
  readonly #audits: WorkQueue;
  readonly #tracking: WorkQueue;
  readonly #defaults = new WorkQueue({
    work: (_, signal) => this.#applyDefaultPolicy(signal),
    timeout: MINUTE,
    maxBackoff: MINUTE,
    onFailure: (policy, error) =>
      this.#log.warn('cannot write the default policy', { policy, error: messageOf(error) }),
  });
  /** Only while this replica has policies to audit. */
  #poller?: Poller;
  #trackedRetirements?: string;
  #crds: readonly Crd[] = [];
  #ready = false;
  #leading = false;

  constructor(options: OperatorOptions) {
    const { client } = options.access;
    const log = (this.#log = createLog(options.logLevel));
    client.onAttempt = (attempt) => {
      if (attempt.error ?? attempt.milliseconds >= SLOW_REQUEST) log.debug('a request was slow or failed', attempt);
    };
    this.#options = options;
    this.#calls = new CallWatcher({
      ...options.callSources,
      client,
      log,
      onEvents: (result, amount) => this.#metrics.events.inc({ result }, amount),
      onCall: () => this.#poller?.noteChange('value'),
    });
    this.#access = { ...options.access, readCalls: (context, disabled) => this.#calls.read(context, disabled) };
    this.#namespaces = options.namespaceReports ? new NamespaceWriter(client, log) : undefined;
    this.#reconciler = new Reconciler({
      policies: this.#policies,
      poller: () => this.#poller,
      writer: new StatusWriter(client, this.#policies),
      namespaces: this.#namespaces,
      rolls: new RollWriter(client),
      leaseNamespace: options.leaseNamespace,
      series: this.#metrics.byPolicy,
      onFailure: (policy) => this.#metrics.failures.inc({ policy }),
      log,
    });
    this.#audits = new WorkQueue({
      work: (name, signal) => this.#reconciler.reconcile(name, signal),
      timeout: AUDIT_TIMEOUT,
      onFailure: (policy, _, retryIn) =>
        log.debug('the audit will be tried again', { policy, retryIn: Math.round(retryIn) }),
    });
    this.#tracking = new WorkQueue({
      work: (_, signal) => this.#track(signal),
      timeout: AUDIT_TIMEOUT,
      // Until this works once, the receiver turns events away.
      maxBackoff: MINUTE,
      onFailure: (_, error) => log.warn('cannot tell which APIs to track', { error: messageOf(error) }),
    });
  }

  /** Runs until the signal fires, then finishes its writes and returns. */
  async run(signal: AbortSignal): Promise<void> {
    const server = await serveEndpoints(this.#options.listen, this.#metrics.registry, () => this.#ready);
    try {
      await this.#calls.start();
      this.#log.info('started', { version: VERSION, server: this.#access.client.server, listen: server.address });
      await Promise.all([this.#watchPolicies(signal), this.#compete(signal)]);
    } finally {
      await this.#tracking.drain();
      await this.#calls.stop();
      await server.close();
    }
    this.#log.info('stopped');
  }

  #watchPolicies(signal: AbortSignal): Promise<void> {
    let isRecovering = false;
    const watcher = {
      replace: (objects: readonly unknown[]) => {
        this.#policies.replace(objects);
        this.#retrackIfNeeded();
        // The API server is answering, perhaps for the first time since audits began to fail.
        if (isRecovering) this.#poller?.poll();
        isRecovering = false;
      },
      update: (object: unknown) => void this.#policies.update(object),
      remove: (object: unknown) => this.#policies.remove(object),
      failed: (error: unknown) => {
        isRecovering = true;
        const cause = hasStatus(error, 404) ? 'the ApiAuditPolicy CRD is not installed' : messageOf(error);
        this.#log.warn('cannot watch policies', { error: cause });
      },
    };
    return follow(this.#access.client, collectionPath(POLICY_RESOURCE), watcher, signal);
  }

  async #compete(signal: AbortSignal): Promise<void> {
    const { leaseNamespace } = this.#options;
    if (leaseNamespace !== undefined) {
      const election = new LeaderElection(this.#access.client, leaseNamespace, this.#log, () =>
        this.#reconciler.marks(),
      );
      return election.run((role) => this.#setRole(role), signal);
    }
    await this.#setRole('leader');
    if (!signal.aborted) await once(signal, 'abort');
    await this.#setRole('follower');
  }

  async #setRole(role: Role): Promise<void> {
    // An unsure leader keeps its facts, or each restart of the API server would end in reading everything again.
    if (role === 'follower') this.#stopPolling();
    const leading = role === 'leader';
    if (leading === this.#leading) return;
    this.#leading = leading;
    this.#log.info(leading ? 'leading' : 'no longer leading');
    this.#calls.setLeader(leading);
    if (leading) {
      if (this.#options.defaultPolicy) this.#defaults.add(this.#options.defaultPolicy.name);
      this.#startOrStopPolling();
      this.#auditAll();
      return;
    }
    const drained = Promise.all([this.#audits.drain(), this.#defaults.drain()]);
    this.#metrics.byPolicy.clear();
    await drained;
    this.#namespaces?.stop();
    for (const name of this.#policies.names()) this.#reconciler.forget(name);
  }

  #onChange(name: string): void {
    // A counter that first appears at 1 shows no increase.
    this.#metrics.failures.inc({ policy: name }, 0);
    this.#startOrStopPolling();
    if (this.#leading) this.#audits.add(name);
    if (this.#trackedRetirements !== undefined) this.#retrackIfNeeded();
  }

  #onRemoval(name: string): void {
    this.#audits.forget(name);
    this.#reconciler.forget(name);
    this.#namespaces?.remove(name);
    this.#metrics.byPolicy.delete(name);
    this.#metrics.failures.remove({ policy: name });
    if (this.#audited.length === 0) this.#stopPolling();
    if (this.#leading && name === this.#options.defaultPolicy?.name) this.#defaults.add(name);
  }

  async #applyDefaultPolicy(signal: AbortSignal): Promise<undefined> {
    const { defaultPolicy } = this.#options;
    if (!defaultPolicy || (await applyDefaultPolicy(this.#access.client, defaultPolicy, signal))) return;
    this.#log.warn('a policy has the name of the default one, and is left as it is', { policy: defaultPolicy.name });
  }

  #retrackIfNeeded(): void {
    const retirements = JSON.stringify(needsOf(this.#policies.validSettings()).retiredApis);
    if (retirements !== this.#trackedRetirements) this.#tracking.add('apis');
    this.#trackedRetirements = retirements;
  }

  /** Events arrive between audits and on replicas that never audit, so each replica learns for itself what matters. */
  async #track(signal: AbortSignal): Promise<number> {
    this.#trackFor(this.#poller?.watchedSurvey ?? (await new ClusterReader(this.#access).survey([], { signal })));
    return TRACKING_INTERVAL;
  }

  #trackFor({ cluster, crds, hasAllCrds }: Survey): TrackedApi[] {
    // Calls that go untracked are lost for good, so a list that failed must not shorten what is tracked.
    if (hasAllCrds) this.#crds = crds;
    const tracked = trackedApis(this.#crds, needsOf(this.#policies.validSettings()).retiredApis, cluster);
    this.#calls.track(tracked);
    this.#ready = true;
    return tracked;
  }

  get #audited(): Settings[] {
    return this.#policies.validSettings().filter(({ suspend }) => !suspend);
  }

  #auditAll(): void {
    if (this.#leading) for (const name of this.#policies.names()) this.#audits.add(name);
  }

  #startOrStopPolling(): void {
    if (this.#audited.length === 0) {
      this.#stopPolling();
      return;
    }
    if (!this.#leading) return;
    this.#poller ??= new Poller({
      log: this.#log,
      open: (onChange) => new ClusterReader(this.#access, onChange),
      wanted: () => ({
        // A suspended policy's retired APIs stay tracked, so that its history has no hole when it resumes.
        needs: { ...needsOf(this.#audited), retiredApis: needsOf(this.#policies.validSettings()).retiredApis },
        interval: Math.min(...this.#audited.map(({ interval }) => interval)),
      }),
      track: (surveyed) => this.#trackFor(surveyed),
      onSnapshot: () => this.#auditAll(),
      onRestore: () => this.#namespaces?.stop(),
    });
    this.#poller.poll();
  }

  #stopPolling(): void {
    this.#poller?.close();
    this.#poller = undefined;
  }
}
