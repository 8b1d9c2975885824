import { groupBy } from '../../collections/group-by.js';
import type { Release } from '../release.js';

/**
 * A version such as `1.14`, and the first and last Kubernetes release that it supports. With a patch, such as `1.0.5`,
 * it takes over from the row before it. Null or nothing is an open end.
 */
export type SupportRow = readonly [version: string, first: Release | null, last?: Release];

/** A failure that the add-on's maintainers have confirmed, and that follows from the version numbers alone. */
export interface KnownBreak {
  readonly versions: readonly [first: string, fixedIn: string];
  readonly release: Release;
  readonly symptom: string;
  /** Setting this variable works around it. */
  readonly unlessEnv?: string;
  readonly source: string;
}

/** The installers that upgrade an add-on of their own along with the cluster. */
export type Bundler = 'kubeadm' | 'k3s' | 'RKE2';

export interface AddOn {
  readonly name: string;
  /** How the names of its images end. */
  readonly images: readonly string[];
  /** The whole last part of its image's name in a distribution's build, in a mirror that drops the path, or in the past. */
  readonly alsoNamed?: readonly string[];
  /** What its maintainers say of the releases that they list. */
  readonly claim: keyof typeof CLAIMS;
  /** As `owner/repository:path` on GitHub. A policy's own rows have none. */
  readonly source?: string;
  /** Oldest first. */
  readonly versions: readonly SupportRow[];
  /** Its makers write "2.5 and later", so a row holds up to the next row, and the last for every later version. */
  readonly andLater?: boolean;
  /** Its makers' table stops at this release, so a row that reaches it says nothing against later ones. */
  readonly tableEnds?: Release;
  /** The oldest version that its makers maintain: by endoflife.date, by their own policy, or failing those the last but one. */
  readonly maintainedFrom?: string;
  /** For ranges with no end. By the dates of its tags, every version before this was replaced over two years ago. */
  readonly recentFrom?: string;
  readonly bundledBy?: readonly Bundler[];
  /** The add-on's major version for that of an image tag, where they differ. */
  readonly majorOfTag?: Readonly<Record<number, number>>;
  /** Set when it is no longer maintained: since when, and what to do. */
  readonly retired?: string;
  readonly breaks?: readonly KnownBreak[];
}

export const CLAIMS = { supported: 'supports', tested: 'is tested with', shipped: 'is shipped with' };

/** A version with no patch number stands for the latest patch of that minor. */
export type Version = readonly [major: number, minor: number, patch?: number];

/** Reads `1.14`, `v1.14.2-eksbuild.1`, `stable-2.14.10` and the like. */
export function parseVersion(text: string): Version | undefined {
  const [, major, minor, patch] = /^(?:[a-z]+-)?v?(\d{1,6})\.(\d{1,6})(?:\.(\d{1,6}))?/.exec(text) ?? [];
  if (major === undefined) return undefined;
  return patch === undefined ? [Number(major), Number(minor)] : [Number(major), Number(minor), Number(patch)];
}

export function isAtLeast([major, minor, patch = Infinity]: Version, other: string): boolean {
  const [otherMajor, otherMinor, otherPatch = 0] = parseVersion(other) ?? [0, 0];
  return (major - otherMajor || minor - otherMinor || patch - otherPatch) >= 0;
}

export function rowOf({ versions, andLater }: AddOn, version: Version): SupportRow | undefined {
  const minor = `${version[0]}.${version[1]}.`;
  return versions.findLast(([name]) => (andLater === true || `${name}.`.startsWith(minor)) && isAtLeast(version, name));
}

/** Whether its makers are known to have left a version. */
export function isLeft({ maintainedFrom = '0.0' }: AddOn, version: Version): boolean {
  return !isAtLeast(version, maintainedFrom);
}

/** Whether a version is years old, though a recent one could run on that release. */
export function isYearsBehind({ versions, recentFrom = '0.0' }: AddOn, version: Version, release: Release): boolean {
  const isRecent = ([name]: SupportRow): boolean => isAtLeast(parseVersion(name) ?? version, recentFrom);
  return !isAtLeast(version, recentFrom) && versions.some((row) => isRecent(row) && supports(row, release));
}

/** The minor versions after one and before another. The table says with which minor a major version ends. */
export function minorsBetween({ versions }: AddOn, from: Version, to: Version): string[] {
  const known = [...versions.map(([name]) => parseVersion(name) ?? from), from];
  const majors = [...new Set([...known, to].map(([major]) => major))].sort((left, right) => left - right);
  return majors
    .filter((major) => from[0] <= major && major <= to[0])
    .flatMap((major) => {
      const first = major === from[0] ? from[1] + 1 : 0;
      const last =
        major === to[0] ? to[1] - 1 : Math.max(...known.filter(([of]) => of === major).map(([, minor]) => minor));
      return Array.from({ length: last - first + 1 }, (_, index) => `${major}.${first + index}`);
    });
}

export function supports([, first, last = Infinity]: SupportRow, release: Release): boolean {
  return (first ?? 0) <= release && release <= last;
}

/** The add-on that an image belongs to, under any registry, and its version if the tag gives one. */
export function recogniserOf(
  addOns: readonly AddOn[],
): (image: string) => { addOn: AddOn; version?: Version } | undefined {
  // Mirrors that allow no nested paths turn `cilium/cilium` into `mirrored-cilium-cilium`.
  const flatten = (path: string): string => `-${path.replaceAll('/', '-')}`;
  const endings = addOns.flatMap((addOn) => addOn.images.map((image) => ({ addOn, ending: flatten(image) })));
  // A cluster has thousands of images, so each is compared only with the endings that share its last word.
  const lastWordOf = (name: string): string => name.slice(Math.max(name.lastIndexOf('-'), name.lastIndexOf('/')) + 1);
  const byLastWord = groupBy(endings, ({ ending }) => lastWordOf(ending));
  const byName = new Map(addOns.flatMap((addOn) => (addOn.alsoNamed ?? []).map((name) => [name, addOn])));
  const addOnAt = (path: string): AddOn | undefined =>
    byLastWord.get(lastWordOf(path))?.find(({ ending }) => flatten(path).endsWith(ending))?.addOn ??
    byName.get(path.slice(path.lastIndexOf('/') + 1));
  return (image) => {
    const [reference = ''] = image.split('@');
    const colon = reference.indexOf(':', reference.lastIndexOf('/'));
    const path = colon < 0 ? reference : reference.slice(0, colon);
    const addOn = addOnAt(path) ?? addOnAt(path.replace(/-(amd64|arm64|arm|ppc64le|s390x|fips)$/, ''));
    if (!addOn) return undefined;
    const tagged = colon < 0 ? undefined : parseVersion(reference.slice(colon + 1));
    if (!tagged || !addOn.majorOfTag) return { addOn, version: tagged };
    const major = addOn.majorOfTag[tagged[0]];
    return { addOn, version: major === undefined ? undefined : [major, tagged[1]] };
  };
}
