import { apiName, apiVersionOf, type ApiId } from '../catalog/api-id.js';
import { fingerprintOf, scannerOf, UNCLEAR, type Fingerprint, type LineScanner } from './line-scanner.js';
import type { Tracking } from './tracking.js';

const MOST_USERS = 500;

/**
 * Tells, without decoding them, which lines of a native log cannot matter. Calls to replacements are the bulk of a
 * log, and matter only once their user has called an old API, so the filter widens as such callers appear.
 */
export class Prefilter {
  /** Lines passed over so far. Each was a whole audit event. */
  skipped = 0;
  readonly #tracking: Tracking;
  readonly #oldApis: ReadonlySet<Fingerprint>;
  readonly #successors = new Admitted();
  readonly #users = new Admitted();
  #anyUser = false;
  #lastSkipped?: string;

  constructor(tracking: Tracking) {
    this.#tracking = tracking;
    this.#oldApis = new Set([...tracking.apis.values()].map(pathOf).map(fingerprintOf));
  }

  /** Lets through a user's calls to the replacements of an API. Returns whether any were held back until now. */
  admit(api: ApiId, username: string): boolean {
    const successors = this.#tracking.apis.get(apiName(api))?.successors ?? [];
    if (successors.length === 0) return false;
    const known = this.#users.size + this.#successors.size;
    if (!this.#anyUser) this.#users.add(username);
    this.#anyUser ||= this.#users.size >= MOST_USERS;
    for (const successor of successors) this.#successors.add(pathOf(successor));
    return this.#users.size + this.#successors.size > known;
  }

  /** Lets through every call to a replacement, for input that is out of order. */
  admitAll(): void {
    if (this.#anyUser && this.#successors.size === this.#tracking.successors.size) return;
    this.#anyUser = true;
    for (const successor of this.#tracking.successors.values()) this.#successors.add(pathOf(successor));
  }

  /** Returns the end of the run of lines from `start` that cannot matter. */
  skip(bytes: Buffer, start: number): number {
    const scanner = scannerOf(bytes);
    let previous = start;
    let at = start;
    for (let next = scanner.readLine(at); next !== UNCLEAR && !this.#mayMatter(scanner); next = scanner.readLine(at)) {
      this.skipped++;
      previous = at;
      at = next;
    }
    if (at > start) this.#lastSkipped = bytes.toString('utf8', bytes.indexOf('{', previous), at);
    return at;
  }

  /** The line passed over last, once. Parsing it now and then shows what time the log covers. */
  takeSample(): string | undefined {
    const line = this.#lastSkipped;
    this.#lastSkipped = undefined;
    return line;
  }

  #mayMatter(scanner: LineScanner): boolean {
    const api = scanner.apiOfLine();
    if (api === UNCLEAR || this.#oldApis.has(api)) return true;
    if (!this.#successors.mayHave(api)) return false;
    const user = scanner.userOfLine();
    return this.#anyUser || user === UNCLEAR || this.#users.mayHave(user);
  }
}

/** A set that is counted exactly, and searched by fingerprint. */
class Admitted {
  readonly #texts = new Set<string>();
  readonly #fingerprints = new Set<Fingerprint>();

  get size(): number {
    return this.#texts.size;
  }

  add(text: string): void {
    if (!this.#texts.has(text)) this.#fingerprints.add(fingerprintOf(text));
    this.#texts.add(text);
  }

  mayHave(fingerprint: Fingerprint): boolean {
    return this.#fingerprints.has(fingerprint);
  }
}

function pathOf(api: ApiId): string {
  return `${apiVersionOf(api)}/${api.resource}`;
}
