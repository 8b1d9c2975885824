import { API_VERSION, collectionPath } from '../api/crd.js';
import { REPORT_RESOURCE, reportObjectSchema } from '../api/namespace-report.js';
import type { NamespaceReport, ReportObject } from '../api/namespace-report.js';
import { POLICY_RESOURCE, policyObjectSchema, type PolicyObject } from '../api/policy.js';
import { ROLL_RESOURCE, rollObjectSchema, type RollRecord } from '../api/roll-record.js';
import { InputError, validate } from '../errors.js';
import { explained, hasStatus } from '../kube/api-error.js';
import type { ApiRequest, KubeClient } from '../kube/client.js';
import { listItems } from '../kube/list.js';
import { compareText } from '../text/compare.js';

// One report can be a megabyte.
const REPORTS_PER_PAGE = 100;
const ROLLS_PER_PAGE = 20;

export async function readPolicy(client: KubeClient, name: string, signal?: AbortSignal): Promise<PolicyObject> {
  const path = `${collectionPath(POLICY_RESOURCE)}/${encodeURIComponent(name)}`;
  return client.json(policyObjectSchema, { path, signal }).catch((error: unknown) => {
    if (!hasStatus(error, 404)) throw explained(`cannot read the ApiAuditPolicy "${name}"`, error);
    throw new InputError(`the cluster has no ApiAuditPolicy named "${name}"`, { cause: error });
  });
}

export async function readNamespaceReport(
  client: KubeClient,
  policy: string,
  namespace: string,
): Promise<NamespaceReport | undefined> {
  const path = `/apis/${API_VERSION}/namespaces/${encodeURIComponent(namespace)}/${REPORT_RESOURCE.plural}/${encodeURIComponent(policy)}`;
  return (await client.json(reportObjectSchema, { path })).status;
}

/** The reports of that name in all namespaces, whichever policy of that name wrote them. */
export async function listNamespaceReports(
  client: KubeClient,
  policy: string,
  options?: Pick<ApiRequest, 'accept' | 'signal'>,
): Promise<ReportObject[]> {
  const request = { path: collectionPath(REPORT_RESOURCE), query: { fieldSelector: `metadata.name=${policy}` } };
  const objects: ReportObject[] = [];
  for await (const item of listItems(client, { ...request, ...options }, REPORTS_PER_PAGE)) {
    objects.push(validate(reportObjectSchema, item, REPORT_RESOURCE.kind));
  }
  return objects;
}

/** Leaves out those of an earlier policy of the same name. */
export async function readNamespaceReports(
  client: KubeClient,
  policy: { name: string; uid: string },
  signal?: AbortSignal,
): Promise<NamespaceReport[]> {
  const objects = await listNamespaceReports(client, policy.name, { signal });
  return objects.flatMap(({ metadata, status }) =>
    status && metadata.ownerReferences?.some(({ uid }) => uid === policy.uid) ? status : [],
  );
}

/** The records of one policy, oldest first. */
export async function readRolls(client: KubeClient, policy: string, signal?: AbortSignal): Promise<RollRecord[]> {
  const records: RollRecord[] = [];
  for await (const item of listItems(client, { path: collectionPath(ROLL_RESOURCE), signal }, ROLLS_PER_PAGE)) {
    const { status } = validate(rollObjectSchema, item, ROLL_RESOURCE.kind);
    if (status?.policy === policy) records.push(status);
  }
  return records.sort((left, right) => compareText(left.startedAt, right.startedAt));
}
