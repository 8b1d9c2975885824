import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { apiName, apiVersionOf, listPathOf, resourceName } from '../catalog/api-id.js';
import { typeOf } from '../catalog/kinds.js';
import { itemsOf, textOf, valueAt } from '../catalog/validation/field-pattern.js';
import { messageOf, validate } from '../errors.js';
import { OWN_LIST_MARKER } from '../evidence/calls.js';
import type { Cluster } from '../evidence/cluster.js';
import { metadataSchema } from '../evidence/collect/schema.js';
import { subjectOf } from '../evidence/collect/subject-of.js';
import { hasStatus } from '../kube/api-error.js';
import { listPages } from '../kube/list.js';
import type { Scanned } from '../sources/context.js';
import { discover } from '../sources/discovery.js';
import { CRD_LIST, type PlannedList } from '../sources/objects/plan.js';
import { SECOND } from '../text/duration.js';
import { causesOf } from './causes.js';
import type { LocalControlPlane } from './control-plane.js';
import { lastAppliedOf, manifestOf, type Manifest } from './manifest.js';
import { ask, forEachConcurrently, pathOf } from './requests.js';
import { missingParametersOf, Selection } from './selection.js';
import { Spool, type Candidate } from './spool.js';
import type { Tally } from './tally.js';

const ESTABLISHING_TIME = 60 * SECOND;
const objectSchema = z.object({ metadata: metadataSchema });

export type OnProgress = (stage: string, done?: string) => void;
type Original = Scanned & { readonly onProgress: OnProgress };

export async function apisOf(plane: LocalControlPlane, signal: AbortSignal): Promise<Cluster> {
  return (await discover(plane.client, 'copy', signal)).cluster;
}

/** Reads a cluster's objects, and creates them in the copy. It only ever lists from the cluster. */
export class Copier {
  readonly spool: Spool;
  /** Whether it copied a LimitRange or an admission policy's binding, which a running server is slow to enforce. */
  hasCopiedAdmissionRules = false;
  readonly #original: Original;
  readonly #plane: LocalControlPlane;
  readonly #tally: Tally;
  readonly #selection = new Selection();
  readonly #copiedLists: PlannedList[] = [];
  readonly #copiedCrds = new Set<string>();
  readonly #policiesLeftOff = new Set<string>();

  constructor(original: Original, plane: LocalControlPlane, tally: Tally) {
    this.#original = original;
    this.#plane = plane;
    this.#tally = tally;
    this.spool = new Spool(join(plane.folder, 'objects.jsonl'));
  }

  async copy(lists: readonly PlannedList[]): Promise<void> {
    await this.#copyList(CRD_LIST, true);
    const { served } = await this.#awaitCrds(lists.filter((list) => this.#copiedCrds.has(resourceName(list))));
    for (const list of lists) await this.#copyList(list, served.has(apiName(list)));
  }

  async #awaitCrds(lists: readonly PlannedList[]): Promise<Cluster> {
    const deadline = Date.now() + ESTABLISHING_TIME;
    for (;;) {
      const copy = await apisOf(this.#plane, this.#original.signal);
      if (lists.every((list) => copy.served.has(apiName(list))) || Date.now() > deadline) return copy;
      await sleep(200);
    }
  }

  async #copyList(list: PlannedList, isServed: boolean): Promise<void> {
    const identity = { ...typeOf(list.kind, list.group), resource: resourceName(list) };
    await forEachConcurrently(this.#read(list, isServed), async (object) => {
      const { metadata } = validate(objectSchema, object, list.kind);
      const reason = this.#selection.reasonToSkip(list, object, metadata);
      const subject = subjectOf(metadata, identity, this.#original.teamLabels);
      if (reason !== undefined) this.#tally.skip(reason);
      else if (!isServed) this.#tally.notTaken(subject, { words: `the copy does not serve ${apiVersionOf(list)}` });
      else if (this.#bindsPolicyLeftOff(list, object)) this.#tally.skip('bindings of policies with no parameters here');
      else await this.#copyObject(list, object, subject);
    });
  }

