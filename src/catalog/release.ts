import { InputError } from '../errors.js';

/** A Kubernetes release by its minor number: 1.32 is 32. */
export type Release = number;

/** The newest release whose removals the catalog knows for certain. Later ones are schedules. */
export const NEWEST_RELEASE: Release = 38;

const OLDEST_TARGET: Release = 15;

export type Target = Release | 'next';

export const TARGET_PATTERN = /^(next|v?[0-9]{1,2}\.[0-9]{1,3}(\.[0-9]+([-+][0-9A-Za-z.+-]+)?)?)$/;

export function formatRelease(release: Release): string {
  return `1.${release}`;
}

export function releasesBetween(first: Release, last: Release): Release[] {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

/** Reads `1.29`, `v1.29.3-eks-adc7111`, `v1.31.4+k3s1` and the like. */
export function parseRelease(version: string): Release | undefined {
  const minor = /^v?1\.(\d{1,3})(?!\d)/.exec(version)?.[1];
  return minor === undefined ? undefined : Number(minor);
}

/** The Kubernetes release under an OpenShift version such as `4.19`. */
export function parseOpenShiftRelease(version: string): Release | undefined {
  const [, major, minor] = /^v?([45])\.(\d{1,3})(?!\d)/.exec(version) ?? [];
  if (major === undefined) return undefined;
  if (major === '5') return Number(minor) + 36;
  // OpenShift 4.3 skipped Kubernetes 1.15.
  return Number(minor) + (Number(minor) >= 3 ? 13 : 12);
}

export function formatOpenShiftRelease(release: Release): string {
  if (release > 36) return `5.${release - 36}`;
  return `4.${release - (release >= 16 ? 13 : 12)}`;
}

export function parseTarget(text: string): Target {
  if (text === 'next') return text;
  const release = TARGET_PATTERN.test(text) ? (parseRelease(text) ?? parseOpenShiftRelease(text)) : undefined;
  // YAML reads an unquoted 1.30 as 1.3, for which nothing would be found.
  if (release !== undefined && release < OLDEST_TARGET) {
    throw new InputError(`"${text}" is too old to be a target. In YAML, put one such as "1.30" in quotes`);
  }
  if (release !== undefined) return release;
  throw new InputError(
    `"${text}" is not a target: use next, a Kubernetes release such as 1.32, or an OpenShift one such as 4.19`,
  );
}

/** What to say of a target that names a patch, as only its minor release is judged. */
export function patchNotice(target: string): string | undefined {
  const [, minor] = /^v?(\d+\.\d+)\.\d/.exec(target) ?? [];
  return (
    minor &&
    `The target ${target} was judged as ${minor}. Bugs of that one patch were not checked: read its release notes.`
  );
}

export class TargetPassedError extends InputError {
  constructor(
    target: Release,
    readonly clusterRelease: Release,
  ) {
    super(`target ${formatRelease(target)} is below the cluster's version, ${formatRelease(clusterRelease)}`);
  }
}

/** The release that a target means for a cluster, or for files when there is no cluster. */
export function resolveTarget(target: Target, clusterRelease: Release | undefined): Release {
  if (target === 'next') return clusterRelease === undefined ? NEWEST_RELEASE : clusterRelease + 1;
  if (clusterRelease !== undefined && target < clusterRelease) throw new TargetPassedError(target, clusterRelease);
  return target;
}
