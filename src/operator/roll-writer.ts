import { API_VERSION, collectionOf } from '../api/crd.js';
import type { Report } from '../api/report.js';
import { ROLL_RESOURCE, type RollRecord } from '../api/roll-record.js';
import { nextRecords } from '../audit/roll-records.js';
import { messageOf } from '../errors.js';
import { ignoreNotFound } from '../kube/api-error.js';
import type { KubeClient } from '../kube/client.js';
import { APPLYING, typedClients } from '../kube/typed-clients.js';
import { readRolls } from '../sources/stored.js';
import { MINUTE, SECOND } from '../text/duration.js';
import type { Log } from './log.js';

const ROLLS = collectionOf(ROLL_RESOURCE);
/** A new phase or problem is written at once, and the count of nodes no more often than this. */
const PROGRESS_INTERVAL = 5 * MINUTE;
/** The status waits for the record, so that whoever a gate stops finds it. */
const WRITE_TIMEOUT = 5 * SECOND;

interface Records {
  wanted: readonly RollRecord[];
  readonly stored: Map<string, { record: RollRecord; at: number }>;
}

/** Keeps each roll as an ApiAuditRoll. No failure here harms an audit, and the next audit tries again. */
export class RollWriter {
  readonly #client: KubeClient;
  readonly #byPolicy = new Map<string, Records>();
  #lastFailure = '';

  constructor(client: KubeClient) {
    this.#client = client;
  }

  async record(policy: string, report: Report, { log, signal }: { log: Log; signal: AbortSignal }): Promise<void> {
    if (!report.roll) return;
    const inTime = AbortSignal.any([signal, AbortSignal.timeout(WRITE_TIMEOUT)]);
    try {
      const records = this.#byPolicy.get(policy) ?? (await this.#load(policy, inTime));
      this.#byPolicy.set(policy, records);
      records.wanted = nextRecords(records.wanted, policy, report);
      await this.#store(records, inTime);
      this.#lastFailure = '';
    } catch (error) {
      if (signal.aborted) return;
      if (messageOf(error) !== this.#lastFailure)
        log.warn('cannot keep the record of the roll', { error: messageOf(error) });
      this.#lastFailure = messageOf(error);
    }
  }

  /** Its records stay, as they are the cluster's history. */
  forget(policy: string): void {
    this.#byPolicy.delete(policy);
  }

  async #load(policy: string, signal: AbortSignal): Promise<Records> {
    const wanted = await readRolls(this.#client, policy, signal);
    return { wanted, stored: new Map(wanted.map((record) => [record.name, { record, at: 0 }])) };
  }

  async #store({ wanted, stored }: Records, signal: AbortSignal): Promise<void> {
    const { custom } = typedClients(this.#client, { ...APPLYING, signal });
    for (const status of wanted) {
      const { name } = status;
      const last = stored.get(name);
      const isDue =
        last === undefined ||
        essenceOf(last.record) !== essenceOf(status) ||
        (progressOf(last.record) !== progressOf(status) && Date.now() - last.at >= PROGRESS_INTERVAL);
      if (!isDue) continue;
      const body = { apiVersion: API_VERSION, kind: ROLL_RESOURCE.kind, metadata: { name }, status };
      await custom.patchClusterCustomObject({ ...ROLLS, name, fieldManager: 'apiaudit', force: true, body });
      stored.set(name, { record: status, at: Date.now() });
    }
    for (const name of stored.keys()) {
      if (wanted.some((record) => record.name === name)) continue;
      await typedClients(this.#client, { signal })
        .custom.deleteClusterCustomObject({ ...ROLLS, name })
        .catch(ignoreNotFound);
      stored.delete(name);
    }
  }
}

function essenceOf({ phase, health, changes, problems }: RollRecord): string {
  return JSON.stringify([
    phase,
    health === 'Failing',
    changes.length,
    problems.map(({ id, severity, clearedAt }) => [id, severity, clearedAt]),
  ]);
}

function progressOf({ health, nodes, workloads, endedAt, omittedProblems }: RollRecord): string {
  return [health, nodes.done, nodes.total, workloads.ready, endedAt, omittedProblems].join();
}
