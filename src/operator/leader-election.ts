import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import * as z from 'zod';
import { messageOf } from '../errors.js';
import { hasStatus } from '../kube/api-error.js';
import type { KubeClient } from '../kube/client.js';
import { pause } from '../kube/waiting.js';
import { SECOND } from '../text/duration.js';
import type { Log } from './log.js';

const LEASE_NAME = 'apiaudit';
// A leader gives up well before anyone else may take over, so that two never lead at once.
const LEASE_DURATION = 15 * SECOND;
const RENEW_DEADLINE = 10 * SECOND;
const RETRY_PERIOD = 2 * SECOND;
const ATTEMPT_TIMEOUT = 4 * SECOND;

const leaseSchema = z.object({
  metadata: z.looseObject({ resourceVersion: z.string() }),
  spec: z
    .object({
      holderIdentity: z.string().optional(),
      acquireTime: z.string().optional(),
      leaseTransitions: z.number().default(0),
    })
    .prefault({}),
});
type Lease = z.infer<typeof leaseSchema>;

/** Competes for a Lease. Expiry is timed on our own clock from the last change that we saw, so clock skew cannot matter. */
export class LeaderElection {
  readonly #client: KubeClient;
  readonly #leases: string;
  readonly #log: Log;
  readonly #identity = `${hostname()}_${randomUUID()}`;
  #observed = { resourceVersion: '', at: 0 };

  constructor(client: KubeClient, namespace: string, log: Log) {
    this.#client = client;
    this.#leases = `/apis/coordination.k8s.io/v1/namespaces/${encodeURIComponent(namespace)}/leases`;
    this.#log = log;
  }

  /** Keeps `setLeading` told until the signal fires, then steps down and frees the Lease for the next replica. */
  async run(setLeading: (leading: boolean) => Promise<void>, signal: AbortSignal): Promise<void> {
    let deadline: NodeJS.Timeout | undefined;
    let lastFailure = '';
    while (!signal.aborted) {
      const began = performance.now();
      try {
        const leading = await this.#tryToHold();
        clearTimeout(deadline);
        if (leading) deadline = setTimeout(() => void setLeading(false), began + RENEW_DEADLINE - performance.now());
        await setLeading(leading);
        lastFailure = '';
      } catch (error) {
        // 409 is another replica winning the race.
        const isNews = !hasStatus(error, 409) && messageOf(error) !== lastFailure;
        if (isNews) {
          lastFailure = messageOf(error);
          this.#log.warn('cannot take or renew the Lease', { error: lastFailure });
        }
      }
      await pause(RETRY_PERIOD, signal);
    }
    clearTimeout(deadline);
    await setLeading(false);
    await this.#release().catch((error: unknown) =>
      this.#log.warn('cannot release the Lease', { error: messageOf(error) }),
    );
  }

  async #tryToHold(): Promise<boolean> {
    const signal = AbortSignal.timeout(ATTEMPT_TIMEOUT);
    const lease = await this.#read(signal);
    const { holderIdentity: holder, acquireTime, leaseTransitions = -1 } = lease?.spec ?? {};
    const resourceVersion = lease?.metadata.resourceVersion ?? '';
    if (resourceVersion !== this.#observed.resourceVersion) this.#observed = { resourceVersion, at: performance.now() };
    const isOurs = holder === this.#identity;
    if (holder && !isOurs && performance.now() - this.#observed.at < LEASE_DURATION) return false;

    // The server wants exactly six fractional digits.
    const now = new Date().toISOString().replace('Z', '000Z');
    const spec = {
      holderIdentity: this.#identity,
      leaseDurationSeconds: LEASE_DURATION / SECOND,
      renewTime: now,
      ...(isOurs ? { acquireTime, leaseTransitions } : { acquireTime: now, leaseTransitions: leaseTransitions + 1 }),
    };
    await this.#store(lease, spec, signal);
    return true;
  }

  async #release(): Promise<void> {
    const signal = AbortSignal.timeout(RETRY_PERIOD);
    const lease = await this.#read(signal);
    if (lease?.spec.holderIdentity === this.#identity)
      await this.#store(lease, { ...lease.spec, holderIdentity: '' }, signal);
  }

  async #read(signal: AbortSignal): Promise<Lease | undefined> {
    return this.#client.json(leaseSchema, { path: `${this.#leases}/${LEASE_NAME}`, signal }).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
      return undefined;
    });
  }

  /** The resource version in the metadata makes this a compare-and-swap. */
  async #store(lease: Lease | undefined, spec: object, signal: AbortSignal): Promise<void> {
    const body = { metadata: lease?.metadata ?? { name: LEASE_NAME }, spec };
    const target = lease
      ? ({ method: 'PUT', path: `${this.#leases}/${LEASE_NAME}` } as const)
      : ({ method: 'POST', path: this.#leases } as const);
    await this.#client.text({ ...target, body, signal });
  }
}
