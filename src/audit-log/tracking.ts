import { apiName, apiVersionOf, type ApiId } from '../catalog/api-id.js';
import { groupBy } from '../collections/group-by.js';
import type { TrackedApi } from '../evidence/calls.js';
import { regexLiteral } from '../text/escape.js';

/**
 * Stands for `?`. V8 unrolls up to three repeats, and compiles all that follows for each, while `*` would make the
 * search of a long path quadratic. A path that repeats a segment is only parsed needlessly, or taken for a gap.
 */
const OPTIONAL = '{0,4}';
/** What stands before the group in a URL, or in GKE's name for a resource. */
const PATH_START = `^(?:/apis?/|core/)${OPTIONAL}`;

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
    this.#pathOfSuccessor = new RegExp(PATH_START + pathPattern([...this.successors.values()]));
    const exactPaths = [...groupBy(apis, apiVersionOf).values()].map(pathPattern);
    this.#mention = new RegExp([...exactPaths, String.raw`k8s\.io/deprecated`].join('|'));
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

/**
 * A regular expression source for a path, from the group on, with any of these versions and any of these resources.
 * One that paired them would take longer to compile than it saves.
 */
function pathPattern(apis: readonly ApiId[]): string {
  const [versions, resources] = [anyOf(apis.map(apiVersionOf)), anyOf(apis.map(({ resource }) => resource))];
  return `${versions}/(?:watch/)${OPTIONAL}(?:namespaces/[^/"]+/)${OPTIONAL}${resources}(?![a-z])`;
}

function anyOf(words: readonly string[]): string {
  return words.length === 0 ? '(?!)' : `(?:${[...new Set(words)].map(regexLiteral).join('|')})`;
}
