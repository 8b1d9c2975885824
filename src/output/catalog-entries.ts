import { CLAIMS } from '../catalog/add-ons/add-on.js';
import { DROPPED_APIS } from '../catalog/add-ons/dropped-apis.js';
import { ADD_ONS } from '../catalog/add-ons/support-table.js';
import { UPGRADE_NOTES } from '../catalog/add-ons/upgrade-notes.js';
import { apiVersionOf } from '../catalog/api-id.js';
import { API_LIFECYCLES, type CatalogApi } from '../catalog/apis.js';
import { BEHAVIOUR_CHANGES } from '../catalog/behaviours.js';
import { SETTING_CHANGES } from '../catalog/components/changes.js';
import { ETCD_REQUIREMENTS, NODE_REQUIREMENTS } from '../catalog/components/nodes.js';
import { describeSetting } from '../catalog/components/settings.js';
import { STATIC_POD_REFERENCES } from '../catalog/components/static-pods.js';
import { DEPRECATED_FIELDS } from '../catalog/fields.js';
import { formatRelease, NEWEST_RELEASE, type Release } from '../catalog/release.js';
import { TIGHTENINGS } from '../catalog/validation/index.js';
import { groupBy } from '../collections/group-by.js';
import { capitalized, listOf } from '../text/prose.js';

/** One row of the catalog, in words. */
export interface CatalogEntry {
  /** What `apiaudit explain` finds it by. */
  readonly names: readonly string[];
  readonly title: string;
  readonly text: string;
  /** The releases that break something, and the heading that it has among their changes. */
  readonly breaks?: { readonly releases: readonly Release[]; readonly heading: string };
}

export function catalogEntries(): CatalogEntry[] {
  return [apis, settings, tightenings, fields, behaviours, nodes, addOns].flatMap((entriesOf) => [...entriesOf()]);
}

function* apis(): Generator<CatalogEntry> {
  for (const api of API_LIFECYCLES) {
    const apiVersion = apiVersionOf(api);
    yield {
      names: [apiVersion, `${apiVersion}/${api.kind}`, api.kind],
      title: `${apiVersion} ${api.kind}`,
      text: lifeOf(api),
      breaks: { releases: api.removed === undefined ? [] : [api.removed], heading: 'APIs that are no longer served' },
    };
  }
}

function lifeOf({ introduced, deprecated, removed, successors }: CatalogApi): string {
  const removal =
    removed && `${removed > NEWEST_RELEASE ? 'scheduled for removal' : 'removed'} in ${formatRelease(removed)}`;
  const dates = [
    `Introduced in ${formatRelease(introduced)}`,
    deprecated && `deprecated in ${formatRelease(deprecated)}`,
    removal ?? 'with no removal planned',
  ];
  const moves = successors.map((api) => {
    const until = api.removed === undefined ? '' : `, removed in ${formatRelease(api.removed)}`;
    return `${apiVersionOf(api)} (served from ${formatRelease(api.introduced ?? 0)}${until})`;
  });
  return `${dates.filter(Boolean).join(', ')}. ${moves.length > 0 ? `Use ${moves.join(' or ')}.` : 'It has no successor.'}`;
}

const CHANGE_WORDING = {
  deprecated: 'Deprecated in',
  removed: 'Refused from',
  lockedOn: 'Locked to true, so that false is refused, from',
  lockedOff: 'Locked to false, so that true is refused, from',
};

function* settings(): Generator<CatalogEntry> {
  const histories = groupBy(SETTING_CHANGES, ({ program, type, name }) => `${program} ${type} ${name}`);
  for (const history of histories.values()) {
    const [{ program, type, name }] = history;
    const setting = describeSetting({ type, name }).replace(/^the /, '');
    yield {
      names: [name, ...(type === 'flag' ? [`--${name}`] : []), ...(type === 'configKind' ? name.split(' ') : [])],
      title: program === '*' ? setting : `${program}: ${setting}`,
      text: history.map(({ change, release }) => `${CHANGE_WORDING[change]} ${formatRelease(release)}.`).join(' '),
      breaks: {
        releases: history.filter(({ change }) => change !== 'deprecated').map(({ release }) => release),
        heading:
          type === 'gate'
            ? 'Feature gates on which a program exits'
            : 'Flags and configuration on which a program exits',
      },
    };
  }
}

const REFUSALS = { pods: 'its pods', update: 'any update of it', create: 'to create it afresh' };

function* tightenings(): Generator<CatalogEntry> {
  for (const { name, release, kinds, fields: patterns, what, fails, instead, podSecurity } of TIGHTENINGS.values()) {
    const where = podSecurity ? ' where Pod Security is enforced' : '';
    yield {
      names: [name, ...patterns.flatMap((pattern) => pattern.split(/[.|]/)).filter((part) => /^\w{5,}$/.test(part))],
      title: `${listOf(kinds.map((kind) => kind.split('.', 1)[0] ?? ''))} with ${what}`,
      text: `From ${formatRelease(release)} the API server refuses ${REFUSALS[fails]}${where}. ${instead}`,
      breaks: { releases: [release], heading: 'Objects that are no longer accepted' },
    };
  }
}

