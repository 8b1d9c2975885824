import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { API_VERSION, collectionPath, GROUP } from '../api/crd.js';
import { POLICY_RESOURCE, policyObjectSchema } from '../api/policy.js';
import { hasStatus } from '../kube/api-error.js';
import type { KubeClient } from '../kube/client.js';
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
  const path = `${collectionPath(POLICY_RESOURCE)}/${encodeURIComponent(name)}`;
  const request = { path, method: 'PATCH', query: { fieldManager: 'apiaudit' }, signal } as const;
  const given = { [LAST_GIVEN]: JSON.stringify(spec) };
  const live = await client.json(policyObjectSchema, { path, signal }).catch((error: unknown) => {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  });
  if (!live) {
    // Unlike a POST, an apply names the object in its path, so RBAC can limit it to this one.
    const body = { apiVersion: API_VERSION, kind: POLICY_RESOURCE.kind, metadata: { name, annotations: given }, spec };
    await client.text({ ...request, contentType: 'application/apply-patch+yaml', body });
    return true;
  }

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
  await client.text({ ...request, contentType: 'application/json-patch+json', body });
  return true;
}
