import { collectionPath } from '../api/crd.js';
import { POLICY_RESOURCE, policyObjectSchema, type PolicyObject } from '../api/policy.js';
import { InputError } from '../errors.js';
import { explained, hasStatus } from '../kube/api-error.js';
import type { KubeClient } from '../kube/client.js';

export async function readPolicy(client: KubeClient, name: string, signal?: AbortSignal): Promise<PolicyObject> {
  const path = `${collectionPath(POLICY_RESOURCE)}/${encodeURIComponent(name)}`;
  return client.json(policyObjectSchema, { path, signal }).catch((error: unknown) => {
    if (!hasStatus(error, 404)) throw explained(`cannot read the ApiAuditPolicy "${name}"`, error);
    throw new InputError(`the cluster has no ApiAuditPolicy named "${name}"`, { cause: error });
  });
}
