import { apiName, type ApiId } from '../catalog/api-id.js';
import { pathPattern, type Tracking } from './tracking.js';

// The API server always writes these fields first and in this order. Any other line is parsed.
const HEAD = /\{"kind":"Event","apiVersion":"[^"\n]*","level":"\w*","auditID":"[^"\n]*","stage":"\w*","requestURI":"/y;
const PLAIN_USERNAME = /[^"\n]*","verb":"\w*","user":\{"username":"([ !#-[\]-~]{1,256})"/y;

// Each starts with a character that is rare in logs, which is what makes a search fast.
const DEPRECATED_MARK = 'precated":';
const FAILED_OPEN_MARK = 'failed-open.';
const EVENT_MARK = 'URI":"';

const MOST_USERS = 10_000;
const [RETURN, CLOSE_BRACE] = Buffer.from('\r}');

/**
 * Tells, without parsing, which lines of a native log cannot matter. Calls to replacements are the bulk of a log,
 * and matter only once their user has called an old API, so the filter widens as such callers appear.
 */
export class Prefilter {
  /** Lines passed over so far. Each was a whole audit event. */
  skipped = 0;
  readonly #tracking: Tracking;
  readonly #oldPath: RegExp;
  readonly #successors = new Map<string, ApiId>();
  readonly #users = new Set<string>();
  #successorPath = pathMatcher([]);
  #anyUser = false;
  #marks = { text: '', from: 0, deprecated: -1, failedOpen: -1 };

  constructor(tracking: Tracking) {
    this.#tracking = tracking;
    this.#oldPath = pathMatcher(tracking.apis.values());
  }

  /** Lets through a user's calls to the replacements of an API. Returns whether any were held back until now. */
  admit(api: ApiId, username: string): boolean {
    const successors = this.#tracking.apis.get(apiName(api))?.successors ?? [];
    if (successors.length === 0) return false;
    const isNewUser = !this.#anyUser && !this.#users.has(username);
    if (isNewUser) this.#anyUser = this.#users.add(username).size >= MOST_USERS;
    return this.#addSuccessors(successors) || isNewUser;
  }

  /** Lets through every call to a replacement, for input that is out of order. */
  admitAll(): void {
    if (this.#anyUser && this.#successors.size === this.#tracking.successors.size) return;
    this.#anyUser = true;
    this.#addSuccessors([...this.#tracking.successors.values()]);
  }

  /** Returns the end of the run of lines from `start` that cannot matter. It leaves the last whole line of the text. */
  skip(text: string, start: number): number {
    HEAD.lastIndex = start;
    if (!HEAD.test(text)) return start;
    // Parsing a line of every slice shows what time the log covers.
    const lastLine = text.lastIndexOf('\n', text.lastIndexOf('\n') - 1) + 1;
    const limit = Math.min(lastLine, this.#nextMark(text, start));
    for (let at = start; ; this.skipped++) {
      const end = text.indexOf('\n', at);
      HEAD.lastIndex = at;
      if (end < 0 || end >= limit || !HEAD.test(text)) return at;
      if (!isOneWholeEvent(text, HEAD.lastIndex, end) || this.#matters(text, HEAD.lastIndex)) return at;
      at = end + 1;
    }
  }

  #matters(text: string, uri: number): boolean {
    this.#oldPath.lastIndex = this.#successorPath.lastIndex = PLAIN_USERNAME.lastIndex = uri;
    if (this.#oldPath.test(text)) return true;
    if (!this.#successorPath.test(text)) return false;
    const username = this.#anyUser ? undefined : PLAIN_USERNAME.exec(text)?.[1];
    return username === undefined || this.#users.has(username);
  }

  /** Where the next annotation of interest is. Each is searched for once, however often `skip` is interrupted. */
  #nextMark(text: string, start: number): number {
    if (start < this.#marks.from || text !== this.#marks.text) {
      this.#marks = { text, from: start, deprecated: -1, failedOpen: -1 };
    }
    const marks = this.#marks;
    marks.from = start;
    if (marks.deprecated < start) marks.deprecated = indexOrEnd(text, DEPRECATED_MARK, start);
    if (marks.failedOpen < start) marks.failedOpen = indexOrEnd(text, FAILED_OPEN_MARK, start);
    return Math.min(marks.deprecated, marks.failedOpen);
  }

  #addSuccessors(successors: readonly ApiId[]): boolean {
    const before = this.#successors.size;
    for (const successor of successors) this.#successors.set(apiName(successor), successor);
    if (this.#successors.size === before) return false;
    this.#successorPath = pathMatcher(this.#successors.values());
    return true;
  }
}

function pathMatcher(apis: Iterable<ApiId>): RegExp {
  return new RegExp(`/apis?/${pathPattern(apis)}`, 'y');
}

/** A line can be cut short, or run into the next event after a crash. */
function isOneWholeEvent(text: string, uri: number, end: number): boolean {
  const last = text.charCodeAt(end - 1) === RETURN ? end - 2 : end - 1;
  return text.charCodeAt(last) === CLOSE_BRACE && indexOrEnd(text, EVENT_MARK, uri) > end;
}

function indexOrEnd(text: string, mark: string, start: number): number {
  const index = text.indexOf(mark, start);
  return index < 0 ? text.length : index;
}
