import { describeObject } from '../api/finding.js';
import type { NotChecked } from '../api/report.js';
import { resourceName } from '../catalog/api-id.js';
import { sum } from '../collections/sum.js';
import type { Cause } from '../evidence/rehearsal.js';
import type { Subject } from '../evidence/subject.js';
import type { PlannedList } from '../sources/objects/plan.js';
import type { SourceProblem } from '../sources/reading.js';
import { count, listOf } from '../text/prose.js';

const EXAMPLES = 3;
const BY_HAND = 'Rehearse with --keep, and try them on the upgraded copy.';

/** Objects with the same outcome. Only the first few names are kept. */
class Sample {
  size = 0;
  #examples: string[] = [];

  add(subject: Subject, why?: string): void {
    this.size++;
    const example = describeObject(subject) + (why === undefined ? '' : ` (${why})`);
    this.#examples = [...this.#examples, example].sort().slice(0, EXAMPLES);
  }

  describe(): string {
    return listOf(this.#examples, EXAMPLES, this.size);
  }
}

/** What became of each object, and so what a rehearsal does and does not cover. */
export class Tally {
  copied = 0;
  tried = 0;
  /** CRDs that need a conversion webhook. */
  readonly converted: string[] = [];
  /** Admission policies whose parameters were not copied. */
  readonly policiesLeftOff: string[] = [];
  readonly failingToday = new Sample();
  readonly inLostVersion = new Sample();
  readonly unanswered = new Sample();
  readonly recovered = new Sample();
  readonly #leftOut = new Map<string, number>();
  readonly #forbidden: string[] = [];
  readonly #gaps: SourceProblem[] = [];
  readonly #notTaken = new Sample();

  get readEverything(): boolean {
    return this.#forbidden.length + this.#gaps.length === 0;
  }

  skip(reason: string): void {
    this.#leftOut.set(reason, (this.#leftOut.get(reason) ?? 0) + 1);
  }

  notTaken(subject: Subject, cause: Cause | undefined): void {
    this.skip("refused by the copy of today's release");
    this.#notTaken.add(subject, describeCause(cause));
  }

  /** With no error, the list was forbidden. Nothing can be copied without its namespace, so that is always a gap. */
  unread(list: PlannedList, error?: string): void {
    const name = resourceName(list);
    if (error === undefined && name !== 'namespaces') this.#forbidden.push(name);
    else {
      const message = `Cannot list ${name} to copy them: ${error ?? 'forbidden'}.`;
      this.#gaps.push({ key: `copy ${name}`, message, fix: 'Rehearse again once they can be listed.' });
    }
  }

  summary(): string {
    const reasons = [...this.#leftOut].sort(([left], [right]) => left.localeCompare(right, 'en'));
    const leftOut = sum([...this.#leftOut.values()]);
    const why = reasons.map(([reason, amount]) => `${reason} (${amount})`).join(', ');
    return (
      `Copied ${count(this.copied, 'object')}, tried ${this.tried}, and left out ${leftOut}${why && `: ${why}`}. ` +
      'Secrets, ConfigMaps, webhooks, APIServices, Nodes and endpoints are never copied.'
    );
  }

  gaps(): SourceProblem[] {
    if (this.unanswered.size === 0) return this.#gaps;
    const message = `The target's server failed, rather than accept or refuse ${this.unanswered.describe()}.`;
    return [...this.#gaps, { key: 'try every object', message, fix: BY_HAND }];
  }

  notices(): string[] {
    if (this.recovered.size === 0) return [];
    return [`Refused on the way and accepted again by the target: ${this.recovered.describe()}.`];
  }

  *notChecked(): Generator<NotChecked> {
    if (this.#forbidden.length > 0) {
      yield {
        area: 'rehearsal of what may not be listed',
        reason: `May not list ${listOf(this.#forbidden.sort())}.`,
        fix: 'Rehearse as a user who may list them in all namespaces.',
      };
    }
    if (this.#notTaken.size > 0) {
      yield {
        area: 'rehearsal of objects that could not be copied',
        reason: `Today's release did not take ${this.#notTaken.describe()}.`,
        fix: 'Check whether the cluster itself could create them again, as a restore would have to.',
      };
    }
    if (this.failingToday.size > 0) {
      yield {
        area: 'rehearsal of what fails already',
        reason: `Today's copy refused some trial of ${this.failingToday.describe()}, so the target could not be fully compared.`,
        fix: 'In the cluster, a webhook, an exemption or the user who writes them may let them through. If not, they are broken today.',
      };
    }
    if (this.inLostVersion.size > 0) {
      yield {
        area: 'rehearsal of objects in a removed version',
        reason: `The target does not serve the only version in which to read ${this.inLostVersion.describe()}.`,
        fix: 'Rehearse again from a release that serves their next version, if they have one.',
      };
    }
    if (this.policiesLeftOff.length > 0) {
      yield {
        area: 'rehearsal of admission policies with parameters',
        reason: `The parameters of ${listOf(this.policiesLeftOff.sort())} were not copied, or failurePolicy is Ignore, so they were left unbound.`,
        fix: 'Rehearse with --keep, add the parameters and bindings to the upgraded copy, and try your manifests on it.',
      };
    }
    if (this.converted.length > 0) {
      yield {
        area: 'rehearsal of versions that need a conversion webhook',
        reason: `Objects of ${listOf(this.converted.sort())} were tried in one version only, as the copy calls no webhook.`,
        fix: 'Try their other versions on a test cluster that runs the webhook.',
      };
    }
  }
}

export function describeCause(cause: Cause | undefined): string {
  return [cause?.field, cause?.words].filter(Boolean).join(': ');
}
