import type { CoreV1Event } from '@kubernetes/client-node';
import * as z from 'zod';
import { API_VERSION } from '../api/crd.js';
import { namespaceOf } from '../api/finding.js';
import { splitFix } from '../api/fix.js';
import { POLICY_RESOURCE } from '../api/policy.js';
import type { Finding, ObjectRef } from '../api/report.js';
import { withoutOtherNamespaces } from '../audit/namespace-reports.js';
import { apiVersionOf, listPathOf } from '../catalog/api-id.js';
import { qualifiedKind, typeOf } from '../catalog/kinds.js';
import { messageOf } from '../errors.js';
import { OWN_LIST_MARKER } from '../evidence/calls.js';
import type { Cluster, ServedApi } from '../evidence/cluster.js';
import { hasStatus } from '../kube/api-error.js';
import type { KubeClient } from '../kube/client.js';
import { typedClients } from '../kube/typed-clients.js';
import { truncate } from '../text/prose.js';
import type { Log } from './log.js';
import type { StoredPolicy } from './policy-store.js';

export interface PolicyEvent {
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
}

interface Recording {
  readonly log: Log;
  readonly signal?: AbortSignal;
}

const METADATA_AS_JSON = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';
const uidsSchema = z.object({ items: z.array(z.object({ metadata: z.object({ uid: z.string() }) })) });

/** Records an Event about a policy. */
export function recordEvent(
  client: KubeClient,
  { name, uid }: StoredPolicy,
  event: PolicyEvent,
  recording: Recording,
): Promise<void> {
  const metadata = { generateName: `${name.slice(0, 200).replace(/[.-]+$/, '')}-` };
  const involvedObject = { apiVersion: API_VERSION, kind: POLICY_RESOURCE.kind, name, uid };
  return create(client, { ...event, metadata, involvedObject }, recording);
}

/** Records a Blocker on its object, or on its caller's workload. The Event has the finding's id, so two policies make only one. */
export async function recordBlocker(
  client: KubeClient,
  finding: Finding,
  { served }: Cluster,
  recording: Recording,
): Promise<void> {
  const about = finding.object ?? finding.owner;
  if (!about) return;
  const { kind, namespace, name } = about;
  const api = [...served.values()].find(
    (one) => qualifiedKind(typeOf(one.kind, one.group)) === qualifiedKind(about) && one.preferred && one.listable,
  );
  const uid = api && (await uidOf(client, api, about, recording.signal));
  const event = {
    metadata: { name: `apiaudit.${finding.id}` },
    involvedObject: { apiVersion: api && apiVersionOf(api), kind, namespace, name, uid },
    type: 'Warning',
    reason: 'UpgradeBlocker',
    message: truncate(describeBlocker(finding), 1000),
  };
  await create(client, event, recording);
}

/** The Event of a cluster-scoped object is kept in `default`, whose readers may see neither it nor what it names. */
export function describeBlocker(finding: Finding): string {
  const { rule, message, fix } = withoutOtherNamespaces(finding);
  if (namespaceOf(finding) === undefined)
    return `${rule}: This blocks the upgrade. \`apiaudit report POLICY\` says why.`;
  return `${rule}: ${message} ${splitFix(fix).advice}`;
}

/** `kubectl describe` finds an object's Events by its uid. Findings keep none, and the role may list but not get. */
async function uidOf(
  client: KubeClient,
  api: ServedApi,
  { namespace, name }: ObjectRef,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const path = listPathOf(api, namespace);
  const query = { fieldSelector: `metadata.name=${name}`, ...OWN_LIST_MARKER };
  const listed = await client
    .json(uidsSchema, { path, query, accept: METADATA_AS_JSON, signal })
    .catch(() => undefined);
  return listed?.items[0]?.metadata.uid;
}

/** A failure is only logged, as the status says the same. */
async function create(
  client: KubeClient,
  event: Pick<CoreV1Event, 'metadata' | 'involvedObject' | 'type' | 'reason' | 'message'>,
  { log, signal }: Recording,
): Promise<void> {
  const now = new Date();
  const body: CoreV1Event = {
    ...event,
    source: { component: 'apiaudit' },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
  // Kubernetes keeps the Events of cluster-scoped objects in `default`.
  const { namespace = 'default' } = event.involvedObject;
  try {
    await typedClients(client, { signal }).core.createNamespacedEvent({ namespace, body });
  } catch (error) {
    if (!hasStatus(error, 409) && !signal?.aborted)
      log.warn('cannot record an Event', { namespace, error: messageOf(error) });
  }
}
