import { AUDIT_NOW_ANNOTATION, policyObjectSchema, type PolicyStatus } from '../api/policy.js';
import { parseSettings, type Settings } from '../api/settings.js';
import { messageOf, validate } from '../errors.js';

/** A policy as it was when it last asked for an audit. */
export interface StoredPolicy {
  readonly name: string;
  readonly uid: string;
  readonly generation: number;
  readonly auditNow?: string;
  /** The settings, or why the spec is invalid. */
  readonly spec: { readonly settings: Settings } | { readonly problem: string };
  readonly changedAt: number;
}

export interface PolicyEvents {
  changed(name: string): void;
  removed(name: string): void;
}

/** The policies in the cluster, fed by a watch. A write to a status is not a change, so it never starts an audit. */
export class PolicyStore {
  readonly #events: PolicyEvents;
  readonly #policies = new Map<string, StoredPolicy>();
  readonly #statuses = new Map<string, PolicyStatus | undefined>();

  constructor(events: PolicyEvents) {
    this.#events = events;
  }

  get(name: string): StoredPolicy | undefined {
    return this.#policies.get(name);
  }

  statusOf(name: string): PolicyStatus {
    return this.#statuses.get(name) ?? {};
  }

  /** Notes a status that we wrote, ahead of the watch. */
  noteStatus({ name, uid }: StoredPolicy, status: PolicyStatus): void {
    if (this.get(name)?.uid === uid) this.#statuses.set(name, status);
  }

  names(): string[] {
    return [...this.#policies.keys()];
  }

  validSettings(): Settings[] {
    return [...this.#policies.values()].flatMap(({ spec }) => ('settings' in spec ? [spec.settings] : []));
  }

  replace(objects: readonly unknown[]): void {
    const present = new Set(objects.map((object) => this.update(object)));
    for (const name of this.names()) if (!present.has(name)) this.#remove(name);
  }

  update(object: unknown): string {
    const { metadata, spec, status } = validate(policyObjectSchema, object, 'ApiAuditPolicy');
    const { name, uid, generation } = metadata;
    const auditNow = metadata.annotations?.[AUDIT_NOW_ANNOTATION];
    const known = this.get(name);
    if (known && known.uid !== uid) this.#remove(name);
    this.#statuses.set(name, status);
    if (known?.uid === uid && known.generation === generation && known.auditNow === auditNow) return name;
    this.#policies.set(name, { name, uid, generation, auditNow, spec: parseSpec(spec), changedAt: performance.now() });
    this.#events.changed(name);
    return name;
  }

  remove(object: unknown): void {
    this.#remove(validate(policyObjectSchema, object, 'ApiAuditPolicy').metadata.name);
  }

  #remove(name: string): void {
    this.#policies.delete(name);
    this.#statuses.delete(name);
    this.#events.removed(name);
  }
}

function parseSpec(spec: unknown): StoredPolicy['spec'] {
  try {
    return { settings: parseSettings(spec, 'spec') };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}
