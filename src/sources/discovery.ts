import PQueue from 'p-queue';
import * as z from 'zod';
import { apiName, apiVersionOf, resourceName, type GroupVersion } from '../catalog/api-id.js';
import { isBuiltInGroup } from '../catalog/apis.js';
import { providerOf } from '../catalog/components/providers.js';
import { formatRelease, parseRelease, type Release } from '../catalog/release.js';
import { InputError, messageOf } from '../errors.js';
import type { Cluster, ServedApi } from '../evidence/cluster.js';
import { arrayOf } from '../evidence/collect/schema.js';
import type { Gap, Reading } from '../evidence/evidence.js';
import type { Crd } from '../evidence/objects.js';
import { explained, hasStatus } from '../kube/api-error.js';
import type { KubeClient } from '../kube/client.js';
import { count, listOf } from '../text/prose.js';

const AGGREGATED = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList,`)
  .join('');
// API servers may run different releases. Requests sent at once use separate connections, which a balancer spreads.
const VERSION_SAMPLES = 5;

const versionSchema = z.object({ minor: z.string(), gitVersion: z.string(), emulationMinor: z.string().optional() });
type ServerVersion = z.infer<typeof versionSchema>;
const verbs = arrayOf(z.string());
const aggregatedResource = z.object({
  resource: z.string(),
  responseKind: z.object({ kind: z.string() }).nullish(),
  scope: z.string(),
  verbs,
});
const aggregatedVersion = z.object({
  version: z.string(),
  freshness: z.string().optional(),
  resources: arrayOf(aggregatedResource),
});
const legacyGroup = z.object({ name: z.string(), versions: arrayOf(z.object({ version: z.string() })) });
const rootSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('APIGroupDiscoveryList'),
    items: arrayOf(
      z.object({ metadata: z.object({ name: z.string().default('') }), versions: arrayOf(aggregatedVersion) }),
    ),
  }),
  z.object({ kind: z.literal('APIGroupList'), groups: arrayOf(legacyGroup) }),
  z.object({ kind: z.literal('APIVersions'), versions: z.array(z.string()) }),
]);
const legacyResources = z.object({
  resources: arrayOf(z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean(), verbs })),
});

/** One group version's resources, or why they are unknown. Within a group, these come in order of preference. */
interface Described extends GroupVersion {
  readonly resources: Omit<ServedApi, keyof GroupVersion | 'preferred'>[];
  readonly failure?: { readonly cause: string; readonly backendIsDown: boolean };
}

export interface Discovery {
  readonly cluster: Cluster;
  readonly reading: Reading;
}

/**
 * The cluster's version and APIs. Nothing can be judged without them, so unlike other sources this one throws.
 * An earlier discovery holds while the same versions answer: a server can come or go without breaking a watch.
 */
export async function discover(
  client: KubeClient,
  name: string,
  signal: AbortSignal,
  earlier?: Discovery,
): Promise<Discovery> {
  const versions = await sampleVersions(client, signal);
  const releases = releasesOf(versions);
  const servers = [...new Set(versions.map(describeVersion))].sort();
  if (earlier?.cluster.servers?.join() === servers.join()) return earlier;
  const roots = await Promise.all(['/api', '/apis'].map((path) => describeRoot(client, path, signal))).catch(
    (error: unknown) => rethrow(client, error),
  );
  const described = roots.flat();
  const served = servedApis(described);
  const gaps = described.flatMap(gapOf);
  const down = described.filter(({ failure }) => failure).map(apiVersionOf);
  const message = [
    `${count(served.size, 'API')} in ${count(described.length, 'group version')}.`,
    releases.length > 1 && `API servers run ${listOf(releases.map(formatRelease))}; the lowest counts.`,
    down.length > 0 && `Not answering: ${listOf(down)}.`,
  ];
  const isOpenShift = served.has(apiName({ group: 'config.openshift.io', version: 'v1', resource: 'clusterversions' }));
  const provider = isOpenShift ? 'OpenShift' : providerOf(versions[0]?.gitVersion ?? '');
  return {
    cluster: { name, release: Math.min(...releases), newestRelease: Math.max(...releases), servers, provider, served },
    reading: { source: 'discovery', state: 'Ok', message: message.filter(Boolean).join(' '), facts: { gaps } },
  };
}

/** Discovery lags behind a new CRD, and behind all of them when a server starts. Their objects then go unlisted. */
export function withUndiscovered(crds: readonly Crd[], { cluster, reading }: Discovery): Reading {
  const { gaps = [] } = reading.facts;
  const shown = new Set([...cluster.served.values()].map(resourceName));
  const undiscovered = crds.flatMap(({ group, resource, versions, isEstablished, subject: { name } }): Gap[] => {
    const version = versions.find(({ served }) => served)?.name;
    if (!isEstablished || !version || shown.has(name) || gaps.some(({ api }) => api?.group === group)) return [];
    const message = `The CRD ${name} is installed, but the API server does not list it yet, so its objects were not read.`;
    const gap = { key: `discover ${name}`, message, fix: 'Audit again in a minute.', onlyIfApiIsLost: true };
    return [{ ...gap, source: 'discovery', api: { group, version, resource } }];
  });
  return { ...reading, facts: { gaps: [...gaps, ...undiscovered] } };
}

export async function servedReleases(client: KubeClient, signal?: AbortSignal): Promise<Release[]> {
  return releasesOf(await sampleVersions(client, signal));
}

function sampleVersions(client: KubeClient, signal?: AbortSignal): Promise<ServerVersion[]> {
  const ask = (): Promise<ServerVersion> =>
    client.json(versionSchema, { path: '/version', signal, onNewConnection: true });
  return Promise.all(Array.from({ length: VERSION_SAMPLES }, ask)).catch((error: unknown) => rethrow(client, error));
}

/** `v1.34.3`, or `v1.34.3 as 1.33` for a binary that emulates an earlier release. */
function describeVersion(version: ServerVersion): string {
  const release = releaseOf(version);
  const isEmulating = release < (parseRelease(version.gitVersion) ?? release);
  return isEmulating ? `${version.gitVersion} as ${formatRelease(release)}` : version.gitVersion;
}

function releasesOf(versions: readonly ServerVersion[]): Release[] {
  return [...new Set(versions.map(releaseOf))].sort((left, right) => left - right);
}

/** Vendors write the minor as `29+`, and some builds leave it empty. An emulated version decides what is served. */
export function releaseOf({ minor, gitVersion, emulationMinor }: ServerVersion): Release {
  const release = parseRelease(`1.${emulationMinor || minor}`) ?? parseRelease(gitVersion);
  if (release === undefined) throw new InputError(`cannot tell the cluster's version from "${gitVersion}"`);
  return release;
}