  async *#read(list: PlannedList, isServed: boolean): AsyncGenerator<Manifest> {
    const { client, signal } = this.#original;
    const query = list.needsOwnListMarker ? OWN_LIST_MARKER : undefined;
    try {
      for await (const { items } of listPages(client, { path: listPathOf(list), query, signal })) {
        this.#original.onProgress('Copying the cluster', `${this.#tally.copied} objects so far`);
        yield* items as Manifest[];
      }
      if (isServed) this.#copiedLists.push(list);
    } catch (error) {
      signal.throwIfAborted();
      // Its CRD was deleted after discovery, and its objects with it.
      if (list.custom && hasStatus(error, 404)) return;
      this.#tally.unread(list, hasStatus(error, 403) ? undefined : messageOf(error));
    }
  }

  async #copyObject(list: PlannedList, object: Manifest, subject: Candidate['subject']): Promise<void> {
    const { group, version, resource, kind, custom } = list;
    const apiVersion = apiVersionOf(list);
    if (list === CRD_LIST && needsConversionWebhook(object)) this.#tally.converted.push(subject.name);
    const applied = lastAppliedOf(object, apiVersion);
    const manifest = manifestOf(object, apiVersion, kind, group);
    const lastApplied = applied && { ...manifestOf(applied, apiVersion, kind, group), metadata: manifest.metadata };
    const candidate = { api: { group, version, resource, custom }, subject, manifest, lastApplied };
    // Pods are only dry-run and never stored, so that the copy has no Pod address to dial.
    if (subject.resource !== 'pods' && !(await this.#create(candidate))) return;
    if (subject.resource === 'persistentvolumeclaims') await this.#copyPhase(candidate, object);
    this.spool.add(candidate);
    if (list === CRD_LIST) this.#copiedCrds.add(subject.name);
    if (custom) return;
    if (kind === 'LimitRange' || kind.endsWith('AdmissionPolicyBinding')) this.hasCopiedAdmissionRules = true;
    const parameters = kind.endsWith('AdmissionPolicy') ? missingParametersOf(manifest, this.#copiedLists) : undefined;
    if (parameters === undefined) return;
    this.#policiesLeftOff.add(`${kind}Binding ${subject.name}`);
    this.#tally.policiesLeftOff.push(`${subject.name} (${parameters})`);
  }

  async #create({ api, subject, manifest: body }: Candidate): Promise<boolean> {
    let answer = await ask(this.#plane, { method: 'POST', path: pathOf(api, subject.namespace), body });
    // The server's own namespaces need the cluster's labels, for Pod Security and for the selectors of policies.
    if (answer.code === 409 && subject.resource === 'namespaces') {
      const path = pathOf(api, undefined, subject.name);
      answer = await ask(this.#plane, { method: 'PATCH', path, contentType: 'application/merge-patch+json', body });
    }
    if (answer.code < 300) this.#tally.copied++;
    else if (answer.code === 409) this.#tally.skip('built into every API server');
    else this.#tally.notTaken(subject, causesOf(answer.text, body, api.custom)[0]);
    return answer.code < 300;
  }

  /** A bound claim allows changes that an unbound one refuses. */
  async #copyPhase({ api, subject: { namespace, name } }: Candidate, claim: Manifest): Promise<void> {
    const path = `${pathOf(api, namespace, name)}/status`;
    const body = { status: { phase: valueAt(claim, 'status', 'phase') } };
    await ask(this.#plane, { method: 'PATCH', path, contentType: 'application/merge-patch+json', body });
  }

  #bindsPolicyLeftOff({ kind }: PlannedList, object: Manifest): boolean {
    return this.#policiesLeftOff.has(`${kind} ${textOf(valueAt(object, 'spec', 'policyName')) ?? ''}`);
  }
}

function needsConversionWebhook({ spec }: Manifest): boolean {
  const served = itemsOf(valueAt(spec, 'versions')).filter((version) => valueAt(version, 'served') === true);
  return valueAt(spec, 'conversion', 'strategy') === 'Webhook' && served.length > 1;
}
