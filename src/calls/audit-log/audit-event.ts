import { unescape } from 'node:querystring';
import type { ApiId } from '../../catalog/api-id.js';
import type { Release } from '../../catalog/release.js';

/** One stage of one request, whatever format it came in. Times are epoch milliseconds. */
export interface AuditEvent {
  /** The same for every stage of a request, and for no other request. */
  readonly identity: string;
  readonly stage: 'received' | 'started' | 'ended';
  readonly receivedAt: number;
  readonly stageAt: number;
  readonly verb: string;
  /** Missing for discovery and for other paths that are no resource. */
  readonly target?: RequestTarget;
  readonly username: string;
  readonly impersonatedUser?: string;
  readonly userAgent: string;
  readonly pod?: string;
  /** The HTTP status, once there is one. */
  readonly code?: number;
  /** The 404 was for the API itself, and not for an object that is missing. */
  readonly notServed?: boolean;
  /** How long the client asked the server to keep a watch open. */
  readonly timeoutSeconds?: number;
  readonly dryRun?: boolean;
  readonly deprecated?: boolean;
  readonly removed?: Release;
  /** Admission webhooks that failed and let the request through. */
  readonly failedOpen?: readonly string[];
}

export interface RequestTarget extends ApiId {
  /** Empty for a cluster-wide request. */
  readonly namespace: string;
}

/** The latest moment at which an event shows its caller at work: a watch is a call for as long as it is open. */
export function activeUntil(event: Pick<AuditEvent, 'verb' | 'receivedAt' | 'stageAt'>): number {
  return event.verb === 'watch' ? Math.max(event.receivedAt, event.stageAt) : event.receivedAt;
}

const RESOURCE_PATH = /^\/(?:api|apis\/([^/?]+))\/([^/?]+)\/(?:watch\/)?(?:namespaces\/([^/?]+)\/)?([^/?]+)/;

export function targetOfPath(path: string): RequestTarget | undefined {
  const [, group = '', version, namespace = '', resource] =
    RESOURCE_PATH.exec(path.includes('%') ? unescape(path) : path) ?? [];
  if (version === undefined || resource === undefined) return undefined;
  return { group, version, resource, namespace: namespace.slice(0, 256) };
}

/** A watch does not show that a log records reads: AKS's kube-audit-admin has watches, but no get or list. */
export function isGetOrList({ verb }: AuditEvent): boolean {
  return verb === 'get' || verb === 'list';
}