function rethrow(client: KubeClient, error: unknown): never {
  throw explained(`${client.server} refused discovery`, error);
}

async function describeRoot(client: KubeClient, path: string, signal: AbortSignal): Promise<Described[]> {
  const root = await client.json(rootSchema, { path, accept: `${AGGREGATED}application/json`, signal });
  if (root.kind === 'APIGroupDiscoveryList') {
    return root.items.flatMap(({ metadata, versions }) => versions.map((one) => fromAggregated(metadata.name, one)));
  }
  const groupVersions =
    root.kind === 'APIVersions'
      ? root.versions.map((version) => ({ group: '', version }))
      : root.groups.flatMap(({ name, versions }) => versions.map(({ version }) => ({ group: name, version })));
  const queue = new PQueue({ concurrency: 8 });
  return queue.addAll(
    groupVersions.map((one) => () => describeLegacy(client, `${path}/${apiVersionOf(one)}`, one, signal)),
  );
}

function fromAggregated(
  group: string,
  { version, freshness, resources }: z.infer<typeof aggregatedVersion>,
): Described {
  if (freshness === 'Stale') {
    return { group, version, resources: [], failure: { cause: 'its server does not answer', backendIsDown: true } };
  }
  return {
    group,
    version,
    resources: resources.map(({ resource, responseKind, scope, verbs: allowed }) => ({
      resource,
      kind: responseKind?.kind ?? '',
      namespaced: scope === 'Namespaced',
      listable: allowed.includes('list'),
    })),
  };
}

async function describeLegacy(
  client: KubeClient,
  path: string,
  id: GroupVersion,
  signal: AbortSignal,
): Promise<Described> {
  try {
    const { resources } = await client.json(legacyResources, { path, signal });
    return {
      ...id,
      resources: resources
        .filter(({ name }) => !name.includes('/'))
        .map(({ name, kind, namespaced, verbs: allowed }) => ({
          resource: name,
          kind,
          namespaced,
          listable: allowed.includes('list'),
        })),
    };
  } catch (error) {
    signal.throwIfAborted();
    return { ...id, resources: [], failure: { cause: messageOf(error), backendIsDown: hasStatus(error, 404, 503) } };
  }
}

function servedApis(described: readonly Described[]): Map<string, ServedApi> {
  const served = new Map<string, ServedApi>();
  const seen = new Set<string>();
  for (const { group, version, resources } of described) {
    for (const resource of resources) {
      const api = { group, version, ...resource };
      served.set(apiName(api), { ...api, preferred: !seen.has(resourceName(api)) });
      seen.add(resourceName(api));
    }
  }
  return served;
}

/** An add-on's server that is down, as metrics-server often is, can hide a Blocker only if its API is being retired. */
function gapOf({ group, version, failure }: Described): Gap | [] {
  if (!failure) return [];
  const apiVersion = apiVersionOf({ group, version });
  return {
    source: 'discovery',
    key: `discover ${apiVersion}`,
    api: { group, version, resource: '*' },
    onlyIfApiIsLost: failure.backendIsDown && !isBuiltInGroup(group),
    message: `Cannot tell what ${apiVersion} serves: ${failure.cause}.`,
    fix: 'Repair the server behind it. This shows which is not available:',
    commands: [['kubectl', 'get', 'apiservices']],
  };
}
