import { apiName } from '../../catalog/api-id.js';
import { isOwnCall } from '../../evidence/calls.js';
import { isGetOrList, type AuditEvent, type RequestTarget } from './audit-event.js';
import type { Insight } from './formats/eks-insight.js';
import { readRecord } from './formats/read-record.js';
import { ReplacementCalls } from './replacement-calls.js';
import type { Tracking } from './tracking.js';

/** An event about an old API, with the offset at which it ends in its input. */
export interface Call extends AuditEvent {
  readonly target: RequestTarget;
  readonly end: number;
}

const OBJECT_NAME = /^(?=.{1,253}$)[a-z0-9]+(?:(?:\.|-+)[a-z0-9]+)*$/;

/** What a run of records holds that is worth keeping. */
export class Batch {
  readonly calls: Call[] = [];
  readonly failedOpen: AuditEvent[] = [];
  readonly insights: Insight[] = [];
  /** Why parts of the input are missing, with no telling what they held. */
  readonly losses = new Set<string>();
  /** Parsed or skipped. */
  events = 0;
  unreadable = 0;
  /** Sound JSON that is no audit event. */
  others = 0;
  /** Unreadable records that name a tracked API. */
  lost = 0;
  since = Infinity;
  until = -Infinity;
  seesReads = false;

  constructor(
    readonly tracking: Tracking,
    readonly replacements = new ReplacementCalls(),
  ) {}

  /** Takes one record, and returns it if it is an audit event. */
  add(text: string, end: number): AuditEvent | undefined {
    const content = readRecord(text);
    if (content === 'unreadable') {
      this.unreadable++;
      if (this.tracking.isMentionedIn(text)) this.lost++;
    } else if (content === 'unrelated' || 'apis' in content) {
      this.others++;
      if (content !== 'unrelated' && content.apis.length > 0) this.insights.push(content);
    } else {
      this.#addEvent(content, end);
      return content;
    }
    return undefined;
  }

  /** Takes a record that is counted elsewhere, for its time and in case it is a call to a replacement. */
  addSampled(text: string): void {
    const content = readRecord(text);
    if (typeof content !== 'string' && 'identity' in content) this.#observe(content);
  }

  /** Notes all but the counts, so doing it twice for an event changes nothing. */
  #observe(event: AuditEvent): void {
    this.since = Math.min(this.since, event.stageAt);
    this.until = Math.max(this.until, event.stageAt);
    this.seesReads ||= isGetOrList(event);
    const { target } = event;
    if (target && this.tracking.successors.has(apiName(target))) this.replacements.add(event, target);
  }

  #addEvent(event: AuditEvent, end: number): void {
    this.events++;
    this.#observe(event);
    if (event.failedOpen?.length) this.failedOpen.push(event);
    const { target } = event;
    if (!target || isOwnCall(event.userAgent, event.verb)) return;
    const name = apiName(target);
    if (this.tracking.apis.has(name) || (event.deprecated && OBJECT_NAME.test(name))) {
      this.calls.push({ ...event, target, end });
    }
  }
}
