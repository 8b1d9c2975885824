import { apiName, apiVersionOf, type ApiId } from '../catalog/api-id.js';
import type { TrackedApi } from '../evidence/calls.js';
import { regexLiteral } from '../text/escape.js';

/** What stands before the group in a URL, or in GKE's name for a resource. */
const PATH_START = '^(?:/apis?/|core/)?';

/** The tracked APIs, indexed for the questions asked of every event. */
export class Tracking {
  readonly apis: ReadonlyMap<string, TrackedApi>;
  readonly successors: ReadonlyMap<string, ApiId>;
  readonly #pathOfApi: RegExp;
  readonly #pathOfSuccessor: RegExp;
  readonly #mention: RegExp;

  constructor(apis: readonly TrackedApi[]) {
    this.apis = new Map(apis.map((api) => [apiName(api), api]));
    this.successors = new Map(apis.flatMap((api) => api.successors).map((api) => [apiName(api), api]));
    this.#pathOfApi = new RegExp(PATH_START + pathPattern(apis));
    this.#pathOfSuccessor = new RegExp(PATH_START + pathPattern(this.successors.values()));
    this.#mention = new RegExp(`${pathPattern(apis)}|k8s\\.io/deprecated`);
  }

  /** Quicker than `targetOfPath`, and true of every path in which that finds a tracked API. */
  mayBeApi(path: string): boolean {
    return this.#pathOfApi.test(path);
  }

  mayBeSuccessor(path: string): boolean {
    return this.#pathOfSuccessor.test(path);
  }

  /** Whether text that cannot be parsed looks as if it recorded a call that matters. */
  isMentionedIn(text: string): boolean {
    return this.#mention.test(text);
  }
}

/** A regular expression source for the paths of these APIs, from the group on. */
function pathPattern(apis: Iterable<ApiId>): string {
  const resources = new Map<string, string[]>();
  for (const api of apis) {
    resources.set(apiVersionOf(api), [...(resources.get(apiVersionOf(api)) ?? []), regexLiteral(api.resource)]);
  }
  const paths = [...resources].map(
    ([apiVersion, names]) => `${regexLiteral(apiVersion)}/(?:watch/)?(?:namespaces/[^/"]+/)?(?:${names.join('|')})`,
  );
  return paths.length === 0 ? '(?!)' : `(?:${paths.join('|')})(?![a-z])`;
}
