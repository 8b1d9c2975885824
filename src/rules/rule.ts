import type { Finding } from '../api/report.js';
import type { Settings } from '../api/settings.js';
import type { Release } from '../catalog/release.js';
import type { Evidence, Gap } from '../evidence/evidence.js';
import type { Subject } from '../evidence/subject.js';
import type { Standings } from './standing.js';
import type { WorkloadIndex } from './workload-index.js';

/** A policy whose target has been resolved against the cluster. */
export type Policy = Omit<Settings, 'target'> & { readonly target: Release };

/** The evidence, the policy and the time, and what follows from them. */
export interface RuleInput {
  readonly evidence: Evidence;
  readonly policy: Policy;
  readonly now: number;
  readonly standings: Standings;
  readonly workloads: WorkloadIndex;
  /** Those of the evidence that could hide a Blocker under this policy. */
  readonly gaps: readonly Gap[];
}

/** A finding before the audit gives it its id, team and waiver. */
export interface Draft extends Omit<Finding, 'id' | 'rule' | 'team' | 'waiver' | 'object' | 'sources'> {
  /** Gives the finding its object, location and team, and its owner unless one is set. */
  readonly subject?: Subject;
  /** The workload behind a caller, or behind the subject; its team is used when the subject has none. */
  readonly workload?: Subject;
  /** Tells apart the findings of one rule that share an API, object and caller. */
  readonly key?: string;
  /** By default `files` for a subject with a location, else `objects`. */
  readonly sources?: Finding['sources'];
}

export interface Rule {
  readonly name: string;
  /** These four are what `apiaudit explain` and docs/rules.md say. */
  readonly finds: string;
  readonly why: string;
  readonly severity: string;
  readonly fix: string;
  /**
   * Pure. A message leaves out the object's name and the caller, which have fields of their own, so that findings
   * with one cause share a message and are shown as one entry.
   */
  check(input: RuleInput): Iterable<Draft>;
}
