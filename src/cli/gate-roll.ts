import { setTimeout as sleep } from 'node:timers/promises';
import type { PolicyObject } from '../api/policy.js';
import { standingOf } from '../audit/freshness.js';
import { rollAnswerOf, soakAnswerOf, type RollAnswer } from '../audit/roll-gate.js';
import { messageOf } from '../errors.js';
import { hasStatus } from '../kube/api-error.js';
import type { KubeClient } from '../kube/client.js';
import { servedReleases } from '../sources/discovery.js';
import { readLeader } from '../sources/lease.js';
import { readPolicy } from '../sources/stored.js';
import { formatDuration, MINUTE, SECOND } from '../text/duration.js';

/** However short the wait, the operator gets this long to judge the cluster as it was when we asked. */
const FIRST_ANSWER = 30 * SECOND;
/** After that, an operator that falls this far behind has stopped answering. */
const MAX_LAG = MINUTE;
/** An API server that is starting refuses what it will allow, for up to this long. */
const SERVER_START = 10 * SECOND;
const RETRY_AFTER = SECOND;
const SOAK_POLL = 30 * SECOND;

export interface RollTerms {
  readonly wait: number;
  readonly soak?: number;
  /** The release that the soak has to have been on. */
  readonly release?: string;
  readonly onWaiting: (reason: string) => void;
}

/** Asks whether the next node may be drained, and waits while that is not yet known. It writes nothing. */
export class RollGate {
  readonly #client: KubeClient;
  readonly #name: string;
  readonly #terms: RollTerms;
  #policy?: PolicyObject;
  /** These two are on the leader's clock: its first renewal since we began, and the one with its first answer. */
  #askedAt?: number;
  #answeredAt?: number;

  constructor(client: KubeClient, name: string, terms: RollTerms) {
    this.#client = client;
    this.#name = name;
    this.#terms = terms;
  }

  async answer(): Promise<RollAnswer> {
    const { wait, onWaiting } = this.#terms;
    const began = performance.now();
    let refusedSince: number | undefined;
    for (let shown = ''; ;) {
      const answer = await this.#askInTime().catch((error: unknown): RollAnswer => {
        const isRefusal = !this.#policy && error instanceof Error && hasStatus(error.cause, 401, 403, 404);
        refusedSince = isRefusal ? (refusedSince ?? performance.now()) : undefined;
        if (refusedSince !== undefined && performance.now() - refusedSince >= SERVER_START) throw error;
        return { health: 'Unknown', reason: messageOf(error) };
      });
      const { health, reason, holdsFor = 0 } = answer;
      const left = began + Math.max(wait, this.#answeredAt === undefined ? FIRST_ANSWER : 0) - performance.now();
      if (health === 'Healthy' || health === 'Failing' || holdsFor >= left) return answer;
      if (reason !== shown && (health === 'Unknown' || this.#answeredAt !== undefined)) onWaiting((shown = reason));
      // Otherwise the next renewal of the Lease sets the pace.
      if (holdsFor > 0 || health === 'Unknown') await sleep(Math.min(Math.max(holdsFor, RETRY_AFTER), SOAK_POLL));
    }
  }

  /** Left to itself, the client tries a silent server for minutes, which is past a short --wait. */
  #askInTime(): Promise<RollAnswer> {
    const asking = new AbortController();
    const tooLong = new Error(`${this.#client.server} has not answered for ${formatDuration(FIRST_ANSWER)}`);
    const deadline = setTimeout(() => asking.abort(tooLong), FIRST_ANSWER);
    return this.#ask(asking.signal).finally(() => clearTimeout(deadline));
  }

  async #ask(signal: AbortSignal): Promise<RollAnswer> {
    const [client, name] = [this.#client, this.#name];
    const { soak, release } = this.#terms;
    const { status } = (this.#policy ??= await readPolicy(client, name, signal));
    // The Lease comes first, so that the status is no older than its mark.
    const leader = await readLeader(client, status?.leaseNamespace, { renewedSince: true, signal });
    const [policy, releases] = await Promise.all([readPolicy(client, name, signal), servedReleases(client, signal)]);
    this.#policy = policy;
    const clusterRelease = Math.min(...releases);
    const { report, doubt, isIdle } = standingOf(policy, { leader, clusterRelease, maxAge: MAX_LAG, now: Date.now() });
    if (leader.state !== 'alive') {
      const isFinal = leader.state === 'unseen' && status !== undefined && this.#askedAt === undefined;
      return { health: 'Unknown', reason: report ? leader.reason : doubt, holdsFor: isFinal ? Infinity : 0 };
    }
    const { renewedAt, marks } = leader.lease;
    const mark = marks[name];
    this.#askedAt ??= renewedAt;
    if (!report || doubt !== undefined)
      return { health: 'Unknown', reason: doubt ?? '', holdsFor: isIdle ? Infinity : 0 };
    if (!mark || Date.parse(mark.until) < this.#askedAt)
      return { health: 'Settling', reason: 'The operator has not judged the cluster since you asked.' };
    const answer = rollAnswerOf(report, mark, (this.#answeredAt ??= renewedAt));
    if (soak === undefined || answer.health === 'Failing' || answer.health === 'Unknown') return answer;
    const soaked = soakAnswerOf(report, soak, release, Date.parse(mark.until));
    return soaked.health === 'Healthy' && answer.health !== 'Healthy' ? answer : soaked;
  }
}
