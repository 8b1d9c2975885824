import { apiName, type ApiId } from '../catalog/api-id.js';
import { regexLiteral } from '../text/escape.js';
import { pathPattern, type Tracking } from './tracking.js';

// The API server always writes these fields first and in this order. Any other line is parsed.
const UP_TO_URI = String.raw`\{"kind":"Event","apiVersion":"audit\.k8s\.io/v1","level":"\w*","auditID":"[^"\n]*","stage":"\w*","requestURI":"`;
const UP_TO_USERNAME = String.raw`[^"\n]*","verb":"\w*","user":\{"username":"`;
const UNESCAPED_NAME = String.raw`[ !#-[\]-~]{1,255}"`;

// V8 finds up to six characters by their first, so each mark is that short and starts with one that is rare in logs.
const DEPRECATED_MARK = '/depre';
const WEBHOOK_MARK = 'webhoo';
const EVENT_MARK = 'URI":"';

const MOST_USERS = 500;
const [RETURN, CLOSE_BRACE] = Buffer.from('\r}');

/**
 * Tells, without parsing, which lines of a native log cannot matter. Calls to replacements are the bulk of a log,
 * and matter only once their user has called an old API, so the filter widens as such callers appear.
 */
export class Prefilter {
  /** Lines passed over so far. Each was a whole audit event. */
  skipped = 0;
  readonly #tracking: Tracking;
  readonly #successors = new Map<string, ApiId>();
  readonly #users = new Set<string>();
  #anyUser = false;
  #irrelevantStart?: RegExp;
  #lastSkipped?: string;
  #marks = { text: '', from: 0, deprecated: -1, failedOpen: -1 };

  constructor(tracking: Tracking) {
    this.#tracking = tracking;
  }

  /** Lets through a user's calls to the replacements of an API. Returns whether any were held back until now. */
  admit(api: ApiId, username: string): boolean {
    const successors = this.#tracking.apis.get(apiName(api))?.successors ?? [];
    if (successors.length === 0) return false;
    const isNewUser = !this.#anyUser && !this.#users.has(username);
    if (isNewUser) this.#anyUser = this.#users.add(username).size >= MOST_USERS;
    const known = this.#successors.size;
    for (const successor of successors) this.#successors.set(apiName(successor), successor);
    const widened = isNewUser || this.#successors.size > known;
    if (widened) this.#irrelevantStart = undefined;
    return widened;
  }

  /** Lets through every call to a replacement, for input that is out of order. */
  admitAll(): void {
    if (this.#anyUser && this.#successors.size === this.#tracking.successors.size) return;
    this.#anyUser = true;
    for (const [name, successor] of this.#tracking.successors) this.#successors.set(name, successor);
    this.#irrelevantStart = undefined;
  }

  /** Returns the end of the run of lines from `start` that cannot matter. */
  skip(text: string, start: number): number {
    const irrelevantStart = (this.#irrelevantStart ??= this.#compile());
    let previous = start;
    let at = start;
    for (let limit: number | undefined; ; this.skipped++) {
      irrelevantStart.lastIndex = at;
      if (!irrelevantStart.test(text)) break;
      const uri = irrelevantStart.lastIndex;
      const end = text.indexOf('\n', uri);
      if (end < 0 || end >= (limit ??= this.#nextMark(text, start)) || !isOneWholeEvent(text, uri, end)) break;
      previous = at;
      at = end + 1;
    }
    if (at > start) this.#lastSkipped = text.slice(previous, at);
    return at;
  }

  /** The line passed over last, once. Parsing it now and then shows what time the log covers. */
  takeSample(): string | undefined {
    const line = this.#lastSkipped;
    this.#lastSkipped = undefined;
    return line;
  }

  /** Matches the start of an event, unless its path is an old API's, or a replacement's with an admitted user. */
  #compile(): RegExp {
    const admitted = [...this.#users].map(regexLiteral).join('|');
    const byOtherUser = this.#anyUser ? '(?!)' : `${UP_TO_USERNAME}(?!(?:${admitted})")${UNESCAPED_NAME}`;
    const old = pathPattern(this.#tracking.apis.values());
    const replacement = `${pathPattern(this.#successors.values())}(?!${byOtherUser})`;
    return new RegExp(`${UP_TO_URI}(?!/apis?/(?:${old}|${replacement}))`, 'y');
  }

  /** Where the next annotation of interest is. Each is searched for once, however often `skip` is interrupted. */
  #nextMark(text: string, start: number): number {
    if (start < this.#marks.from || text !== this.#marks.text) {
      this.#marks = { text, from: start, deprecated: -1, failedOpen: -1 };
    }
    const marks = this.#marks;
    marks.from = start;
    if (marks.deprecated < start) marks.deprecated = indexOrEnd(text, DEPRECATED_MARK, start);
    if (marks.failedOpen < start) marks.failedOpen = nextFailedOpen(text, start);
    return Math.min(marks.deprecated, marks.failedOpen);
  }
}

/** A line can be cut short, or run into the next event after a crash. */
function isOneWholeEvent(text: string, uri: number, end: number): boolean {
  const last = text.charCodeAt(end - 1) === RETURN ? end - 2 : end - 1;
  return text.charCodeAt(last) === CLOSE_BRACE && indexOrEnd(text, EVENT_MARK, uri) > end;
}

/** Finds `failed-open.mutation.webhook.admission.k8s.io/…` and its validating twin. */
function nextFailedOpen(text: string, start: number): number {
  let at = indexOrEnd(text, WEBHOOK_MARK, start);
  while (at < text.length && !text.slice(Math.max(0, at - 24), at).includes('failed-open.')) {
    at = indexOrEnd(text, WEBHOOK_MARK, at + 1);
  }
  return at;
}

function indexOrEnd(text: string, mark: string, start: number): number {
  const index = text.indexOf(mark, start);
  return index < 0 ? text.length : index;
}
