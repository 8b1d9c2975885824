import * as z from 'zod';
import { SEVERITIES, VERDICTS } from './enums.js';
import type { Report, Severity, Verdict } from './report.js';

/** One row for a cluster. One that could not be audited has only its name, the verdict Unknown and an error. */
export interface FleetCluster extends Partial<
  Pick<
    Report,
    | 'clusterVersion'
    | 'supportEnds'
    | 'targetVersion'
    | 'safeThrough'
    | 'summary'
    | 'unknownBecause'
    | 'omittedFindings'
    | 'watchedOnlyFor'
  >
> {
  readonly cluster: string;
  readonly verdict: Verdict;
  readonly generatedAt?: string;
  /** The areas that its verdict does not cover. */
  readonly notChecked?: readonly string[];
  /** Sources that were turned off. */
  readonly disabled?: readonly string[];
  readonly error?: string;
}

/** One cause, wherever it is found. */
export interface Work {
  readonly rule: string;
  readonly severity: Severity;
  readonly brokenNow?: boolean;
  readonly breaksIn?: string;
  /** Every one of its clusters has reached that release. */
  readonly overdue?: boolean;
  readonly team?: string;
  /** The same in every run and cluster. Missing before 0.4. */
  readonly cause?: string;
  /** What has to change, such as `spark-operator v1.1.0`. */
  readonly subject: string;
  /** All of them, where that names only the first few. */
  readonly subjects?: string[];
  readonly message: string;
  /** The advice alone, as commands differ from one cluster to the next. */
  readonly fix: string;
  /** Others in the same words have another `fix`. It is only set while clusters are being merged. */
  readonly fixVaries?: boolean;
  readonly clusters: string[];
  /** Clusters that have no other Blocker. */
  readonly lastBlockerOf?: string[];
  /** Set where the work is to upgrade this add-on. */
  readonly addOn?: string;
  /** Where the details differ, as with versions of an add-on, what each needs. The item repeats the first. */
  readonly variants?: Variant[];
  /** Only with a baseline, as is `fixedIn`. */
  readonly change?: 'new' | 'open';
  readonly fixedIn?: string[];
}

export type Variant = Pick<Work, 'severity' | 'message' | 'fix' | 'fixVaries' | 'clusters'>;

export interface Fleet {
  readonly schemaVersion: 1;
  readonly generatedAt: string;
  readonly verdict: Verdict;
  readonly clusters: readonly FleetCluster[];
  readonly work: readonly Work[];
  /** The only team whose work is listed. */
  readonly team?: string;
  /** When the baseline was made. */
  readonly comparedWith?: string;
  /** Work of the baseline that is fixed or waived in every cluster. */
  readonly fixed?: readonly Work[];
  /** Work of the baseline that is gone, in the clusters where it could not be checked again. */
  readonly unverified?: readonly Work[];
}

/** What a baseline needs of a fleet's `-o json`. */
export const savedFleetSchema = z.object({
  schemaVersion: z.literal(1),
  generatedAt: z.iso.datetime({ offset: true }),
  clusters: z.array(
    z.object({
      cluster: z.string(),
      verdict: z.enum(VERDICTS),
      targetVersion: z.string().optional(),
      disabled: z.array(z.string()).optional(),
    }),
  ),
  work: z.array(
    z.object({
      rule: z.string(),
      severity: z.enum(SEVERITIES),
      team: z.string().optional(),
      cause: z.string().optional(),
      subject: z.string(),
      subjects: z.array(z.string()).optional(),
      addOn: z.string().optional(),
      message: z.string(),
      fix: z.string(),
      clusters: z.array(z.string()),
    }),
  ),
});

export type SavedFleet = z.infer<typeof savedFleetSchema>;
