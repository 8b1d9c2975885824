import { API_VERSION, collectionPath } from '../api/crd.js';
import { POLICY_RESOURCE, type PolicyStatus } from '../api/policy.js';
import { messageOf } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import { formatTime } from '../text/duration.js';
import type { Log } from './log.js';
import type { PolicyStore, StoredPolicy } from './policy-store.js';

/** The one place that writes a policy's status, and the Event that marks each change of verdict. */
export class StatusWriter {
  readonly #client: KubeClient;
  readonly #policies: PolicyStore;
  readonly #log: Log;

  constructor(client: KubeClient, policies: PolicyStore, log: Log) {
    this.#client = client;
    this.#policies = policies;
    this.#log = log;
  }

  async write(policy: StoredPolicy, status: PolicyStatus, signal?: AbortSignal): Promise<void> {
    const previous = this.#policies.statusOf(policy.name).verdict;
    await this.#client.text({
      method: 'PATCH',
      path: `${collectionPath(POLICY_RESOURCE)}/${policy.name}/status`,
      contentType: 'application/json-patch+json',
      // Server-side apply ignores the uid, and would put these results on a policy that was deleted and recreated.
      body: [
        { op: 'test', path: '/metadata/uid', value: policy.uid },
        { op: 'add', path: '/status', value: status },
      ],
      signal,
    });
    this.#policies.noteStatus(policy, status);
    if (status.verdict === undefined || status.verdict === previous) return;
    await this.#announce(policy, status, previous, signal).catch((error: unknown) => {
      this.#log.warn('cannot record an Event', { policy: policy.name, error: messageOf(error) });
    });
  }

  async #announce(
    { name, uid }: StoredPolicy,
    status: PolicyStatus,
    previous: string | undefined,
    signal?: AbortSignal,
  ): Promise<void> {
    const { verdict = '', conditions } = status;
    const detail = conditions?.find(({ type }) => type === 'UpgradeReady')?.message ?? '';
    const now = formatTime(Date.now());
    await this.#client.text({
      method: 'POST',
      // Kubernetes keeps the Events of cluster-scoped objects there.
      path: '/api/v1/namespaces/default/events',
      body: {
        metadata: { generateName: `${name.slice(0, 200).replace(/[.-]+$/, '')}-` },
        involvedObject: { apiVersion: API_VERSION, kind: POLICY_RESOURCE.kind, name, uid },
        type: verdict === 'Ready' ? 'Normal' : 'Warning',
        reason: verdict,
        message: `The verdict is ${verdict}${previous === undefined ? '' : `, and was ${previous}`}. ${detail}`,
        source: { component: 'apiaudit' },
        firstTimestamp: now,
        lastTimestamp: now,
        count: 1,
      },
      signal,
    });
  }
}
