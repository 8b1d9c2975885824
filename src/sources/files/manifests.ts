import { describeObject } from '../../api/finding.js';
import type { Location } from '../../api/report.js';
import { splitApiVersion } from '../../catalog/api-id.js';
import { typeOf } from '../../catalog/kinds.js';
import { TIGHTENINGS } from '../../catalog/validation/index.js';
import { groupBy } from '../../collections/group-by.js';
import { InputError } from '../../errors.js';
import type { Collector } from '../../evidence/collect/collector.js';
import { isStream, type Manifest } from '../../evidence/files.js';
import type { Subject } from '../../evidence/subject.js';
import { embeddedIn, hasPlaceholders, mayEmbed, type EmbeddedObject } from '../../manifests/embedded.js';
import { isEmpty, textAt, textsAt, valueAt } from '../../yaml/fields.js';
import type { InputFile } from '../../manifests/files.js';
import { misspellingOf } from '../../manifests/misspelling.js';
import { hasUntypedObject, identityOf, isTemplate, nameOf, objectsIn } from '../../manifests/objects.js';
import type { ManifestObject } from '../../manifests/objects.js';
import { YamlStream } from '../../yaml/stream.js';
import { quickParse } from '../../yaml/quick-parse.js';
import { describeProblem } from '../../manifests/validation/problem.js';
import { isPatch, problemsOf } from '../../manifests/validation/validate.js';
import { REVIEW_VERSIONS } from '../../manifests/validation/webhooks.js';
import type { ServiceVersion } from './bundles.js';
import { isGitOps, type GitOpsObject } from './gitops.js';
import type { Omissions } from './omissions.js';
import type { Rendered } from './render.js';
import { expandResourceSet, isResourceSet } from './resource-sets.js';
import { HELM_SOURCE } from './source-map.js';

const NODE_VERSIONS = ['kubeletVersion', 'containerRuntimeVersion', 'osImage', 'kernelVersion'];

/** Gives each object in a file to the collector that a cluster's objects go through, and adds what only a file shows. */
export class ManifestCollector {
  readonly serviceVersions: ServiceVersion[] = [];
  readonly gitOps: GitOpsObject[] = [];
  readonly #collector: Collector;
  readonly #omissions: Omissions;
  readonly #nodes = new Set<string>();
  /** What each chart rendered with its default values, by its folder. */
  readonly #rendered = new Map<string, readonly Manifest[]>();
  /** These two are of the file that is being read. */
  #errors: string[] = [];
  #isPipedFromHelm = false;

  constructor(collector: Collector, omissions: Omissions) {
    this.#omissions = omissions;
    this.#collector = collector;
  }

  /** Returns what could not be read of it. */
  addRendered(output: Rendered): readonly string[] {
    const { manifests } = this.#collector.facts;
    const first = manifests.length;
    const { errors } = this.add(output);
    const excused = new Set(output.hasBlanks ? this.#excuseBlanks(output.name).map(describeObject) : []);
    const judged = manifests.slice(first).filter(({ subject }) => !excused.has(describeObject(subject)));
    if (output.kind === 'Chart' && !output.managedBy) this.#rendered.set(output.folder, judged);
    return errors;
  }

  /** Takes back what a blank name, image or selector would cause, and returns the objects concerned. */
  #excuseBlanks(file: string): Subject[] {
    const { manifestProblems, refusals, budgets } = this.#collector.facts;
    const takeOut = <Fact extends { subject: Subject }>(facts: Fact[], test: (fact: Fact) => boolean): Subject[] => {
      const parts = groupBy(facts.splice(0), (fact) => fact.subject.location?.file === file && test(fact));
      facts.push(...(parts.get(false) ?? []));
      return parts.get(true)?.map(({ subject }) => subject) ?? [];
    };
    return [
      ...takeOut(manifestProblems, () => true),
      ...takeOut(refusals, ({ tightening }) => TIGHTENINGS.get(tightening)?.fails === 'create'),
      ...takeOut(budgets, ({ selector }) => isEmpty(selector?.matchLabels)),
    ];
  }

  /** Gives a test for the objects in a chart's files that did not come out when it was rendered. */
  notRenderedBy(chart: string): (object: ManifestObject) => boolean {
    const rendered = this.#rendered.get(chart) ?? [];
    return (object) =>
      !rendered.some(
        ({ apiVersion, subject: { kind, name } }) =>
          apiVersion === object.apiVersion &&
          kind === object.kind &&
          (name === nameOf(object) || nameOf(object).includes('{{')),
      );
  }

  add(
    { name, text }: Pick<InputFile, 'name' | 'text'>,
    wanted: (object: ManifestObject) => boolean = () => true,
  ): { hasObjects: boolean; errors: readonly string[] } {
    const errors: string[] = (this.#errors = []);
    this.#isPipedFromHelm = isStream(name) && !name.includes('<helm template') && HELM_SOURCE.test(text);
    const plain = plainObjectsIn(text);
    for (const { line, ...object } of plain?.filter(wanted) ?? [])
      this.#addObject(object, name, { lineOf: () => line });
    if (plain) return { hasObjects: plain.length > 0, errors };

    const stream = new YamlStream(name, text);
    let hasObjects = false;
    for (const { value } of stream.documents()) {
      const objects = objectsIn(value);
      const chosen = objects.filter(wanted);
      for (const object of chosen) this.#addObject(object, name, stream);
      if (hasUntypedObject(value)) {
        this.#omissions.leaveOut('Object', name, 'it was saved without its apiVersion and kind');
        hasObjects = true;
      }
      for (const wrapper of objects.length > 0 ? chosen : [undefined]) {
        const written = embeddedIn(wrapper?.fields ?? value, stream);
        const embedded = wrapper && isResourceSet(wrapper) ? this.#madeBy(wrapper, written, name) : written;
        for (const object of embedded) this.#addEmbedded(object, name, isTemplate(wrapper?.fields ?? value));
        hasObjects ||= objects.length + embedded.length > 0;
      }
    }
    return { hasObjects, errors: [...errors, ...stream.errors] };
  }

  #madeBy(set: ManifestObject, templates: readonly EmbeddedObject[], file: string): EmbeddedObject[] {
    const { objects, doubt } = expandResourceSet(set, templates);
    const name = describeObject(identityOf(set));
    if (doubt !== undefined) this.#omissions.leaveOut('Deployment', name, doubt, file, true);
    return objects;
  }

