import type { Finding } from '../../api/report.js';
import type { Policy } from '../../api/settings.js';
import { apiName, apiVersionOf, splitApiVersion, type ApiId } from '../../catalog/api-id.js';
import { API_LIFECYCLES, isServedIn, type Successor } from '../../catalog/apis.js';
import { formatRelease, NEWEST_RELEASE, type Release } from '../../catalog/release.js';
import { crdThatDropped, customApis, type CustomApi } from '../../evidence/custom-apis.js';
import type { Evidence } from '../../evidence/evidence.js';
import type { PlannedDrop, PlannedDrops } from '../add-ons/planned-drops.js';
import { severityAt, type DraftSeverity } from '../severity.js';
import { adviseReplacement } from './replacement.js';

type Api = ApiId & { readonly kind?: string };

/** When one API goes, what replaces it, and how severe a use of it is under the policy. */
export interface ApiStatus {
  readonly api: Api;
  readonly successors: readonly Successor[];
  /** For a custom resource: its CRD no longer has the version at all, or will not. */
  readonly leavesCrd?: boolean;
  /** The step of an add-on's plan that stops serving it. */
  readonly plannedDrop?: PlannedDrop;
  /** Ends a sentence about the API: "which 1.25 removes". */
  readonly removalClause: string;
  /** The fields that every finding about this API starts from. */
  readonly finding: Pick<Finding, 'api' | 'removedIn' | 'alreadyRemoved' | 'replacement' | 'fixableFrom'> & {
    readonly severity: DraftSeverity;
    readonly breaksIn?: Release;
  };
}

export interface ApiStatuses {
  readonly all: readonly ApiStatus[];
  ofApi(api: ApiId): ApiStatus | undefined;
  ofKind(apiVersion: string, kind: string): ApiStatus | undefined;
}

interface Lifecycle extends Api {
  readonly deprecated?: Release;
  readonly removed?: Release;
  readonly successors: readonly Successor[];
}

/** Combines the catalog, what the cluster announces, its CRDs, the add-ons' plans and what the policy retires. Each overrides those before it. */
export function apiStatusesFor(evidence: Evidence, policy: Policy, plannedDrops: PlannedDrops): ApiStatuses {
  const byName = new Map<string, ApiStatus>();
  for (const lifecycle of lifecyclesOf(evidence)) {
    const status = builtInStatus(lifecycle, evidence, policy);
    if (status) byName.set(apiName(lifecycle), status);
  }
  for (const status of plannedStatuses(evidence, plannedDrops)) {
    byName.set(apiName(status.api), status);
  }
  for (const api of customApis(evidence.crds, policy.retiredApis, evidence.cluster)) {
    const isPlanned = api.state === 'deprecated' && byName.get(apiName(api))?.plannedDrop;
    if (!isPlanned) byName.set(apiName(api), customStatus(api));
  }
  const all = [...byName.values()];
  const byKind = new Map(all.map((status) => [`${apiVersionOf(status.api)} ${status.api.kind ?? ''}`, status]));
  const dropped = crdThatDropped(evidence.crds);

  function ofDroppedVersion(apiVersion: string, kind: string): ApiStatus | undefined {
    const crd = dropped(apiVersion, kind);
    if (!crd) return undefined;
    const { group, resource } = crd;
    const successors = crd.versions.flatMap(({ name, storage }) => (storage ? { group, version: name, resource } : []));
    const api = { ...splitApiVersion(apiVersion), resource, kind };
    return customStatus({ ...api, state: 'unserved', leavesCrd: true, successors });
  }

  return {
    all,
    ofApi: (api) => byName.get(apiName(api)),
    ofKind: (apiVersion, kind) => byKind.get(`${apiVersion} ${kind}`) ?? ofDroppedVersion(apiVersion, kind),
  };
}

/** `batch/v1beta1 CronJob, which 1.25 removes`. */
export function describeApi({ api, removalClause }: ApiStatus): string {
  return `${apiVersionOf(api)} ${api.kind ?? api.resource}, ${removalClause}`;
}

/** `batch/v1`, or `autoscaling/v2 (served from 1.23)`. */
export function describeReplacement({ finding, plannedDrop }: ApiStatus): string | undefined {
  const { replacement, fixableFrom } = finding;
  if (plannedDrop?.servedBy !== undefined) {
    return `${plannedDrop.replacement ?? ''} (once ${plannedDrop.addOn} is at ${plannedDrop.servedBy})`;
  }
  if (plannedDrop) return plannedDrop.replacement;
  return fixableFrom === undefined ? replacement : `${replacement ?? ''} (served from ${fixableFrom})`;
}

