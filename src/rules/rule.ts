import type { Remedy } from '../api/fix.js';
import type { Finding, NotChecked } from '../api/report.js';
import type { Policy } from '../api/settings.js';
import type { Release } from '../catalog/release.js';
import type { Evidence, Gap } from '../evidence/evidence.js';
import type { Subject } from '../evidence/subject.js';
import type { Assessment } from './add-ons/assessment.js';
import type { ApiStatuses } from './apis/api-status.js';
import type { Movable } from './nodes/movable.js';
import type { Following } from './roll/follow.js';
import type { DraftSeverity } from './severity.js';
import type { WorkloadIndex } from './workload-index.js';

/** The evidence, the policy and the time, and what follows from them. */
export interface RuleInput {
  readonly evidence: Evidence;
  readonly policy: Policy;
  readonly now: number;
  readonly apiStatuses: ApiStatuses;
  readonly workloads: WorkloadIndex;
  readonly movable: readonly Movable[];
  /** The add-ons that the workloads run. */
  readonly addOns: readonly Assessment[];
  /** Those of the evidence that could hide a Blocker under this policy. */
  readonly gaps: readonly Gap[];
  /** Ids of the Blockers that the operator predicted, or saw fail. Empty for every other command. */
  readonly witnessed: ReadonlySet<string>;
  /** Missing for files, and for a scan that has nothing to compare. */
  readonly following?: Following;
}

type AddedLater = 'waiver' | 'firstSeen' | 'change';
type AddedByAudit = AddedLater | 'id' | 'rule' | 'team' | 'object' | 'overdue' | 'cameTrue' | 'confirmed';

/** A finding before the audit gives it its id, team and waiver. */
export interface Draft
  extends Remedy, Omit<Finding, AddedByAudit | keyof Remedy | 'sources' | 'breaksIn' | 'severity'> {
  readonly severity: DraftSeverity;
  /** By default `removedIn`; failing that, a Blocker stands in the way of the very next release. */
  readonly breaksIn?: Release;
  /** The release that the advice is prefixed with, by default `breaksIn`. None if it has its own timing, or asks for nothing. */
  readonly fixBefore?: Release | 'none';
  /** Gives the finding its object, location and team, and its owner unless one is set. */
  readonly subject?: Subject;
  /** The workload behind a caller, or behind the subject; its team is used when the subject has none. */
  readonly workload?: Subject;
  /** Tells apart the findings of one rule that share an API, object and caller. With no API, it is the default `cause`. */
  readonly key?: string;
  /** Another rule's finding about the same subject. If there is one, it is marked as confirmed instead. */
  readonly confirms?: { readonly rule: string; readonly key: string };
  /** By default `files` for a subject with a location, else `objects`. */
  readonly sources?: Finding['sources'];
}

/** Something that may yet become a finding, and until that is known holds a roll at Settling. */
export interface Wait extends Pick<Draft, 'subject' | 'key'> {
  readonly since: number;
  /** How it stands, as a clause. */
  readonly state: string;
  /** It has visibly failed, so the verdict is Unknown meanwhile. */
  readonly hasFailed?: boolean;
  /** A Job's next run may be a day away, so a roll goes on meanwhile. */
  readonly isJob?: boolean;
}

/** Something that a rule could not judge, with how to check it by hand. */
export type Unchecked = Remedy & Pick<NotChecked, 'area' | 'reason'>;

export interface Rule {
  readonly name: string;
  /** These four are what `apiaudit explain` and docs/rules.md say. */
  readonly finds: string;
  readonly why: string;
  readonly severity: string;
  readonly fix: string;
  /** Its Warnings also end `safeThrough`: unless they are fixed on the way, the upgrade stops at `breaksIn`. */
  readonly stopsUpgrade?: boolean;
  /** Its Warnings are due before the very next upgrade even if they name no release, as they could stall any. */
  readonly isDueAtOnce?: boolean;
  /** Its findings come true when a node is drained, whatever the release. */
  readonly isAboutDrains?: boolean;
  /** Its findings are about what could not be seen, and make the verdict Unknown. */
  readonly reportsGaps?: boolean;
  /** Its finding is left out when another rule has a Blocker that is broken now on the same object. */
  readonly yieldsToPredictions?: boolean;
  /** Pure. A message leaves out the object's name and the caller, so that it is printed once for all that share it. */
  check(input: RuleInput): Iterable<Draft>;
  /** A waiver for the finding covers these too. */
  waits?(input: RuleInput): Iterable<Wait>;
  /** What it could not judge, where there is a sign that a Blocker hides. Each makes the verdict Unknown. */
  gaps?(input: RuleInput): Iterable<Gap>;
  /** What it could not judge, where there is no such sign. The verdict stays as it is. */
  notChecked?(input: RuleInput): Iterable<Unchecked>;
}