  /** A dump often has each node both in a list and in a file of its own. One that has changed in between counts again. */
  #isRepeatedNode(object: ManifestObject): boolean {
    const { apiVersion, kind, fields } = object;
    if (apiVersion !== 'v1' || kind !== 'Node') return false;
    const versions = NODE_VERSIONS.map((field) => textAt(fields, 'status', 'nodeInfo', field));
    const key = JSON.stringify([nameOf(object), textAt(fields, 'metadata', 'uid'), versions]);
    return this.#nodes.size === this.#nodes.add(key).size;
  }

  // An embedded object is not validated, as the tool that applies it may fill in what it lacks.
  #addEmbedded(object: EmbeddedObject, file: string, inTemplate: boolean): void {
    const location = { file, line: object.line };
    this.#addManifest(object, location, object.inString || !inTemplate);
    try {
      if (!hasPlaceholders(object)) this.#collector.addFromFile(object.fields, object, location);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
  }

  #addManifest(object: ManifestObject, location: Location, embedded?: boolean): Subject {
    const { apiVersion, kind, fields } = object;
    const namespace = textAt(fields, 'metadata', 'namespace');
    const teamLabels = this.#collector.teamLabelsAmong(valueAt(fields, 'metadata', 'labels'));
    const subject = {
      ...typeOf(kind, splitApiVersion(apiVersion).group),
      namespace,
      name: nameOf(object),
      location,
      teamLabels,
    };
    this.#collector.facts.manifests.push({
      subject,
      apiVersion,
      scales: scalingOf(object),
      embedded,
      pipedFromHelm: this.#isPipedFromHelm,
    });
    if (isGitOps(object)) this.gitOps.push({ ...object, subject });
    return subject;
  }

  #addObject(object: ManifestObject, file: string, stream: Pick<YamlStream, 'lineOf'>): void {
    if (this.#isRepeatedNode(object)) return;
    const { facts } = this.#collector;
    const { kind, fields } = object;
    const location = { file, line: stream.lineOf(fields, 'apiVersion') };
    const subject = this.#addManifest(object, location);
    const misspelling = misspellingOf(object);
    if (misspelling !== undefined) this.#errors.push(`${file}:${location.line}: ${misspelling}`);
    if (kind === 'ClusterServiceVersion') this.serviceVersions.push({ subject, fields });

    const problems = isPatch(object) ? [] : problemsOf(object);
    for (const problem of problems) {
      const line = stream.lineOf(problem.place.fields, problem.key);
      const description = describeProblem(problem);
      facts.manifestProblems.push({
        subject: { ...subject, location: { file, line } },
        description,
        unknownKey: problem.unknownKey,
      });
    }
    // Beside a known review version the server accepts a misspelt one, which is then only worth a warning.
    const misspelt = textsAt(fields, 'spec', 'conversion', 'webhook', 'conversionReviewVersions').filter(
      (version) => !REVIEW_VERSIONS.includes(version),
    );
    if (kind === 'CustomResourceDefinition' && misspelt.length > 0) {
      facts.webhooks.push({ subject, name: 'for conversion', reviewVersions: misspelt });
    }
    try {
      this.#collector.addFromFile(fields, object, location);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      if (problems.length === 0) this.#errors.push(`${file}:${location.line}: ${error.message}`);
    }
  }
}

/** Reads a file with the quick parser. Undefined if a finding may need a line other than a document's apiVersion. */
function plainObjectsIn(text: string): (ManifestObject & { line: number })[] | undefined {
  const documents = quickParse(text);
  if (!documents) return undefined;
  const objects = [];
  for (const { value, apiVersionLine: line } of documents) {
    const [object] = objectsIn(value);
    if (mayEmbed(value) || hasUntypedObject(value) || (object && isResourceSet(object))) return undefined;
    if (!object) continue;
    if (object.fields !== value || line === undefined || problemsOf(object).length > 0) return undefined;
    objects.push({ ...object, line });
  }
  return objects;
}

/** Of a HorizontalPodAutoscaler, or of KEDA's ScaledObject. */
function scalingOf({ kind, fields: { spec } }: ManifestObject): Manifest['scales'] {
  const name = textAt(spec, 'scaleTargetRef', 'name');
  if (name === undefined) return undefined;
  const [min, max] = kind === 'ScaledObject' ? ['minReplicaCount', 'maxReplicaCount'] : ['minReplicas', 'maxReplicas'];
  return {
    kind: textAt(spec, 'scaleTargetRef', 'kind') ?? 'Deployment',
    name,
    min: Number(valueAt(spec, min) ?? 1),
    max: Number(valueAt(spec, max) ?? Infinity),
  };
}
