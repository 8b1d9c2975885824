import { setImmediate as nextTurn } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import * as z from 'zod';
import { splitApiVersion } from '../../catalog/api-id.js';
import { InputError, validate } from '../../errors.js';
import { mayBeRefused, refusedFieldsOf } from '../../evidence/collect/refusals.js';
import { arrayOf, optional, text, texts } from '../../evidence/collect/schema.js';
import type { HelmDocument, HelmRelease, Refusal } from '../../evidence/objects.js';
import type { IsOutdated } from '../../evidence/outdated-versions.js';
import type { Subject } from '../../evidence/subject.js';
import { identityOf, objectsIn, type ManifestObject } from '../../manifests/objects.js';
import { parseDocuments } from '../../yaml/read.js';
import { parseJson } from '../../text/json.js';

const MAX_RELEASE_BYTES = 64 * 1024 * 1024;
const GZIP_MAGIC = Buffer.from([0x1f, 0x8b, 0x08]);

const releaseSchema = z.object({
  name: z.string(),
  manifest: text,
  hooks: arrayOf(z.object({ name: text, kind: text, manifest: text, events: texts })),
  chart: optional(
    z.object({
      metadata: optional(z.object({ name: text, version: text, kubeVersion: text })),
      files: arrayOf(z.object({ name: z.string(), data: text })),
    }),
  ),
});
const CLUSTER_SCOPED = new Set(['CustomResourceDefinition', 'PersistentVolume']);

/** The text of one YAML document. */
interface Source {
  readonly yaml: string;
  readonly part: HelmDocument['part'];
  readonly hook?: 'upgrade' | 'other';
}

// The values of `apiVersion` and `kind` wherever they stand, in block, flow or JSON style.
const TYPE_FIELD = /\b(apiVersion|kind)["']?\s*:\s*["']?([^\s"',}]*)/g;

/**
 * Reads a release as Helm stores it: base64, gzip, JSON. Errors never pass a parser's message on, as it would quote
 * values or Secrets.
 */
export async function decodeRelease(
  stored: string,
  subject: Subject,
  isOutdated: IsOutdated,
): Promise<Omit<HelmRelease, 'revision'>> {
  const release = parseJson(unpack(Buffer.from(stored, 'base64')));
  if (release === undefined) throw new InputError('its data is not JSON');
  const { manifest, hooks, chart } = validate(releaseSchema, release, 'it is not a release');
  const crdFiles = (chart?.files ?? []).filter(({ name }) => /^crds\/.*\.(ya?ml|json)$/.test(name));
  const isUpgrade = (event: string): boolean => event.endsWith('-upgrade');
  const sources = [
    ...sourcesIn(manifest ?? '', 'manifest'),
    ...hooks.flatMap((hook) =>
      sourcesIn(hook.manifest ?? '', 'hook', hook.events.some(isUpgrade) ? 'upgrade' : 'other'),
    ),
    ...crdFiles.flatMap(({ data }) => sourcesIn(Buffer.from(data ?? '', 'base64').toString(), 'crds')),
  ];
  const documents: HelmDocument[][] = [];
  const refusals: Refusal[][] = [];
  for (const source of sources.filter((one) => isWorthParsing(one, isOutdated))) {
    const values = parseDocuments(source.yaml);
    if (!values) throw new InputError(`a document in its ${source.part} is not valid YAML`);
    const objects = values.flatMap((value) => objectsIn(value));
    const outdated = objects.filter(({ apiVersion, kind }) => isOutdated(apiVersion, kind));
    documents.push(
      outdated.map((object) => ({ part: source.part, apiVersion: object.apiVersion, ...identityOf(object) })),
    );
    // Helm never applies the crds folder a second time.
    if (source.part !== 'crds') refusals.push(objects.flatMap((object) => refusalsOf(object, subject, source)));
    // A large release takes seconds, and a leader that misses renewing its Lease has to start the audit again.
    await nextTurn();
  }
  const { name = '', version = '', kubeVersion } = chart?.metadata ?? {};
  return {
    subject,
    chart: kubeVersion ? { name, version, kubeVersion } : undefined,
    documents: documents.flat(),
    refusals: refusals.flat(),
    hookJobs: hooks.flatMap(({ kind, name }) => (kind === 'Job' && name !== undefined ? [name] : [])),
  };
}

function unpack(bytes: Buffer): string {
  if (!bytes.subarray(0, GZIP_MAGIC.length).equals(GZIP_MAGIC)) return bytes.toString();
  try {
    return gunzipSync(bytes, { maxOutputLength: MAX_RELEASE_BYTES, chunkSize: 256 * 1024 }).toString();
  } catch (error) {
    throw new InputError(
      error instanceof RangeError ? 'it unpacks to more than the limit of 64 MiB' : 'its gzip data is corrupt',
    );
  }
}

function sourcesIn(stream: string, part: Source['part'], hook?: Source['hook']): Source[] {
  return stream.split(/^\uFEFF?---/m).map((yaml) => ({ yaml, part, hook }));
}

function refusalsOf(object: ManifestObject, release: Subject, { hook }: Source): Refusal[] {
  const { kind, name, namespace = release.namespace } = identityOf(object);
  const managedBy = { ...release.managedBy, helmRelease: release.name };
  const subject = { kind, name, namespace: CLUSTER_SCOPED.has(kind) ? undefined : namespace, managedBy };
  const fields = refusedFieldsOf(object.fields, `${kind}.${splitApiVersion(object.apiVersion).group}`);
  return fields.map((field) => ({ subject, ...field, helm: { release, hook } }));
}

/** Parsing YAML costs far more than all the rest, and nearly every document can be ruled out without it. */
function isWorthParsing({ yaml, part }: Source, isOutdated: IsOutdated): boolean {
  const found = { apiVersion: new Set<string>(), kind: new Set<string>() };
  for (const [, field, value = ''] of yaml.matchAll(TYPE_FIELD)) {
    // An anchor, alias, tag, comment or escape: only a parser can tell what it says.
    if (/^[&*!|>#]|\\/.test(value)) return true;
    found[field === 'kind' ? 'kind' : 'apiVersion'].add(value);
  }
  if (found.apiVersion.size * found.kind.size > 1000) return true;
  return [...found.kind].some(
    (kind) =>
      [...found.apiVersion].some((apiVersion) => isOutdated(apiVersion, kind)) ||
      (part !== 'crds' && mayBeRefused(yaml, kind)),
  );
}
