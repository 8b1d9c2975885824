import type { Location } from '../api/report.js';
import type { Subject } from './subject.js';

/** An object in a file. */
export interface Manifest {
  readonly subject: Subject;
  readonly apiVersion: string;
  /** It stands inside another object or in Helm values, where `fix` leaves it to a person. */
  readonly embedded?: boolean;
  /** It came from the user's own `helm template`, which does not know what the target serves. */
  readonly pipedFromHelm?: boolean;
  /** A Kustomize overlay that was not built may change it. */
  readonly patched?: boolean;
  /** For an autoscaler: the workload whose replica count it sets. */
  readonly scales?: { readonly kind: string; readonly name: string; readonly min: number; readonly max: number };
}

/** Whether objects came from a pipe or a renderer, so that there is no file of that name to edit. */
export function isStream(file: string): boolean {
  return /<[^<>]*>$|^\/dev\//.test(file);
}

/** Something that an API server would reject, located at the field in question. */
export interface ManifestProblem {
  readonly subject: Subject;
  readonly description: string;
  /** Rejected only under strict field validation; otherwise the field is dropped. */
  readonly unknownKey?: boolean;
}

/** A ClusterServiceVersion, with the manifests in its folder. */
export interface Bundle {
  readonly subject: Subject;
  /** Of those manifests, and of the CSV's `nativeAPIs`. */
  readonly kinds: readonly { readonly apiVersion: string; readonly kind: string }[];
  /** `com.redhat.openshift.versions`, as written. */
  readonly range?: { readonly text: string; readonly location: Location };
}

/** A place in Go source that names an API version. */
export interface SourceUse {
  readonly location: Location;
  readonly via: 'import' | 'call' | 'literal' | 'marker';
  /** Go names a group by its first label: `rbac` for rbac.authorization.k8s.io. */
  readonly groupLabel: string;
  readonly version: string;
  /** The identifiers or resources that it is used with, in lower case. They narrow it down to kinds. */
  readonly names: readonly string[];
}

/** Go tooling from before admission webhooks reached v1. */
export type OldTooling = { readonly location: Location } & (
  { readonly what: 'controllerRuntime'; readonly version: string } | { readonly what: 'webhookMarker' }
);

/** A chart that is not in the files, with the object or `Chart.yaml` that names it. */
export interface RemoteChart {
  readonly subject: Subject;
  readonly name: string;
  /** As written, so it may be a range. */
  readonly version?: string;
  /** Its URL, or else the name of the Flux source. It may hold a password. */
  readonly repository?: string;
  /** Its values choose an image, so the chart's version says nothing of the program's. */
  readonly setsImageTag: boolean;
  /** The variables that its values name, of those that work around an add-on's known break. */
  readonly workarounds: readonly string[];
}

/** The target of a Kustomize patch that names an old version, and selects no object in the repository. */
export interface StaleTarget {
  readonly subject: Subject;
  readonly apiVersion: string;
  /** Its object is there in a newer version, so the patch is being dropped. */
  readonly hasMoved: boolean;
}