function* fields(): Generator<CatalogEntry> {
  for (const [key, { what, stops, instead }] of DEPRECATED_FIELDS) {
    const [first, ...later] = stops.map(formatRelease);
    const waysBack = later.length > 0 ? `; the ways to turn it back on go in ${listOf(later)}` : '';
    yield {
      names: [key, key.replace(/^\w+:/, ''), ...(what.includes(' ') ? [] : [what])],
      title: `Use of ${what}`,
      text: `${first === undefined ? 'Deprecated, with no removal planned' : `Stops working in ${first}${waysBack}`}. ${instead}`,
      breaks: { releases: stops, heading: 'Features that stop working' },
    };
  }
}

function* behaviours(): Generator<CatalogEntry> {
  for (const [name, { release, what, advice }] of Object.entries(BEHAVIOUR_CHANGES)) {
    yield {
      names: [name],
      title: name,
      text: `From ${formatRelease(release)} ${what}. ${advice}`,
      breaks: { releases: [release], heading: 'What behaves differently' },
    };
  }
  const { deniedFrom, gate, gateRemoved } = STATIC_POD_REFERENCES;
  yield {
    names: ['static-pods', gate],
    title: 'A static Pod that refers to an API object',
    text: `From ${formatRelease(deniedFrom)} the kubelet denies it. The gate ${gate} can allow it before ${formatRelease(gateRemoved)}.`,
    breaks: { releases: [deniedFrom, gateRemoved], heading: 'Objects that are no longer accepted' },
  };
}

function* nodes(): Generator<CatalogEntry> {
  const { dockershimRemoved, amazonLinux2Dropped, windows2019Dropped, cgroupV1Refused, containerd1Refused } =
    NODE_REQUIREMENTS;
  const entry = (release: Release, names: string[], title: string, text: string): CatalogEntry => ({
    names,
    title,
    text: `From ${formatRelease(release)} ${text}`,
    breaks: { releases: [release], heading: 'Nodes and etcd' },
  });
  yield entry(
    dockershimRemoved,
    ['dockershim', 'docker'],
    'dockershim',
    'the kubelet cannot use Docker without cri-dockerd. Move to containerd or CRI-O.',
  );
  yield entry(
    amazonLinux2Dropped,
    ['al2'],
    'Amazon Linux 2',
    'EKS has no such node image. Move to AL2023 or Bottlerocket.',
  );
  yield entry(windows2019Dropped, ['windows'], 'Windows Server 2019', 'AKS has no such nodes. Move to 2022 or later.');
  yield entry(
    cgroupV1Refused,
    ['cgroup', 'cgroupv1', 'failCgroupV1'],
    'cgroup v1',
    'the kubelet does not start on it, unless failCgroupV1 is false. Move to cgroup v2.',
  );
  yield entry(containerd1Refused, ['containerd'], 'containerd 1', 'the kubelet may refuse it. Move to containerd 2.');
  for (const { release, lowest, of, otherwise } of ETCD_REQUIREMENTS) {
    yield entry(
      release,
      ['etcd'],
      `etcd for ${of}`,
      `it needs at least ${lowest.join(' or ')}; otherwise ${otherwise}.`,
    );
  }
}

function* addOns(): Generator<CatalogEntry> {
  for (const { name, images, claim, versions, andLater, retired, breaks = [] } of ADD_ONS) {
    const names = [name, ...images];
    if (retired !== undefined) yield { names, title: `${name} is retired`, text: retired };
    for (const { versions: affected, release, symptom } of breaks) {
      yield {
        names,
        title: `${name} from ${affected[0]} to before ${affected[1]}`,
        text: `Fails from ${formatRelease(release)}: ${symptom}.`,
        breaks: { releases: [release], heading: 'Add-ons that fail' },
      };
    }
    const { stops, needs = [] } = UPGRADE_NOTES.get(name) ?? {};
    if (stops) {
      const text = stops === 'every minor' ? 'Go one minor version at a time.' : `Do not skip ${listOf(stops)}.`;
      yield { names, title: `Upgrading ${name}`, text };
    }
    for (const [version, action] of needs)
      yield { names, title: `Before ${name} ${version}`, text: `${capitalized(action)}.` };
    for (const [version, first, last] of versions) {
      const range = [first && `from ${formatRelease(first)}`, last && `up to ${formatRelease(last)}`].filter(Boolean);
      yield {
        names,
        title: `${name} ${andLater ? 'from ' : ''}${version}`,
        text: `${capitalized(CLAIMS[claim])} Kubernetes ${range.join(' ')}.`,
        breaks: {
          releases: last === undefined ? [] : [last + 1],
          heading: 'Add-on versions that do not list this release',
        },
      };
    }
  }
  for (const { addOn, apiVersion, kind, droppedIn, replacement } of DROPPED_APIS) {
    yield {
      names: [addOn, apiVersion],
      title: kind === '*' ? apiVersion : `${apiVersion} ${kind}`,
      text: `Not served from ${addOn} ${droppedIn} on. ${replacement === undefined ? 'It has no successor.' : `Use ${replacement}.`}`,
    };
  }
}
