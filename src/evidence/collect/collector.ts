import * as z from 'zod';
import type { Location } from '../../api/report.js';
import { apiVersionOf, resourceName, splitApiVersion, type ApiId } from '../../catalog/api-id.js';
import { findKind } from '../../catalog/apis.js';
import { groupBy } from '../../collections/group-by.js';
import { validate } from '../../errors.js';
import { emptyFacts, type Facts } from '../evidence.js';
import type { Labels, PodGroup } from '../objects.js';
import type { IsOutdated } from '../outdated-versions.js';
import { reduceAdmissionPolicy, reduceWebhooks } from './admission.js';
import { COMPONENT_REDUCERS, reduceConfigMap } from './components.js';
import { reduceCrd } from './crds.js';
import * as infrastructure from './infrastructure.js';
import { reduceClusterVersion, reduceOlmOperator } from './openshift.js';
import { collectNamespace, reduceNodeState } from './placement.js';
import type { Intake, KindReducer, Reducer } from './reducer.js';
import { collectOwnerReferences, reduceAutoscaler } from './references.js';
import { collectRefusals } from './refusals.js';
import { metadataSchema } from './schema.js';
import { pick, subjectOf } from './subject-of.js';
import { reduceCronJob, reducePod, reduceWorkload } from './workloads.js';
import { collectWriters } from './writers.js';

/** The kinds that rules look inside. Of all others, the metadata is enough. */
const KIND_REDUCERS: readonly KindReducer[] = [
  ...COMPONENT_REDUCERS,
  ['Node.', reduceNodeState],
  ['Pod.', reducePod],
  ['ReplicationController.', reduceWorkload],
  ['Deployment.apps', reduceWorkload],
  ['StatefulSet.apps', reduceWorkload],
  ['DaemonSet.apps', reduceWorkload],
  ['Job.batch', reduceWorkload],
  ['CronJob.batch', reduceCronJob],
  ['Service.', infrastructure.reduceService],
  ['PersistentVolume.', infrastructure.reducePersistentVolume],
  ['StorageClass.storage.k8s.io', infrastructure.reduceStorageClass],
  ['CSIDriver.storage.k8s.io', infrastructure.reduceCsiDriver],
  ['PodDisruptionBudget.policy', infrastructure.reduceBudget],
  ['HorizontalPodAutoscaler.autoscaling', reduceAutoscaler],
  ['CustomResourceDefinition.apiextensions.k8s.io', reduceCrd],
  ['MutatingWebhookConfiguration.admissionregistration.k8s.io', reduceWebhooks],
  ['ValidatingWebhookConfiguration.admissionregistration.k8s.io', reduceWebhooks],
  ['MutatingAdmissionPolicy.admissionregistration.k8s.io', reduceAdmissionPolicy],
  ['MutatingAdmissionPolicyBinding.admissionregistration.k8s.io', reduceAdmissionPolicy],
  ['ValidatingAdmissionPolicy.admissionregistration.k8s.io', reduceAdmissionPolicy],
  ['ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io', reduceAdmissionPolicy],
  ['ClusterServiceVersion.operators.coreos.com', reduceOlmOperator],
  ['ClusterVersion.config.openshift.io', reduceClusterVersion],
];
const REDUCERS = groupBy(KIND_REDUCERS, ([kind]) => kind);

function reducersOf(kind: string, group: string): Reducer[] {
  return REDUCERS.get(`${kind}.${group}`)?.map(([, reduce]) => reduce) ?? [];
}

export function needsWholeObject({ group, kind }: { group: string; kind: string }): boolean {
  // Of the other kinds with tightened validation, Endpoints and their slices are many, and written by controllers.
  return REDUCERS.has(`${kind}.${group}`) || (kind === 'NetworkPolicy' && group === 'networking.k8s.io');
}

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

