import type { Memory, Unhealthy } from '../../api/memory.js';
import type { Report } from '../../api/report.js';
import type { Policy } from '../../api/settings.js';
import { resourceName } from '../../catalog/api-id.js';
import type { Evidence } from '../../evidence/evidence.js';
import type { WorkloadIndex } from '../workload-index.js';

/** A report of the operator's, with what it carries to the next audit. */
export type RememberedReport = Report & { readonly memory?: Memory };

/** One audit's view of the cluster. */
export interface Moment {
  readonly evidence: Evidence;
  readonly workloads: WorkloadIndex;
  readonly policy: Policy;
  readonly now: number;
}

/** Trouble belongs to a change if it begins within so many `settleTime`s of it. */
export const ATTRIBUTION_WINDOW = 3;
/** A Pod has settled once it has been ready for this share of `settleTime`. */
export const STEADY_SHARE = 0.1;

/** Whether at least so long has passed since a stored time. False for one that was never stored. */
export function hasLasted(since: string | undefined, duration: number, now: number): boolean {
  return since !== undefined && now - Date.parse(since) >= duration;
}

/** Whether less than so long has passed since a stored time. False for one that was never stored. */
export function isWithin(since: string | undefined, duration: number, now: number): boolean {
  return since !== undefined && now - Date.parse(since) < duration;
}

/** Whether its trouble belongs to a roll or a drain. */
export function isAttributed({ afterUpgradeTo, afterDrain }: Unhealthy): boolean {
  return afterUpgradeTo !== undefined || afterDrain === true;
}

/** A crash counts as both the start of a trouble and of the recovery from it, until there is a second. */
export function isLoneCrash({ since, healthySince, severity }: Unhealthy): boolean {
  return healthySince === since && !severity;
}

/** As `resourceName` spells them, so that none can be taken for a custom resource of the same name. */
type BuiltInResource = 'nodes' | 'pods' | `${string}.${'apps' | 'batch'}`;

/** Whether a list failed. What it would have shown must then not be taken for gone, or for healthy. */
export function couldNotList({ gaps }: Evidence, ...resources: BuiltInResource[]): boolean {
  return gaps.some(
    ({ source, api }) => source === 'objects' && resources.some((one) => api && one === resourceName(api)),
  );
}
