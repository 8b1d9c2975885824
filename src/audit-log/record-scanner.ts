import { Word } from '../text/word.js';
import { targetOfPath, type RequestTarget } from './audit-event.js';
import { pathOfResourceName } from './formats/gke.js';

// A cloud's export wraps an event, often as text within JSON, or has fields of its own. This finds the few values that
// decide whether a record is worth parsing. Inside a JSON string, their quotes are escaped.

const QUOTE = 0x22;

/** A JSON key, and the pattern of its value. A look-alike has no value, so its record is parsed. */
class Key extends Word {
  readonly #value: RegExp;

  constructor(name: string, value: string) {
    super(name);
    this.#value = new RegExp(String.raw`(?<=${name})(\\?)": ?\1"${value}`, 'y');
  }

  matchesAt(text: string, offset: number): boolean {
    this.#value.lastIndex = offset;
    return offset >= 0 && this.#value.test(text);
  }

  /** Cuts the value out by its place, as `exec` would build an array for every record. */
  valueAt(text: string, offset: number): string | undefined {
    if (!this.matchesAt(text, offset)) return undefined;
    // The opening quote is at most three steps on, which is quicker to walk than `indexOf` is to call.
    let quote = offset + '":'.length;
    while (text.charCodeAt(quote) !== QUOTE) quote++;
    return text.slice(quote + 1, this.#value.lastIndex);
  }
}

// Each match ends where the wanted text does, and `\1` stands for the backslash that the key's quote had, if any.
const PLAIN_PATH = String.raw`/?[^"?%\\/]+(?:/[^"?%\\/]+)*(?=\?|\1")`;
const UTC_TIME = String.raw`2\d\d\d-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?=Z)`;
const PLAIN_NAME = String.raw`[\w:.@/-]{1,256}(?=\1")`;

interface Layout {
  readonly path: Key;
  readonly time: Key;
  readonly user: Key;
  /** Other services of GKE share its exports, and its layout. */
  readonly service?: Key;
  /** GKE names the API before the path too. An entry cut between the two is known by the next entry's payload. */
  readonly payload?: Word;
}

const USERNAME = new Key('username', PLAIN_NAME);
const LAYOUTS: readonly Layout[] = [
  { path: new Key('requestURI', PLAIN_PATH), time: new Key('stageTimestamp', UTC_TIME), user: USERNAME },
  { path: new Key('RequestUri', PLAIN_PATH), time: new Key('StageReceivedTime', UTC_TIME), user: USERNAME },
  {
    path: new Key('resourceName', PLAIN_PATH),
    time: new Key('timestamp', UTC_TIME),
    user: new Key('principalEmail', PLAIN_NAME),
    service: new Key('serviceName', String.raw`k8s\.io(?=\1")`),
    payload: new Word('protoPayload'),
  },
];

export interface ScannedRecord {
  /** The path of the URL, or GKE's name for the resource. */
  readonly path: string;
  /** In UTC and without the zone, so that it sorts as text. */
  readonly time: string;
  /** Undefined for a path that is no resource. */
  target(): RequestTarget | undefined;
  /** Undefined when only parsing can tell. */
  user(): string | undefined;
}

/** The records of an export are all alike, so the layout of the last one is tried first. */
export class RecordScanner {
  #layouts = LAYOUTS;

  /** Undefined unless the record is plainly one whole audit event, with no annotation of interest. */
  scan(text: string): ScannedRecord | undefined {
    for (const layout of this.#layouts) {
      const pathAt = layout.path.endIn(text, 0);
      if (pathAt < 0) continue;
      if (layout !== this.#layouts[0]) this.#layouts = [layout, ...LAYOUTS.filter((other) => other !== layout)];
      return scanAs(layout, text, pathAt);
    }
    return undefined;
  }
}

function scanAs(
  { path: pathKey, time: timeKey, user, service, payload }: Layout,
  text: string,
  pathAt: number,
): ScannedRecord | undefined {
  if (hasAnnotationOfInterest(text)) return undefined;
  const path = pathKey.valueAt(text, pathAt);
  const timeAt = timeKey.endIn(text, pathAt);
  const time = timeKey.valueAt(text, timeAt);
  if (path === undefined || time === undefined || !(text.endsWith('}') || text.endsWith('"'))) return undefined;
  // A second one may be in the request's body, or of the next event after one that was cut short.
  if (pathKey.endIn(text, pathAt) >= 0 || timeKey.endIn(text, timeAt) >= 0) return undefined;
  if (payload?.mayBeTwiceIn(text)) return undefined;
  if (service && !service.matchesAt(text, service.endIn(text, pathAt))) return undefined;
  if (!(service || path.startsWith('/'))) return undefined;
  return {
    path,
    time,
    target: () => targetOfPath(service ? pathOfResourceName(path) : path),
    user: () => user.valueAt(text, user.endIn(text, service ? 0 : pathAt)),
  };
}

/** `failed-open.….webhook.…` is first looked for by `webhook.`, as a search stops at every `f` but few `w`. */
function hasAnnotationOfInterest(text: string): boolean {
  return text.includes('k8s.io/deprecated') || (text.includes('webhook.') && text.includes('failed-open.'));
}
