import type { LogCoverage } from '../../api/usage.js';
import type { AuditEvent } from '../audit-log/audit-event.js';
import { withIncrease } from './counters.js';
import { requestHash, type SeenRequests } from './seen-requests.js';

const MAX_WEBHOOKS = 50;

/** Counts the requests that admission webhooks let through unchecked, each once. */
export function noteFailedOpen(
  known: LogCoverage['failedOpen'],
  events: readonly AuditEvent[],
  seen: SeenRequests,
): void {
  for (const { identity, failedOpen, receivedAt } of events) {
    const request = requestHash(identity);
    if (seen.has(request)) continue;
    seen.add(request);
    for (const name of new Set(failedOpen)) {
      const webhook = known.length < MAX_WEBHOOKS || known.some((entry) => entry.webhook === name) ? name : 'other';
      const entry = known.find((candidate) => candidate.webhook === webhook) ?? { webhook, rises: [] };
      if (!known.includes(entry)) known.push(entry);
      entry.rises = withIncrease(entry.rises, { after: receivedAt - 1, by: receivedAt, count: 1 });
    }
  }
}
