import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { extract } from 'tar-stream';
import * as z from 'zod';
import { formatRelease, parseRelease, releasesBetween, type Release } from '../catalog/release.js';
import { failWith, InputError, validate } from '../errors.js';
import { parseYaml } from '../yaml/read.js';
import { findBinaries, newestFirst, PLATFORM, upgradePathIn, type UpgradePath } from './binaries.js';
import { describe, fetchBytes } from './fetch-bytes.js';
import { Workspace } from '../processes/workspace.js';

const PROGRAMS = ['kube-apiserver', 'etcd'];
const MAX_INDEX_BYTES = 16 * 2 ** 20;
const MAX_ARCHIVE_BYTES = 1024 * 2 ** 20;

const archiveSchema = z.object({
  hash: z.string(),
  selfLink: z.string().refine((link) => URL.canParse(link, 'https://index.example'), 'must be a URL'),
});
const indexSchema = z.object({
  releases: z.record(z.string().regex(/^v\d+\.\d+\.\d+[\w.-]*$/), z.record(z.string(), archiveSchema)),
});

interface Archive {
  /** `1.34.1`. */
  readonly version: string;
  readonly url: URL;
  readonly sha512: string;
}

export function defaultCache(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'apiaudit', 'envtest');
}

/** Fetches the envtest archives of the releases that are not cached yet. If all are cached, it sends no request. */
export async function downloadUpgradePath(
  index: URL,
  first: Release,
  last: Release,
  cache: string,
  onProgress: (activity: string) => void,
): Promise<UpgradePath> {
  const missing = releasesBetween(first, last).filter((release) => !findBinaries(cache, release));
  const offered = missing.length > 0 ? await readIndex(index) : [];
  const archives = missing.flatMap((release) => {
    const archive = offered.find(({ version }) => parseRelease(version) === release);
    if (archive || (release !== first && release !== last)) return archive ?? [];
    throw new InputError(
      `${describe(index)} lists no ${formatRelease(release)} for ${PLATFORM}. Put its kube-apiserver and etcd in ` +
        `${join(cache, formatRelease(release))}, or name another index with --index`,
    );
  });
  for (const archive of archives) {
    onProgress(`Downloading ${archive.version}`);
    await install(archive, cache);
  }
  return upgradePathIn(cache, first, last);
}

/** The archives for this machine, newest first. */
async function readIndex(index: URL): Promise<Archive[]> {
  const content = parseYaml(await text(fetchBytes(index, MAX_INDEX_BYTES)));
  const { releases } = validate(indexSchema, content, `${describe(index)} is not an index of envtest releases`);
  return Object.entries(releases)
    .sort(([left], [right]) => newestFirst(left, right))
    .flatMap(([tag, files]) => {
      const file = files[`envtest-${tag}-${PLATFORM}.tar.gz`];
      return file ? { version: tag.slice(1), url: new URL(file.selfLink, index), sha512: file.hash.toLowerCase() } : [];
    });
}

/** Nothing is unpacked before its hash is checked, and nothing enters the cache before it is whole. */
async function install({ version, url, sha512 }: Archive, cache: string): Promise<void> {
  await mkdir(cache, { recursive: true });
  const workspace = new Workspace(cache);
  try {
    const [file, unpacked] = [join(workspace.folder, 'archive'), join(workspace.folder, 'unpacked')];
    await pipeline(fetchBytes(url, MAX_ARCHIVE_BYTES), createWriteStream(file));
    const hash = createHash('sha512');
    for await (const chunk of createReadStream(file) as AsyncIterable<Buffer>) hash.update(chunk);
    if (hash.digest('hex') !== sha512) {
      throw new InputError(`${describe(url)} does not have the SHA-512 hash that the index gives for it`);
    }
    await unpack(file, unpacked).catch(failWith(`cannot unpack ${describe(url)}`));
    const destination = join(cache, `${version}-${PLATFORM}`);
    await mkdir(destination, { recursive: true });
    for (const name of PROGRAMS) await rename(join(unpacked, name), join(destination, name));
  } finally {
    await workspace.close();
  }
}

/** Only the two programs are taken, so no path in the archive decides where anything is written. */
async function unpack(file: string, folder: string): Promise<void> {
  await mkdir(folder);
  const entries = extract();
  const writePrograms = async (): Promise<void> => {
    for await (const entry of entries) {
      const name = basename(entry.header.name);
      if (entry.header.type !== 'file' || !PROGRAMS.includes(name)) entry.resume();
      else await pipeline(entry, createWriteStream(join(folder, name), { mode: 0o755 }));
    }
  };
  await Promise.all([pipeline(createReadStream(file), createGunzip(), entries), writePrograms()]);
  const absent = PROGRAMS.find((name) => !existsSync(join(folder, name)));
  if (absent !== undefined) throw new Error(`it holds no ${absent}`);
}
