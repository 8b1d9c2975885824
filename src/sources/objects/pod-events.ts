import * as z from 'zod';
import { keyOfObject } from '../../api/finding.js';
import { splitApiVersion } from '../../catalog/api-id.js';
import { isBuiltIn, typeOf } from '../../catalog/kinds.js';
import { groupBy } from '../../collections/group-by.js';
import { describeCreationError, describeStartError } from '../../evidence/collect/failures.js';
import { text, timestamp } from '../../evidence/collect/schema.js';
import type { Facts } from '../../evidence/evidence.js';
import type { PodEvent } from '../../evidence/pods.js';
import type { KubeClient } from '../../kube/client.js';
import { listPages } from '../../kube/list.js';
import type { Round } from '../../kube/mirror.js';
import { SECOND } from '../../text/duration.js';

const REASONS = ['FailedCreate', 'FailedCreatePodSandBox', 'FailedMount', 'FailedAttachVolume'] as const;
const WARNINGS = { fieldSelector: 'type=Warning' };
/** Nearly every Pod has its sandbox and volumes by then. */
const USUAL_START = 10 * SECOND;
const REREAD_AFTER = 20 * SECOND;
/** The others have their turn in the next rounds. */
const NAMESPACES_PER_ROUND = 10;
const READ_TIMEOUT = 5 * SECOND;
/** A drained node may be deleted before a controller has said why it cannot replace the Pods. */
const AFTER_DRAIN = 60 * SECOND;

// A team may write Events too. One that names nothing real is passed over.
const realName = z.string().max(512);
const eventSchema = z.object({
  involvedObject: z.object({ apiVersion: realName.optional(), kind: realName, namespace: text, name: realName }),
  reason: z.enum(REASONS),
  message: z.string(),
  firstTimestamp: timestamp,
  lastTimestamp: timestamp,
});

/**
 * Why Pods are not created or do not start, which only Events say. The API server keeps no cache of Events, so they are
 * never watched, and are listed only in the namespaces where something is stuck.
 */
export class PodEvents {
  readonly #client: KubeClient;
  #known = new Map<string, { readAt: number; events: readonly PodEvent[] }>();
  #cordonSeenAt = -Infinity;

  constructor(client: KubeClient) {
    this.#client = client;
  }

  async read(facts: Facts, { signal, fromMemory }: Round): Promise<PodEvent[]> {
    const now = Date.now();
    if (facts.nodeStates.some(({ isCordoned }) => isCordoned)) this.#cordonSeenAt = now;
    // Only its Event shows that a ReplicaSet lacks Pods, so that is read again for as long as it is there.
    const isInDoubt = (namespace = ''): boolean =>
      now - this.#cordonSeenAt < AFTER_DRAIN ||
      (this.#known.get(namespace)?.events ?? []).some(({ object }) => isBuiltIn(object, 'ReplicaSet'));
    const wanted = [...namespacesWithStuckPods(facts, isInDoubt, now)];
    this.#known = new Map(wanted.map((name) => [name, this.#known.get(name) ?? { readAt: 0, events: [] }]));
    const due = [...this.#known]
      .filter(([, { readAt }]) => !fromMemory || now - readAt >= REREAD_AFTER)
      .sort(([, left], [, right]) => left.readAt - right.readAt)
      .slice(0, NAMESPACES_PER_ROUND);
    const inTime = AbortSignal.any([signal, AbortSignal.timeout(READ_TIMEOUT)]);
    await Promise.all(
      due.map(async ([namespace, known]) => {
        known.readAt = now;
        // Without Events, a finding still says that Pods are missing or do not start.
        known.events = await this.#latestIn(namespace, inTime).catch(() => known.events);
      }),
    );
    return [...this.#known.values()].flatMap(({ events }) => events);
  }

  async #latestIn(namespace: string, signal: AbortSignal): Promise<PodEvent[]> {
    const path = `/api/v1/namespaces/${namespace}/events`;
    const latest = new Map<string, { at: number; event: PodEvent }>();
    for await (const { items } of listPages(this.#client, { path, query: WARNINGS, signal })) {
      for (const seen of items.flatMap((item) => eventSchema.safeParse(item).data ?? [])) {
        // A string that was cut from a message would keep all of it in memory.
        const [event, at] = [structuredClone(podEventOf(seen)), seen.lastTimestamp ?? 0];
        const key = keyOfObject(event.object);
        if (at >= (latest.get(key)?.at ?? 0)) latest.set(key, { at, event });
      }
    }
    return [...latest.values()].map(({ event }) => event);
  }
}

function podEventOf({ involvedObject, reason, message, firstTimestamp }: z.output<typeof eventSchema>): PodEvent {
  const { apiVersion = '', kind, namespace, name } = involvedObject;
  const isAboutCreation = reason === 'FailedCreate';
  return {
    object: { ...typeOf(kind, splitApiVersion(apiVersion).group), namespace, name },
    reason,
    message: isAboutCreation ? describeCreationError(message) : describeStartError(message),
    since: firstTimestamp,
    // The kubelet has one reason for a disk that does not mount and for a ConfigMap that does not exist.
    isNodeFault:
      !isAboutCreation && !/(configmap|secret) "[^"]*" not found|non-existent (config|secret) key/.test(message),
    isPluginFault: !isAboutCreation && /\b(network|cni|csi)\b/i.test(message.replace(/"[^"]*"|\s\/\S+/g, '')),
  };
}

function namespacesWithStuckPods(
  { workloads, pods, controlled }: Facts,
  isInDoubt: (namespace?: string) => boolean,
  now: number,
): Set<string> {
  const stuck = pods.filter(
    ({ unready, startedAt }) => unready?.stage === 'Creating' && now - startedAt >= USUAL_START,
  );
  const byController = groupBy(
    pods.filter(({ traits }) => isBuiltIn(traits.controller, 'StatefulSet', 'DaemonSet')),
    ({ traits }) => keyOfObject({ ...traits.subject, ...traits.controller }),
  );
  // A Deployment has the reason in its status. Nothing that we read says how many Pods any other ReplicaSet should have.
  const lacking = workloads.filter(
    ({ subject, desiredPods = 0 }) =>
      isBuiltIn(subject, 'StatefulSet', 'DaemonSet') &&
      (byController.get(keyOfObject(subject))?.length ?? 0) < desiredPods,
  );
  const uncounted = controlled.flatMap(({ object }) =>
    isBuiltIn(object, 'ReplicaSet') && isInDoubt(object.namespace) ? object : [],
  );
  const objects = [
    ...stuck.map(({ traits }) => traits.subject),
    ...lacking.map(({ subject }) => subject),
    ...uncounted,
  ];
  return new Set(objects.flatMap(({ namespace }) => namespace ?? []));
}