function lifecyclesOf({ announcements, cluster }: Evidence): Iterable<Lifecycle> {
  const lifecycles = new Map<string, Lifecycle>(API_LIFECYCLES.map((api) => [apiName(api), api]));
  for (const { api, removed, source } of announcements) {
    const known = lifecycles.get(apiName(api));
    // Schedules move after a server is built, so the catalog knows better. OpenShift knows its own releases best.
    const earlierOnOpenShift = source === 'apiRequestCounts' && (removed ?? Infinity) < (known?.removed ?? Infinity);
    if (known?.removed !== undefined && !earlierOnOpenShift) continue;
    const preferred = [...(cluster?.served.values() ?? [])].filter(
      (other) => other.preferred && other.group === api.group && other.resource === api.resource,
    );
    lifecycles.set(apiName(api), {
      ...api,
      kind: known?.kind ?? preferred[0]?.kind,
      deprecated: known?.deprecated ?? 0,
      removed,
      successors: known?.successors ?? preferred.filter(({ version }) => version !== api.version),
    });
  }
  return lifecycles.values();
}

function builtInStatus(lifecycle: Lifecycle, { cluster }: Evidence, { target }: Policy): ApiStatus | undefined {
  const { group, version, resource, kind, deprecated, removed, successors } = lifecycle;
  if (removed === undefined && (deprecated ?? Infinity) > target) return undefined;
  const api = { group, version, resource, kind };
  const advice = adviseReplacement(lifecycle, cluster, target);
  if (removed === undefined) {
    const removalClause = 'which is deprecated, with no removal planned';
    return { api, successors, removalClause, finding: { severity: 'Info', api, ...advice } };
  }

  // A vendor may serve an API past its upstream removal; then it is still there to lose.
  const gone = cluster !== undefined && !isServedIn({ removed }, cluster.release) && !cluster.served.has(apiName(api));
  const removedIn = formatRelease(removed);
  const verb = gone ? 'removed' : removed > NEWEST_RELEASE ? 'is scheduled to remove' : 'removes';
  const severity = severityAt(removed, gone ? cluster : undefined, target);
  const finding = { severity, api, removedIn, alreadyRemoved: gone || undefined, ...advice } as const;
  return { api, successors, removalClause: `which ${removedIn} ${verb}`, finding };
}

/** These are Warnings like the add-on's own finding, as nothing breaks unless its plan is followed in the wrong order. */
function* plannedStatuses({ crds }: Evidence, plannedDrops: PlannedDrops): Generator<ApiStatus> {
  for (const { group, resource, kind, versions } of crds) {
    for (const { name: version } of versions) {
      const plannedDrop = plannedDrops(`${group}/${version}`, kind);
      if (!plannedDrop) continue;
      const api = { group, version, resource, kind };
      const [replacement, newKind] = plannedDrop.replacement?.split(' ') ?? [];
      yield {
        api,
        successors: replacement && !newKind ? [{ ...splitApiVersion(replacement), resource }] : [],
        plannedDrop,
        removalClause: `which ${plannedDrop.addOn} ${plannedDrop.droppedIn} stops serving`,
        finding: { severity: 'Warning', api, breaksIn: plannedDrop.hop, replacement },
      };
    }
  }
}

/** Whether objects can be moved to the replacement today, by a change of their version alone. */
export function canMoveNow({ api, successors, plannedDrop, finding }: ApiStatus): boolean {
  if (plannedDrop) return plannedDrop.servedBy === undefined && successors[0]?.group === api.group;
  return finding.replacement !== undefined && finding.fixableFrom === undefined;
}

const CUSTOM_CLAUSES = {
  retired: 'which the add-on upgrade stops serving',
  deprecated: 'which its CRD marks deprecated',
  unserved: 'which its CRD no longer serves',
};

function customStatus({ state, successors, leavesCrd, ...api }: CustomApi): ApiStatus {
  const [replacement] = successors;
  return {
    api,
    successors,
    leavesCrd,
    removalClause: CUSTOM_CLAUSES[state],
    finding: {
      severity: state === 'retired' ? 'Blocker' : 'Warning',
      api,
      alreadyRemoved: state === 'unserved' || undefined,
      replacement: replacement && apiVersionOf(replacement),
    },
  };
}
