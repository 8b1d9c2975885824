import type { Setting } from '../catalog/components/settings.js';
import type { Release } from '../catalog/release.js';
import type { Tightening } from '../catalog/validation/tightening.js';
import type { ComponentConfig } from './components.js';
import type { Subject } from './subject.js';

/** Creating a Pod from an object's template, applying the object again, or creating it afresh. */
export type Trial = Tightening['fails'];

/** When something stopped working. The two differ when the releases between them were not at hand. */
export interface Onset {
  /** The release after the last one on which it worked. */
  readonly since: Release;
  /** The first release that was seen to refuse it. */
  readonly release: Release;
}

/** One reason that a server gave. It holds no value of an environment variable, argument or custom resource. */
export interface Cause {
  readonly field?: string;
  readonly words: string;
}

/** A trial that worked on the copy of today's release, and fails on the target. */
export interface RefusedTrial extends Onset, Cause {
  readonly subject: Subject;
  readonly trial: Trial;
  readonly isPodSecurity?: boolean;
  /** It refused a change to a field that is fixed at creation. */
  readonly isImmutable?: boolean;
}

/** A Pod that the copy of today's release would not create from a workload's template. */
export interface RefusedToday extends Cause {
  readonly subject: Subject;
  /** The copy may lack what lets it through in the cluster: an object, or the user that an admission policy trusts. */
  readonly isUncertain: boolean;
}

export interface RefusedSetting extends Onset {
  readonly setting: Setting;
  readonly words: string;
}

/** Of a cluster's settings only these reach the copy, as none of them can name a file or an address. */
export function isRehearsedSetting({ followsCluster }: ComponentConfig, { program, type }: Setting): boolean {
  return followsCluster && program === 'kube-apiserver' && ['gate', 'runtimeConfig', 'plugin'].includes(type);
}

/** A field as it is named within a spec, whether that of a Pod or of the template around it, with no indexes. */
export function bareField(field: string): string {
  return field.replace(/\[\d+\]/g, '').replace(/^((spec|template|jobTemplate)\.)+/, '');
}
