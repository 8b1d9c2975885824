import type { ApiId } from '../catalog/api-id.js';
import type { Typed } from '../catalog/kinds.js';
import type { PodNeeds } from './needs.js';
import type { Subject } from './subject.js';

export type Labels = Readonly<Record<string, string>>;

/** One entry of `metadata.managedFields`. */
export interface FieldEntry {
  readonly manager: string;
  readonly operation: string;
  readonly apiVersion: string;
  readonly subresource: string;
  readonly time?: number;
  /** How many fields it owns outside `metadata` and `status`. */
  readonly specFields: number;
}

/** An object that was written through a version that is, or may become, deprecated. */
export interface WrittenObject {
  readonly subject: Subject;
  /** All of them, in the object's order. */
  readonly entries: readonly FieldEntry[];
  /** The apiVersion in kubectl's last-applied annotation. */
  readonly lastApplied?: string;
  readonly helmNamespace?: string;
}

/** An object that can be seen only through an API that has no successor. */
export interface RemovedKindObject {
  readonly subject: Subject;
  readonly api: ApiId;
}

export interface Reference {
  readonly subject: Subject;
  readonly via: 'ownerReference' | 'scaleTargetRef';
  /** JSON pointer to the reference. */
  readonly path: string;
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
}

export interface CrdVersion {
  readonly name: string;
  readonly served: boolean;
  readonly storage: boolean;
  readonly deprecated: boolean;
}

export interface Crd {
  readonly subject: Subject;
  /** Of the definition itself, which only a file can give as v1beta1. */
  readonly apiVersion: string;
  readonly group: string;
  readonly resource: string;
  readonly kind: string;
  readonly versions: readonly CrdVersion[];
  readonly storedVersions: readonly string[];
  readonly preservesUnknownFields: boolean;
  readonly nonStructural: boolean;
  /** The server has accepted it and is not deleting it, so discovery has to show it. */
  readonly isEstablished: boolean;
  readonly approval?: string;
}

export interface AdmissionRule {
  /** JSON pointer to the rule. */
  readonly path: string;
  readonly apiGroups: readonly string[];
  readonly apiVersions: readonly string[];
  readonly resources: readonly string[];
  readonly operations: readonly string[];
  readonly scope?: string;
}

/** What one webhook, admission policy or policy binding intercepts. */
export interface AdmissionMatch {
  readonly subject: Subject;
  readonly webhook?: string;
  /** The rules say what it leaves alone. */
  readonly exempts?: boolean;
  readonly rules: readonly AdmissionRule[];
}

export interface Webhook {
  readonly subject: Subject;
  readonly name: string;
  readonly sideEffects?: string;
  readonly reviewVersions: readonly string[];
  readonly failsClosed?: boolean;
  readonly namespaceSelector?: LabelSelector;
  readonly objectSelector?: LabelSelector;
  /** Its `matchConditions`, which are not evaluated, may leave out any request. */
  readonly hasConditions?: boolean;
  readonly service?: { readonly namespace: string; readonly name: string };
}

export interface Controller extends Typed {
  readonly name: string;
}

export interface Workload {
  readonly subject: Subject;
  readonly controller?: Controller;
  readonly serviceAccount: string;
  /** The main container's first. */
  readonly images: readonly string[];
  readonly versionLabel?: string;
  /** Its `helm.sh/chart` or `chart` label, or else `app.kubernetes.io/part-of`. */
  readonly chartLabel?: string;
  readonly specChangedAt?: number;
  /** The last write by any client that owns a part of its Pod template. */
  readonly templateChangedAt?: number;
  /** Changes with its template, and not with its replica count. */
  readonly revision?: string;
  readonly restartedAt?: string;
  /** Its `minReadySeconds`, in milliseconds. */
  readonly minReadyTime?: number;
  /** Of a CronJob. */
  readonly succeededAt?: number;
  /** Set once its controller has seen it. */
  readonly desiredPods?: number;
  readonly refusal?: { readonly message: string; readonly since?: number };
  /** Left out for the kinds that have no such count. */
  readonly replicas?: number;
  readonly podLabels?: Labels;
  readonly needs?: PodNeeds;
  /** The cluster's provider upgrades it with the control plane. */
  readonly providerManaged?: boolean;
  /** The variables that it sets, of those that work around an add-on's known break. */
  readonly workarounds?: readonly string[];
}

export interface Service {
  readonly namespace?: string;
  readonly name: string;
  readonly selector: Labels;
}

/** An aggregated API. */
export interface ApiService {
  readonly subject: Subject;
  readonly service: { readonly namespace?: string; readonly name?: string };
  readonly unavailable?: { readonly since?: number; readonly reason?: string };
}

export interface FieldUse {
  readonly subject: Subject;
  /** A key of the table of deprecated fields. */
  readonly field: string;
}

/** A field that some release refuses. */
export interface RefusedField {
  /** A name in the table of tightenings. */
  readonly tightening: string;
  readonly path: string;
}

export interface Refusal extends RefusedField {
  readonly subject: Subject;
  /** Set when it stands in a Helm release. A hook is created afresh whenever it runs. */
  readonly helm?: { readonly release: Subject; readonly hook?: 'upgrade' | 'other' };
}

export interface NamespaceLabels {
  readonly namespace: string;
  readonly labels: Labels;
}

export interface LabelSelector {
  readonly matchLabels: Labels;
  readonly matchExpressions: readonly { key: string; operator: string; values: readonly string[] }[];
}

export interface DisruptionBudget {
  readonly subject: Subject;
  readonly controller?: Controller;
  readonly selector?: LabelSelector;
  readonly minAvailable?: number | string;
  readonly maxUnavailable?: number | string;
  readonly unhealthyPodEvictionPolicy?: string;
  /** Missing until the disruption controller has seen it. */
  readonly status?: { expectedPods: number; desiredHealthy: number; disruptionsAllowed: number };
  /** Its status is of an earlier spec, or could not be worked out. */
  readonly isStale?: boolean;
}

export interface OlmOperator {
  readonly subject: Subject;
  /** Each `olm.maxOpenShiftVersion` as it is written; undefined when the properties cannot be parsed. */
  readonly maxVersions?: readonly string[];
}

export interface PlatformGate {
  readonly subject: Subject;
  readonly reason: string;
  readonly message: string;
}

export interface HelmDocument {
  readonly part: 'manifest' | 'hook' | 'crds';
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}

/** The revision that `helm upgrade` would start from. Values and the bodies of manifests are never kept. */
export interface HelmRelease {
  readonly subject: Subject;
  readonly revision: number;
  /** Only those in a version that may be on its way out. */
  readonly documents: readonly HelmDocument[];
  readonly hookJobs: readonly string[];
  readonly refusals: readonly Refusal[];
  readonly chart?: Chart;
}

/** A chart that has a `kubeVersion`. */
export interface Chart {
  readonly name: string;
  readonly version: string;
  readonly kubeVersion: string;
}

/** The release that an object's annotations name, and the object's resource. */
export interface HelmOwnedKind {
  readonly release: { readonly namespace: string; readonly name: string };
  /** The object that says so, if it is in another namespace than the release. */
  readonly claimant?: Subject;
  readonly resource: string;
}
