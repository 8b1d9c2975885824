import { collectionOf } from '../api/crd.js';
import { failsRoll } from '../api/finding.js';
import { POLICY_RESOURCE, type PolicyStatus } from '../api/policy.js';
import { describeRoll, describeUpgradeState } from '../api/roll.js';
import type { KubeClient } from '../kube/client.js';
import { METADATA_OF_ONE } from '../kube/list.js';
import { typedClients } from '../kube/typed-clients.js';
import { truncate } from '../text/prose.js';
import { recordEvent, type PolicyEvent } from './events.js';
import type { Log } from './log.js';
import type { PolicyStore, StoredPolicy } from './policy-store.js';

/** The one place that writes a policy's status, and the Events that mark its changes. */
export class StatusWriter {
  readonly #client: KubeClient;
  readonly #policies: PolicyStore;

  constructor(client: KubeClient, policies: PolicyStore) {
    this.#client = client;
    this.#policies = policies;
  }

  async write(policy: StoredPolicy, status: PolicyStatus, audit: { log: Log; signal?: AbortSignal }): Promise<void> {
    const previous = this.#policies.statusOf(policy.name);
    const { custom } = typedClients(this.#client, { signal: audit.signal, accept: METADATA_OF_ONE });
    await custom.patchClusterCustomObjectStatus({
      ...collectionOf(POLICY_RESOURCE),
      name: policy.name,
      // Server-side apply ignores the uid, and would put these results on a policy that was deleted and recreated.
      body: [
        { op: 'test', path: '/metadata/uid', value: policy.uid },
        { op: 'add', path: '/status', value: status },
      ],
    });
    this.#policies.noteStatus(policy, status);
    for (const event of eventsBetween(previous, status)) await recordEvent(this.#client, policy, event, audit);
  }
}

export function* eventsBetween(
  previous: PolicyStatus,
  { verdict, conditions, upgrade, roll, rollHealth, findings }: PolicyStatus,
): Generator<PolicyEvent> {
  const earlier = previous.roll?.name === roll?.name ? previous.roll : undefined;
  if (roll && roll.phase !== earlier?.phase) {
    const type = roll.phase === 'Stalled' || roll.phase === 'RolledBack' ? 'Warning' : 'Normal';
    yield { type, reason: `Roll${roll.phase}`, message: describeRoll(roll) };
  }
  // A drain outside any roll is its driver's own business.
  const isFailing = (one: PolicyStatus): boolean =>
    one.findings?.some((finding) => failsRoll(finding) && finding.brokenNow) ?? false;
  if (roll && isFailing({ findings }) && !isFailing(previous)) {
    yield { type: 'Warning', reason: 'RollFailing', message: truncate(rollHealth?.reason ?? '', 1000) };
  }
  const before = previous.upgrade;
  if (upgrade && (upgrade.phase !== before?.phase || upgrade.to !== before.to)) {
    const message = describeUpgradeState(upgrade) ?? `Every API server and node has ${upgrade.to}.`;
    yield { type: upgrade.phase === 'Stalled' ? 'Warning' : 'Normal', reason: `Upgrade${upgrade.phase}`, message };
  } else if (before && !upgrade) {
    yield { type: 'Warning', reason: 'UpgradeRolledBack', message: `No API server has ${before.to} any more.` };
  }
  if (verdict !== undefined && verdict !== previous.verdict) {
    const detail = conditions?.find(({ type }) => type === 'UpgradeReady')?.message ?? '';
    yield {
      type: verdict === 'Ready' ? 'Normal' : 'Warning',
      reason: verdict,
      message: `${detail} The verdict is ${verdict}${previous.verdict ? `, and was ${previous.verdict}` : ''}.`,
    };
  }
}
