import type { Remedy } from '../../api/fix.js';
import { apiName, splitApiVersion, type ApiId } from '../../catalog/api-id.js';
import type { Cluster } from '../../evidence/cluster.js';
import { type AdmissionMatch, type AdmissionRule, type Webhook } from '../../evidence/objects.js';
import { fixFor, jsonPatch, type PatchStep } from '../remedies.js';
import type { Rule } from '../rule.js';
import { describeReplacement, describeApi, type ApiStatus, type ApiStatuses } from '../apis/api-status.js';

/** Without CONNECT: only pods and a few others can be connected to, and no version of those goes away. */
const OPERATIONS = ['CREATE', 'UPDATE', 'DELETE'];

export const admissionRuleRemovedVersion: Rule = {
  name: 'admission-rule-removed-version',
  finds: 'A webhook, admission policy or policy binding that names a resource only in versions that go away.',
  why:
    'Until the upgrade it intercepts writes through the old version and, with matchPolicy Equivalent, through every ' +
    'other. After it, the rule matches nothing and nothing reports an error: the check is silently off. An exemption lapses in the same way.',
  severity:
    'Blocker when the target or the last upgrade removes the version, or the policy retires it. Warning when a later or an earlier release does.',
  fix: 'Make sure that the webhook or policy understands the replacement, then add that version to the rule.',

  *check({ evidence, apiStatuses }) {
    const outgoing = apiStatuses.all.filter(({ finding }) => finding.severity !== 'Info' && finding.replacement);
    for (const match of evidence.admissionMatches) {
      for (const status of outgoing) {
        const naming = match.rules.filter((rule) => names(rule, status.api, evidence.cluster));
        if (naming.length === 0 || comesWithAddOn(match, status, evidence.webhooks)) continue;
        const survivors = survivorsOf(status, apiStatuses, evidence.cluster);
        const stranded = naming.filter((rule) => !isCovered(rule, status.api, match.rules, survivors));
        if (stranded.length === 0) continue;
        yield {
          ...status.finding,
          subject: match.subject,
          key: match.exempts ? 'exemption' : match.webhook,
          message:
            `${match.webhook ? `The webhook ${match.webhook}` : 'It'} ${match.exempts ? 'exempts' : 'matches'} ` +
            `${status.api.resource} only as ${describeApi(status)}. Without that API it ` +
            (match.exempts ? 'applies to them all.' : 'silently intercepts none of them.'),
          ...fixOf(match, stranded, status),
        };
      }
    }
  },
};

/** An add-on's own webhook is replaced by the very upgrade that drops the version. */
function comesWithAddOn(
  { subject }: AdmissionMatch,
  { plannedDrop }: ApiStatus,
  webhooks: readonly Webhook[],
): boolean {
  const home = plannedDrop?.namespace;
  return home !== undefined && webhooks.some((one) => one.subject === subject && one.service?.namespace === home);
}

const has = (list: readonly string[], value: string): boolean => list.includes(value) || list.includes('*');

/** The parts of a resource that a rule matches: '' for the resource itself, else a subresource or `*`. */
function partsOf(rule: AdmissionRule, resource: string): string[] {
  return rule.resources.flatMap((pattern) => {
    const [base, subresource = ''] = pattern.split('/');
    return base === resource || base === '*' ? [subresource] : [];
  });
}

/** A wildcard is taken to mean only what the cluster serves, not everything that Kubernetes ever had. */
function names(rule: AdmissionRule, api: ApiId, cluster: Cluster | undefined): boolean {
  if (!has(rule.apiGroups, api.group) || !has(rule.apiVersions, api.version)) return false;
  if (partsOf(rule, api.resource).length === 0) return false;
  const spelledOut =
    rule.apiGroups.includes(api.group) && rule.resources.some((one) => one.split('/')[0] === api.resource);
  return spelledOut || (cluster?.served.has(apiName(api)) ?? false);
}

function survivorsOf({ api, successors }: ApiStatus, apiStatuses: ApiStatuses, cluster: Cluster | undefined): ApiId[] {
  const siblings = [...(cluster?.served.values() ?? [])].filter(
    (other) => other.group === api.group && other.resource === api.resource && !apiStatuses.ofApi(other),
  );
  return [...successors, ...siblings].filter((other) => {
    const finding = apiStatuses.ofApi(other)?.finding;
    return finding?.severity !== 'Blocker' && !finding?.alreadyRemoved;
  });
}

/** Whether every request that a rule matches in the old version is also matched in one that stays. */
function isCovered(rule: AdmissionRule, api: ApiId, rules: readonly AdmissionRule[], survivors: ApiId[]): boolean {
  const lasting = rules.filter((other) =>
    survivors.some(({ group, version }) => has(other.apiGroups, group) && has(other.apiVersions, version)),
  );
  const matches = ({ operations }: AdmissionRule, operation: string): boolean =>
    operations.length === 0 || has(operations, operation);
  return partsOf(rule, api.resource).every((part) =>
    OPERATIONS.filter((operation) => matches(rule, operation)).every((operation) =>
      lasting.some((other) => matches(other, operation) && has(partsOf(other, api.resource), part)),
    ),
  );
}

function fixOf({ subject }: AdmissionMatch, rules: readonly AdmissionRule[], status: ApiStatus): Remedy {
  const { group, version } = splitApiVersion(status.finding.replacement ?? '');
  const append = (path: string, list: readonly string[], value: string): PatchStep[] =>
    has(list, value)
      ? []
      : [
          { op: 'test', path: `${path}/0`, value: list[0] },
          { op: 'add', path: `${path}/-`, value },
        ];
  const steps = rules.flatMap((rule) => [
    ...append(`${rule.path}/apiGroups`, rule.apiGroups, group),
    ...append(`${rule.path}/apiVersions`, rule.apiVersions, version),
  ]);
  const advice = `Check that it understands ${describeReplacement(status) ?? ''}, then add that version to its rule.`;
  return fixFor(subject, advice, jsonPatch(subject, steps));
}
