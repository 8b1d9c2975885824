import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { API_VERSION, collectionOf, GROUP } from '../api/crd.js';
import { POLICY_RESOURCE, policyObjectSchema } from '../api/policy.js';
import { validate } from '../errors.js';
import { ignoreNotFound } from '../kube/api-error.js';
import type { KubeClient } from '../kube/client.js';
import { APPLYING, typedClients } from '../kube/typed-clients.js';
import { parseJson } from '../text/json.js';

export interface DefaultPolicy {
  readonly name: string;
  readonly spec: Readonly<Record<string, unknown>>;
}

const LAST_GIVEN = `${GROUP}/default-spec`;
/** On the policy that the chart of release 0.1 created in a hook. */
const FROM_CHART = 'meta.helm.sh/release-name';

const specSchema = z.record(z.string(), z.unknown()).catch({});

/**
 * Creates the policy, or carries over the fields that changed since its spec was last given. Edits to other fields
 * stay, as they would under Helm. False if a policy of that name is somebody else's.
 */
export async function applyDefaultPolicy(
  client: KubeClient,
  { name, spec }: DefaultPolicy,
  signal: AbortSignal,
): Promise<boolean> {
  const target = { ...collectionOf(POLICY_RESOURCE), name, fieldManager: 'apiaudit' };
  const { custom } = typedClients(client, { signal });
  const given = { [LAST_GIVEN]: JSON.stringify(spec) };
  const stored: unknown = await custom.getClusterCustomObject(target).catch(ignoreNotFound);
  if (!stored) {
    // Unlike a POST, an apply names the object in its path, so RBAC can limit it to this one.
    const applying = typedClients(client, { ...APPLYING, signal });
    const body = { apiVersion: API_VERSION, kind: POLICY_RESOURCE.kind, metadata: { name, annotations: given }, spec };
    await applying.custom.patchClusterCustomObject({ ...target, body });
    return true;
  }

  const live = validate(policyObjectSchema, stored, `ApiAuditPolicy ${name}`);
  const { annotations = {}, resourceVersion } = live.metadata;
  if (!(LAST_GIVEN in annotations || FROM_CHART in annotations)) return false;
  if (annotations[LAST_GIVEN] === given[LAST_GIVEN]) return true;
  const previous = specSchema.parse(parseJson(annotations[LAST_GIVEN] ?? ''));
  const changed = Object.keys({ ...previous, ...spec }).filter((key) => !isDeepStrictEqual(previous[key], spec[key]));
  const merged = { ...specSchema.parse(live.spec), ...Object.fromEntries(changed.map((key) => [key, spec[key]])) };
  const body = [
    { op: 'test', path: '/metadata/resourceVersion', value: resourceVersion },
    { op: 'add', path: '/metadata/annotations', value: { ...annotations, ...given } },
    { op: 'add', path: '/spec', value: merged },
  ];
  await custom.patchClusterCustomObject({ ...target, body });
  return true;
}
