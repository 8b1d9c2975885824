import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { V1Lease } from '@kubernetes/client-node';
import { V1MicroTime } from '@kubernetes/client-node/dist/types.js';
import { LEASE_NAME, MARKS_ANNOTATION, type Marks } from '../api/lease.js';
import { messageOf } from '../errors.js';
import { hasStatus, ignoreNotFound } from '../kube/api-error.js';
import type { KubeClient } from '../kube/client.js';
import { typedClients } from '../kube/typed-clients.js';
import { pause } from '../kube/waiting.js';
import { SECOND } from '../text/duration.js';
import type { Log } from './log.js';

// A leader gives up well before anyone else may take over, so that two never lead at once.
const LEASE_DURATION = 15 * SECOND;
const RENEW_DEADLINE = 10 * SECOND;
const RETRY_PERIOD = 2 * SECOND;
const ATTEMPT_TIMEOUT = 4 * SECOND;

/** `unsure` is a leader that cannot renew the Lease. It may not audit, but it may well lead again. */
export type Role = 'leader' | 'follower' | 'unsure';

/** Competes for a Lease. Expiry is timed on our own clock from the last change that we saw, so clock skew cannot matter. */
export class LeaderElection {
  readonly #client: KubeClient;
  readonly #lease: { namespace: string; name: string };
  readonly #log: Log;
  readonly #identity = `${hostname()}_${randomUUID()}`;
  readonly #marks: () => Marks;
  #renewedAt = 0;
  #observed = { resourceVersion: '', at: 0 };

  constructor(client: KubeClient, namespace: string, log: Log, marks: () => Marks = () => ({})) {
    this.#client = client;
    this.#lease = { namespace, name: LEASE_NAME };
    this.#log = log;
    this.#marks = marks;
  }

  /** Reports its role after each attempt until the signal fires, then steps down and frees the Lease for the next replica. */
  async run(setRole: (role: Role) => Promise<void>, signal: AbortSignal): Promise<void> {
    let deadline: NodeJS.Timeout | undefined;
    let lastFailure = '';
    while (!signal.aborted) {
      const began = performance.now();
      try {
        const leading = await this.#tryToHold();
        clearTimeout(deadline);
        if (leading) deadline = setTimeout(() => void setRole('unsure'), began + RENEW_DEADLINE - performance.now());
        await setRole(leading ? 'leader' : 'follower');
        lastFailure = '';
      } catch (error) {
        // 409 is another replica winning the race.
        if (!hasStatus(error, 409) && messageOf(error) !== lastFailure) {
          lastFailure = messageOf(error);
          this.#log.warn('cannot take or renew the Lease', { error: lastFailure });
        }
      }
      await pause(RETRY_PERIOD, signal);
    }
    clearTimeout(deadline);
    await setRole('follower');
    await this.#release().catch((error: unknown) =>
      this.#log.warn('cannot release the Lease', { error: messageOf(error) }),
    );
  }

  async #tryToHold(): Promise<boolean> {
    const { coordination } = typedClients(this.#client, { signal: AbortSignal.timeout(ATTEMPT_TIMEOUT) });
    const lease = await coordination.readNamespacedLease(this.#lease).catch(ignoreNotFound);
    const { holderIdentity: holder, acquireTime, leaseTransitions = lease ? 0 : -1 } = lease?.spec ?? {};
    const resourceVersion = lease?.metadata?.resourceVersion ?? '';
    if (resourceVersion !== this.#observed.resourceVersion) this.#observed = { resourceVersion, at: performance.now() };
    // Our last renewal is gone if etcd was restored from a backup. Stepping down drops all that was read before.
    if (new Date(lease?.spec?.renewTime ?? 0).getTime() < this.#renewedAt) {
      this.#renewedAt = 0;
      return false;
    }
    const isOurs = holder === this.#identity;
    if (holder && !isOurs && performance.now() - this.#observed.at < LEASE_DURATION) return false;

    const now = Date.now();
    const annotations = { ...lease?.metadata?.annotations, [MARKS_ANNOTATION]: JSON.stringify(this.#marks()) };
    // The resource version in the metadata makes the write a compare-and-swap.
    const body: V1Lease = {
      metadata: Object.assign({}, lease?.metadata, { name: LEASE_NAME, annotations }),
      spec: {
        holderIdentity: this.#identity,
        leaseDurationSeconds: LEASE_DURATION / SECOND,
        renewTime: new V1MicroTime(now),
        acquireTime: new V1MicroTime((isOurs && acquireTime) || now),
        leaseTransitions: leaseTransitions + (isOurs ? 0 : 1),
      },
    };
    await coordination[lease ? 'replaceNamespacedLease' : 'createNamespacedLease']({ ...this.#lease, body });
    this.#renewedAt = now;
    return true;
  }

  async #release(): Promise<void> {
    const { coordination } = typedClients(this.#client, { signal: AbortSignal.timeout(RETRY_PERIOD) });
    const { metadata, spec } = (await coordination.readNamespacedLease(this.#lease).catch(ignoreNotFound)) ?? {};
    if (spec?.holderIdentity !== this.#identity) return;
    const body: V1Lease = { metadata, spec: { holderIdentity: '', leaseTransitions: spec.leaseTransitions } };
    await coordination.replaceNamespacedLease({ ...this.#lease, body });
  }
}
