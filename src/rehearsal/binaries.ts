import { existsSync, readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { formatRelease, parseRelease, releasesBetween, type Release } from '../catalog/release.js';
import { InputError } from '../errors.js';
import { shellCommand } from '../text/escape.js';

/** The programs of one release. */
export interface Binaries {
  readonly release: Release;
  readonly apiServer: string;
  readonly etcd: string;
}

/** The releases that a rehearsal runs, in order. Some in between may be missing. */
export interface UpgradePath {
  readonly today: Binaries;
  readonly hops: readonly Binaries[];
  readonly target: Binaries;
}

/** As Go and so the envtest archives name it: `linux-amd64`. */
export const PLATFORM = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;

/** Sorts names that begin with a version: newest first, with any final release ahead of any candidate. */
export function newestFirst(left: string, right: string): number {
  const isCandidate = (name: string): number => Number(/-(alpha|beta|rc)/.test(name));
  return isCandidate(left) - isCandidate(right) || right.localeCompare(left, 'en', { numeric: true });
}

/** The newest patch of a release, among the folders of `root`. */
export function findBinaries(root: string, release: Release): Binaries | undefined {
  // setup-envtest keeps its releases one level down.
  for (const parent of [root, join(root, 'k8s')].filter(isFolder)) {
    const names = readdirSync(parent).filter((name) => parseRelease(name) === release && isForThisMachine(name));
    for (const name of names.sort(newestFirst)) {
      const [apiServer, etcd] = ['kube-apiserver', 'etcd'].map((program) =>
        [resolve(parent, name, program), resolve(parent, name, 'bin', program)].find((path) => existsSync(path)),
      );
      if (apiServer !== undefined && etcd !== undefined) return { release, apiServer, etcd };
    }
  }
  return undefined;
}

function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

function isForThisMachine(folder: string): boolean {
  return folder.endsWith(PLATFORM) || !/-(linux|darwin|windows)-\w+$/.test(folder);
}

export function upgradePathIn(root: string, first: Release, last: Release): UpgradePath {
  const needed = (release: Release): Binaries => {
    const binaries = findBinaries(root, release);
    if (binaries) return binaries;
    const version = formatRelease(release);
    const command = shellCommand('setup-envtest', 'use', `${version}.x`, '--bin-dir', root);
    throw new InputError(
      `${root} has no folder ${version}.* with kube-apiserver and etcd in it. Use --download, or fetch it with: ${command}`,
    );
  };
  const [today, target] = [needed(first), needed(last)];
  const between = releasesBetween(first + 1, last - 1).flatMap((release) => findBinaries(root, release) ?? []);
  return { today, hops: [...between, target], target };
}
