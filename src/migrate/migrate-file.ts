import { describeObject } from '../api/finding.js';
import type { Release } from '../catalog/release.js';
import { embeddedIn } from '../manifests/embedded.js';
import { itemsAt, textAt } from '../yaml/fields.js';
import type { InputFile } from '../manifests/files.js';
import { identityOf, isTemplate, listedKindOf, objectsIn, type ManifestObject } from '../manifests/objects.js';
import { YamlStream, type ParsedDocument } from '../yaml/stream.js';
import { Moves } from './conversion.js';
import { migrateObject, type Outcome } from './migrate-object.js';
import { rewrite } from './rewrite/rewrite.js';

export interface ObjectOutcome extends Outcome {
  /** Such as `app.yaml:12: Ingress shop/front`. */
  readonly subject: string;
}

export interface MigratedFile {
  readonly text: string;
  readonly hasObjects: boolean;
  readonly outcomes: readonly ObjectOutcome[];
  /** If there is any error, the text is left as it was. */
  readonly errors: readonly string[];
}

interface Job {
  readonly name: string;
  readonly stream: YamlStream;
  readonly target: Release;
  readonly holdOn: (object: ManifestObject) => string | undefined;
}

const EMBEDDED = 'it is inside another object or in Helm values, which may complete or patch it: convert it by hand';
const CONVERT_TEMPLATE =
  'if this is a Helm template, convert it by hand and pass --exclude templates; `helm template CHART | apiaudit fix -` shows what has to change';
const UNSAFE_LAYOUT = 'its YAML is laid out in a way that cannot be edited safely: convert it by hand';

export function migrateFile(
  { name, text }: Pick<InputFile, 'name' | 'text'>,
  target: Release,
  holdOn: Job['holdOn'] = () => undefined,
): MigratedFile {
  const stream = new YamlStream(name, text, { templateAdvice: CONVERT_TEMPLATE });
  const outcomes: ObjectOutcome[] = [];
  let migrated = '';
  let copiedTo = 0;
  let hasObjects = false;
  for (const document of stream.documents()) {
    hasObjects ||= objectsIn(document.value).length > 0;
    const moves = new Moves();
    const found = migrateDocument(document, moves, { name, stream, target, holdOn });
    const isChanged = found.some(({ change }) => change !== undefined);
    const edit = isChanged ? rewrite(text, document, stream.evaluator, moves) : undefined;
    if (edit) {
      migrated += text.slice(copiedTo, edit.start) + edit.text;
      copiedTo = edit.end;
    }
    for (const outcome of found) {
      const isLost = outcome.change !== undefined && !edit;
      outcomes.push(isLost ? { subject: outcome.subject, notes: [], needs: [UNSAFE_LAYOUT] } : outcome);
    }
  }
  if (stream.errors.length > 0) return { text, hasObjects, outcomes: [], errors: stream.errors };
  return { text: migrated + text.slice(copiedTo), hasObjects, outcomes, errors: [] };
}

function migrateDocument(
  { value }: ParsedDocument,
  moves: Moves,
  { name, stream, target, holdOn }: Job,
): ObjectOutcome[] {
  const migrate = (object: ManifestObject, line: number, hold: string | undefined): ObjectOutcome[] => {
    const subject = `${name}:${line}: ${describeObject(identityOf(object))}`;
    const outcome = migrateObject(object, target, moves, hold);
    return outcome ? [{ ...outcome, subject }] : [];
  };
  const objects = objectsIn(value);
  const wrappers = objects.length > 0 ? objects.map(({ fields }) => fields) : [value];
  const outcomes = [
    ...objects.flatMap((object) => migrate(object, stream.lineOf(object.fields, 'apiVersion'), holdOn(object))),
    ...wrappers.flatMap((wrapper) =>
      embeddedIn(wrapper, stream).flatMap((object) =>
        migrate(object, object.line, isTemplate(wrapper) && !object.inString ? undefined : EMBEDDED),
      ),
    ),
  ];
  if (outcomes.some(({ change }) => change !== undefined)) updateTypedLists(objects);
  return outcomes;
}

/** A list such as a RoleList follows its items to their new version. */
function updateTypedLists(objects: readonly ManifestObject[]): void {
  for (const list of new Set(objects.map((object) => object.list))) {
    if (!list || listedKindOf(list) === undefined) continue;
    const [version, ...others] = new Set(itemsAt(list, 'items').map((item) => textAt(item, 'apiVersion')));
    if (version !== undefined && others.length === 0) list.apiVersion = version;
  }
}