/** The objects of one page ask the same few questions, several times each. */
function remembering(isOutdated: IsOutdated): IsOutdated {
  const answers = new Map<string, Map<string, boolean>>();
  return (apiVersion, kind) => {
    const ofKind = answers.get(kind) ?? new Map<string, boolean>();
    let answer = ofKind.get(apiVersion);
    if (answer === undefined) answers.set(kind, ofKind.set(apiVersion, (answer = isOutdated(apiVersion, kind))));
    return answer;
  };
}

/** Reduces objects, from a cluster or from files, to the few facts that rules need. It throws on a malformed one. */
export class Collector {
  readonly facts: Facts = emptyFacts();
  readonly #isOutdated: IsOutdated;
  readonly #teamLabels: readonly string[];
  readonly #podGroups = new Map<string, PodGroup>();
  readonly #helmOwned = new Set<string>();

  constructor(isOutdated: IsOutdated, teamLabels: readonly string[] = []) {
    this.#isOutdated = isOutdated;
    this.#teamLabels = teamLabels;
  }

  addFromCluster(objects: readonly unknown[], listing: Listing): void {
    const apiVersion = apiVersionOf(listing);
    const identity = { kind: listing.kind, resource: resourceName(listing) };
    const qualifiedKind = `${listing.kind}.${listing.group}`;
    const reducers = reducersOf(listing.kind, listing.group);
    const isOutdated = remembering(this.#isOutdated);
    for (const object of objects) {
      const intake = this.#take(object, apiVersion, identity, isOutdated);
      if (listing.ending) this.facts.removedKindObjects.push({ subject: intake.subject, api: listing });
      collectWriters(intake);
      this.#collectHelmOwner(intake, identity.resource);
      for (const reduce of reducers) reduce(object, intake);
      collectRefusals(object, qualifiedKind, intake);
    }
  }

  teamLabelsAmong(labels: unknown): Labels | undefined {
    if (this.#teamLabels.length === 0) return undefined;
    return pick(metadataSchema.safeParse({ labels }).data?.labels ?? {}, this.#teamLabels);
  }

  addFromFile(object: unknown, { apiVersion, kind }: { apiVersion: string; kind: string }, location: Location): void {
    const intake = this.#take(object, apiVersion, { kind, location }, this.#isOutdated);
    // Kinds moved out of `extensions` under their own names. Endpoints, in the core group, gave way to another kind.
    const moved = apiVersion === 'v1' ? undefined : findKind(apiVersion, kind)?.successors[0];
    const { group } = moved ?? splitApiVersion(apiVersion);
    // A cluster has many ReplicaSets and nearly all belong to a Deployment; one in a file stands for itself.
    const reducers = kind === 'ReplicaSet' && group === 'apps' ? [reduceWorkload] : reducersOf(kind, group);
    for (const reduce of reducers) reduce(object, intake);
    if (kind === 'ConfigMap' && group === '') reduceConfigMap(object, intake);
    collectRefusals(object, `${kind}.${group}`, intake);
  }

  #collectHelmOwner({ metadata: { labels, annotations } }: Intake, resource: string): void {
    const name = annotations['meta.helm.sh/release-name'];
    const namespace = annotations['meta.helm.sh/release-namespace'];
    // Our own chart is known to use no old version.
    if (name === undefined || namespace === undefined || labels['app.kubernetes.io/name'] === 'apiaudit') return;
    const key = `${namespace}/${name} ${resource}`;
    if (!this.#helmOwned.has(key)) this.facts.helmOwnedKinds.push({ release: { namespace, name }, resource });
    this.#helmOwned.add(key);
  }

  #take(
    object: unknown,
    apiVersion: string,
    identity: Parameters<typeof subjectOf>[1],
    isOutdated: IsOutdated,
  ): Intake {
    const { metadata } = validate(objectSchema, object, identity.kind);
    const subject = subjectOf(metadata, identity, this.#teamLabels);
    const { facts } = this;
    const intake = { apiVersion, subject, metadata, facts, isOutdated, podGroups: this.#podGroups };
    if (subject.kind === 'Namespace' && apiVersion === 'v1') collectNamespace(intake);
    collectOwnerReferences(intake);
    return intake;
  }
}
