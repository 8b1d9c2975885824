import { isUtf8 } from 'node:buffer';
import { createReadStream, existsSync, readdirSync, readFileSync, realpathSync, statSync, type Dirent } from 'node:fs';
import { join, normalize } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import picomatch from 'picomatch';
import { InputError, messageOf } from '../errors.js';
import { compareText } from '../text/compare.js';
import { leavesRepository } from './repository.js';

export const STDIN_NAME = '<stdin>';
export const MAX_FILE_MIB = 32;
export const MANIFEST_FILE = /\.(ya?ml|json)$/i;

const SKIPPED_FOLDERS = new Set(['.git', 'node_modules', 'vendor']);
const BYTE_ORDER_MARK = '\uFEFF';

export interface InputFile {
  /** The path as the user would write it, or `STDIN_NAME`. */
  readonly name: string;
  /** Without its byte-order mark. */
  readonly text: string;
  readonly byteOrderMark: string;
  /** Found in a folder, as opposed to named outright. */
  readonly inFolder: boolean;
}

export interface Selection {
  /** Which files to read in a folder. A file that is named outright is always read. */
  readonly wanted: (path: string) => boolean;
  /** Files and folders within a folder that are read some other way. */
  readonly skipped?: (path: string) => boolean;
  /** Globs of files and folders to leave out of a folder. */
  readonly exclude?: readonly string[];
  /** A link is followed only to somewhere within one of these. */
  readonly within?: readonly string[];
}

class NotText extends InputError {
  /** Whether it has a word that marks a manifest or a kustomization, be it in Latin-1 or UTF-16. */
  readonly mayBeManifest: boolean;

  constructor(bytes: Buffer) {
    super('it is not UTF-8 text; save it as UTF-8');
    this.mayBeManifest = /apiVersion|kind|resources/.test(bytes.toString('latin1').replaceAll('\0', ''));
  }
}

/** The files under some paths, each read once and in a stable order. What cannot be read is noted, not thrown. */
export class InputFiles {
  readonly errors: string[] = [];
  /** Files in folders that were not wanted. */
  unwanted = 0;
  /** Links that were not followed. */
  readonly outside: string[] = [];
  readonly #seen = new Set<string>();
  readonly #wanted: Selection['wanted'];
  readonly #isExcluded: (path: string) => boolean;
  readonly #isSkipped: (path: string) => boolean;
  readonly #within?: readonly string[];

  constructor({ wanted, skipped = () => false, exclude = [], within }: Selection) {
    this.#isSkipped = skipped;
    this.#within = within;
    this.#wanted = wanted;
    const globs = exclude.filter(Boolean).map((glob) => normalize(glob).replace(/\/$/, ''));
    const atAnyDepth = globs.flatMap((glob) => [glob, `**/${glob}`]);
    this.#isExcluded = picomatch(atAnyDepth, { dot: true });
  }

  async *read(paths: readonly string[]): AsyncGenerator<InputFile> {
    for (const path of new Set(paths)) yield* this.#visit(path);
  }

  async *#visit(path: string, entry?: Dirent): AsyncGenerator<InputFile> {
    const name = path === '-' && !entry ? STDIN_NAME : normalize(path);
    try {
      if (name === STDIN_NAME) {
        yield { name, inFolder: false, ...(await decode(process.stdin)) };
        return;
      }
      // Synchronous calls are faster for thousands of small files, as each asynchronous one waits for a thread.
      const stats = entry && !entry.isSymbolicLink() ? entry : statSync(path);
      if (entry && !stats.isDirectory() && !(stats.isFile() && this.#wanted(path))) {
        this.unwanted++;
        return;
      }
      const mayBeLink = entry ? entry.isSymbolicLink() : !stats.isFIFO();
      if (mayBeLink && this.#within?.every((root) => leavesRepository(path, root))) {
        this.outside.push(name);
        return;
      }
      // A pipe, as in `<(helm template .)`, has no real path.
      const identity = stats.isFIFO() ? path : realpathSync.native(path);
      if (this.#seen.has(identity)) return;
      this.#seen.add(identity);
      if (stats.isDirectory()) yield* this.#visitFolder(path);
      else yield { name, inFolder: entry !== undefined, ...(await decode(contentOf(path))) };
    } catch (error) {
      const isForeign = error instanceof NotText && !error.mayBeManifest && MANIFEST_FILE.test(path);
      if (entry && (isForeign || (entry.isSymbolicLink() && !this.#wanted(path)))) this.unwanted++;
      else this.errors.push(`${name}: ${causeOf(error)}`);
    }
  }

  async *#visitFolder(folder: string): AsyncGenerator<InputFile> {
    const entries = readdirSync(folder, { withFileTypes: true });
    for (const entry of entries.sort((left, right) => compareText(left.name, right.name))) {
      const path = join(folder, entry.name);
      if (SKIPPED_FOLDERS.has(entry.name) || this.#isExcluded(path.replace(/^(\.\.\/)+/, ''))) continue;
      if (!this.#isSkipped(path)) yield* this.#visit(path, entry);
    }
  }
}

/** The wanted files under some paths. Pipes are left unread, and errors are left to whoever reads the paths in full. */
export async function findFiles(paths: readonly string[], selection: Selection): Promise<InputFile[]> {
  const roots = paths.filter((path) => path !== '-' && (isFolder(path) || selection.wanted(path)));
  const found: InputFile[] = [];
  for await (const file of new InputFiles(selection).read(roots)) found.push(file);
  return found;
}

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** A pipe has no size, and a large file may pass the limit, so those are read a part at a time. */
function contentOf(path: string): Iterable<Buffer> | AsyncIterable<Buffer> {
  const stats = statSync(path);
  return stats.isFile() && stats.size < 2 ** 20 ? [readFileSync(path)] : createReadStream(path);
}

async function decode(
  stream: Iterable<Buffer> | AsyncIterable<Buffer>,
): Promise<Pick<InputFile, 'text' | 'byteOrderMark'>> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MAX_FILE_MIB * 2 ** 20) throw new InputError(`it is larger than the limit of ${MAX_FILE_MIB} MiB`);
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  if (!isUtf8(bytes) || bytes.includes(0)) throw new NotText(bytes);
  const text = bytes.toString();
  const byteOrderMark = text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '';
  return { text: text.slice(byteOrderMark.length), byteOrderMark };
}

/** Why a file could not be read or written, without the path that Node.js adds. */
export function causeOf(error: unknown): string {
  const { errno = 0 } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno)?.[1] ?? messageOf(error);
}

/** JSON with no sign of a Kubernetes object is some other tool's, and may well be in a dialect with comments. */
export function isForeignJson({ name, text }: InputFile): boolean {
  return name.endsWith('.json') && !/apiVersion|"(kind|resourceVersion|creationTimestamp)"/.test(text);
}
