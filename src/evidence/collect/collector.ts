import * as z from 'zod';
import type { Location } from '../../api/report.js';
import { apiVersionOf, resourceName, splitApiVersion, type ApiId } from '../../catalog/api-id.js';
import { findKind } from '../../catalog/apis.js';
import { typeOf } from '../../catalog/kinds.js';
import { memoize } from '../../collections/memoize.js';
import { validate } from '../../errors.js';
import { emptyFacts, type Facts } from '../evidence.js';
import type { Labels } from '../objects.js';
import type { IsOutdated } from '../outdated-versions.js';
import { reduceConfigMap } from './components.js';
import { REDUCERS } from './kinds.js';
import { collectPresence } from './needs.js';
import { collectNamespace } from './placement.js';
import type { Intake } from './reducer.js';
import { collectController, collectOwnerReferences } from './references.js';
import { collectRefusals, refusedFieldsOf } from './refusals.js';
import { metadataSchema } from './schema.js';
import { reduceStaticPodReferences } from './static-pods.js';
import { pick, subjectOf } from './subject-of.js';
import { reduceWorkload } from './workloads.js';
import { collectWriters } from './writers.js';

/** How a cluster's objects were listed. */
export interface Listing extends ApiId {
  readonly kind: string;
  /** The kind ends with this version, so each object matters, whoever wrote it. */
  readonly ending: boolean;
}

const objectSchema = z.compile(
  z.object({ metadata: metadataSchema.nullish().transform((given) => given ?? NO_METADATA) }),
);
const NO_METADATA = metadataSchema.parse({});

const namesOf = memoize((listing: Listing) => ({
  identity: { ...typeOf(listing.kind, listing.group), resource: resourceName(listing) },
  kind: `${listing.kind}.${listing.group}`,
  apiVersion: apiVersionOf(listing),
}));

/** Reduces objects, from a cluster or from files, to the few facts that rules need. It throws on a malformed one. */
export class Collector {
  readonly facts: Facts = emptyFacts();
  readonly #lists = Object.entries<unknown[]>({ ...this.facts }).map(([name, list]) => ({ name, list }));
  readonly #isOutdated: IsOutdated;
  readonly #teamLabels: readonly string[];

  constructor(isOutdated: IsOutdated, teamLabels: readonly string[] = []) {
    this.#isOutdated = isOutdated;
    this.#teamLabels = teamLabels;
  }

  addFromCluster(objects: readonly unknown[], listing: Listing): void {
    const { identity, kind, apiVersion } = namesOf(listing);
    for (const object of objects) {
      const intake = this.#begin(object, apiVersion, kind, identity);
      if (listing.ending) this.facts.removedKindObjects.push({ subject: intake.subject, api: listing });
      collectPresence(intake);
      collectWriters(intake);
      collectController(intake);
      collectHelmOwner(intake, identity.resource);
      for (const reducer of REDUCERS.get(kind) ?? []) reducer.run(object, intake);
      collectRefusals(object, kind, intake);
    }
  }

  addFromFile(object: unknown, type: { apiVersion: string; kind: string }, location: Location): void {
    // Kinds moved out of `extensions` under their own names. Endpoints, in the core group, gave way to another kind.
    const moved = type.apiVersion === 'v1' ? undefined : findKind(type.apiVersion, type.kind)?.successors[0];
    const { group } = moved ?? splitApiVersion(type.apiVersion);
    const kind = `${type.kind}.${group}`;
    const intake = this.#begin(object, type.apiVersion, kind, { ...typeOf(type.kind, group), location });
    for (const reducer of REDUCERS.get(kind) ?? []) reducer.run(object, intake);
    // A cluster has many ReplicaSets and nearly all belong to a Deployment; one in a file stands for itself.
    if (kind === 'ReplicaSet.apps') reduceWorkload.run(object, intake);
    if (kind === 'Pod.') reduceStaticPodReferences.run(object, intake);
    if (kind === 'ConfigMap.') reduceConfigMap.run(object, intake);
    collectRefusals(object, kind, intake);
  }

  /** Removes and returns the facts that were added since the last call, if there are any. */
  takeFacts(): Partial<Facts> | undefined {
    let taken: Record<string, unknown[]> | undefined;
    for (const { name, list } of this.#lists) if (list.length > 0) (taken ??= {})[name] = list.splice(0);
    return taken;
  }

  teamLabelsAmong(labels: unknown): Labels | undefined {
    if (this.#teamLabels.length === 0) return undefined;
    return pick(metadataSchema.safeParse({ labels }).data?.labels ?? {}, this.#teamLabels);
  }

  #begin(object: unknown, apiVersion: string, kind: string, identity: Parameters<typeof subjectOf>[1]): Intake {
    const { metadata } = validate(objectSchema, object, identity.kind);
    const intake: Intake = {
      apiVersion,
      subject: subjectOf(metadata, identity, this.#teamLabels),
      metadata,
      facts: this.facts,
      isOutdated: this.#isOutdated,
      refusedFields: () => refusedFieldsOf(object, kind),
    };
    if (kind === 'Namespace.' && apiVersion === 'v1') collectNamespace(intake);
    collectOwnerReferences(intake);
    return intake;
  }
}

function collectHelmOwner({ subject, metadata: { labels, annotations }, facts }: Intake, resource: string): void {
  const name = annotations['meta.helm.sh/release-name'];
  const namespace = annotations['meta.helm.sh/release-namespace'];
  // Our own chart is known to use no old version.
  if (name === undefined || namespace === undefined || labels['app.kubernetes.io/name'] === 'apiaudit') return;
  const claimant = (subject.namespace ?? namespace) === namespace ? undefined : subject;
  facts.helmOwnedKinds.push({ release: { namespace, name }, resource, claimant });
}
