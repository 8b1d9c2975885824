import type { SourceName } from '../api/report.js';
import type { ApiId } from '../catalog/api-id.js';
import type { Release } from '../catalog/release.js';

// Times are epoch milliseconds. Verbs are spelt as in audit events: get, list, watch, create, patch and so on.

export type Access = 'read' | 'write';

export function accessOf(verb: string): Access {
  return verb === 'get' || verb === 'list' || verb === 'watch' ? 'read' : 'write';
}

/** The user agent up to its first `/`, which stays the same from one version of a client to the next. */
export function productOf(userAgent: string): string {
  return userAgent.split('/', 1)[0] ?? '';
}

export interface CallerName {
  readonly username: string;
  readonly impersonatedUser?: string;
  readonly userAgent: string;
}

/** A caller is its users plus the product of its user agent. */
export function callerKey({ username, impersonatedUser = '', userAgent }: CallerName): string {
  return `${username}\n${impersonatedUser}\n${productOf(userAgent)}`;
}

/** Our own reads are told apart by their user agent in logs. */
export function isOwnCall(userAgent: string, verb: string): boolean {
  return productOf(userAgent) === 'apiaudit' && accessOf(verb) === 'read';
}

/** We add this to our own lists and watches, to know them in metrics: the server ignores it there, but shows it as a label. */
export const OWN_LIST_MARKER = { dryRun: 'All' } as const;

/** An API whose use is worth recording. */
export interface TrackedApi extends ApiId {
  readonly kind?: string;
  readonly removed?: Release;
  /** No release removes it and no policy retires it, so its calls need not be stored at once. */
  readonly cannotBlock?: boolean;
  /** A call to any of these counts as a call to the replacement. */
  readonly successors: readonly ApiId[];
}

/** A caller's reads, or its writes, in one namespace. The empty namespace stands for cluster-wide calls. */
export interface CallScope {
  readonly access: Access;
  readonly namespace: string;
  readonly lastCall: number;
  /** The latest such call to the replacement that covered this namespace and was not denied. */
  readonly lastReplacementCall?: number;
}

/** What one source knows of one caller's use of one API. Our own calls are never recorded. */
export interface CallRecord {
  readonly source: SourceName;
  readonly api: ApiId;
  /** Missing when the source names only the user agent, as EKS insights do. */
  readonly username?: string;
  readonly impersonatedUser?: string;
  /** The user agent of the latest call. */
  readonly userAgent: string;
  /** Pods whose tokens made the latest calls. */
  readonly pods: readonly string[];
  readonly verbs: readonly string[];
  /** Requests, by the start of their hour. */
  readonly hours: ReadonlyMap<number, number>;
  readonly firstSeen: number;
  /** For a watch, the latest moment that it is known to have been open. */
  readonly lastSeen: number;
  /** How long after `lastSeen` the caller may still have called, as its source counts by the hour or the day. */
  readonly resolution: number;
  /** The latest call that got 404 because the API itself was not served. */
  readonly lastNotFound?: number;
  /** The longest silence between two calls. */
  readonly longestGap: number;
  readonly onlyDenied: boolean;
  /** Empty when the source cannot tell, or there were too many to keep; such a caller never counts as migrated. */
  readonly scopes: readonly CallScope[];
}

/** `count` requests were made at some time after `after` and no later than `by`. */
export interface CounterIncrease {
  readonly after: number;
  readonly by: number;
  readonly count: number;
}

/** Requests with one verb to one API, as a counter shows them: with no caller, and without our own. */
export interface Traffic {
  readonly source: SourceName;
  readonly api: ApiId;
  readonly verb: string;
  readonly rises: readonly CounterIncrease[];
  /** How long before an increase's `after` its requests may have been made, as the samples were that old. */
  readonly resolution: number;
  readonly openWatches: number;
}

/** A deprecation that the cluster itself announces, through its gauge, audit annotations or APIRequestCounts. */
export interface Announcement {
  readonly source: SourceName;
  readonly api: ApiId;
  readonly removed?: Release;
  /** The deprecation gauge says that the API was called, but no request counter shows a call, not even ours. */
  readonly gaugeOnly?: boolean;
}

export interface TimeSpan {
  readonly since: number;
  readonly until: number;
}

/** The time for which a source of calls has been watching. */
export interface Coverage extends TimeSpan {
  readonly source: SourceName;
  /** Long stretches with no event, or those that restarts hid from the counters. Oldest first. */
  readonly holes?: readonly TimeSpan[];
  readonly namesCallers: boolean;
  /** Some cloud logs hold writes alone. */
  readonly seesReads: boolean;
  /** The log has so many events and no read that its audit policy must leave reads out. */
  readonly omitsReads?: boolean;
  /** Long stretches with many events and no read. */
  readonly writesOnly?: readonly TimeSpan[];
  /** APIs, by `apiName`, that were tracked only from a later time. */
  readonly trackedSince?: ReadonlyMap<string, number>;
}

export interface WebhookFailure {
  readonly source: SourceName;
  /** The name of the webhook within its configuration. */
  readonly webhook: string;
  /** True when the requests went through unchecked, false when they were rejected. */
  readonly failedOpen: boolean;
  readonly rises: readonly CounterIncrease[];
}

/** A node whose kubelet reports cgroup v1. */
export interface CgroupV1Node {
  readonly node: string;
}
