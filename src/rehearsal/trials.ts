import { apiName } from '../catalog/api-id.js';
import { formatRelease, type Release } from '../catalog/release.js';
import type { Cluster } from '../evidence/cluster.js';
import { bareField, type RefusedToday, type RefusedTrial, type Trial } from '../evidence/rehearsal.js';
import type { ApiRequest } from '../kube/client.js';
import { causesOf, kindOf } from './causes.js';
import type { LocalControlPlane } from './control-plane.js';
import type { OnProgress } from './copy.js';
import { podOf } from './manifest.js';
import { ask, forEachConcurrently, isAboutTheObject, pathOf, WARM_UP_TIME, type Answer } from './requests.js';
import type { Candidate, Spool } from './spool.js';
import { describeCause, type Tally } from './tally.js';

const PODS = { group: '', version: 'v1', resource: 'pods' };
const DRY_RUN = { dryRun: 'All' };

/** Tries every candidate on one release after another, and remembers what changes. */
export class Trials {
  readonly refusedToday: RefusedToday[] = [];
  readonly #plane: LocalControlPlane;
  readonly #spool: Spool;
  readonly #tally: Tally;
  readonly #onProgress: OnProgress;
  /** These three are keyed by the candidate's number and the trial. */
  readonly #failingToday = new Set<string>();
  readonly #deniedToday = new Set<string>();
  readonly #refused = new Map<string, RefusedTrial[]>();

  constructor(plane: LocalControlPlane, spool: Spool, tally: Tally, onProgress: OnProgress) {
    this.#plane = plane;
    this.#spool = spool;
    this.#tally = tally;
    this.#onProgress = onProgress;
  }

  /** What worked today, and failed on the release that was tried last. */
  get refused(): RefusedTrial[] {
    return [...this.#refused.values()].flat();
  }

  /**
   * What fails here says nothing about the upgrade, and is not tried again. But admission may deny us what it allows
   * the object's real writer, and it comes after validation, which can still be compared.
   */
  async tryToday(copy: Cluster): Promise<void> {
    await this.#forEach(copy.release, async (number, candidate, send) => {
      const trials = requestsOf(candidate);
      const failures = [];
      for (const [trial, request] of trials) {
        const answer = await send(request);
        if (isAccepted(trial, answer)) continue;
        (isDenied(answer) ? this.#deniedToday : this.#failingToday).add(`${number} ${trial}`);
        const [cause] = causesOf(answer.text, request.body, candidate.api.custom);
        failures.push(cause);
        if (trial !== 'pods' || !cause || !isAboutTheObject(answer)) continue;
        const isUncertain = !this.#tally.readEverything || (isDenied(answer) && !kindOf(cause).isPodSecurity);
        this.refusedToday.push({ ...cause, subject: candidate.subject, isUncertain });
      }
      if (trials.some(([trial]) => !this.#failingToday.has(`${number} ${trial}`))) this.#tally.tried++;
      else this.#tally.skip("refused by the copy of today's release");
      if (failures.length > 0) this.#tally.failingToday.add(candidate.subject, describeCause(failures[0]));
    });
  }

  /** `since` is the release after the one that was tried before. */
  async tryUpgraded({ release, served }: Cluster, since: Release, isTarget: boolean): Promise<void> {
    await this.#forEach(release, async (number, candidate, send) => {
      const { api, subject } = candidate;
      // A removed version breaks the programs that write through it, not the objects. Other rules report those.
      const isGone = !api.custom && !served.has(apiName(api));
      if (isGone && isTarget) this.#tally.inLostVersion.add(subject);
      for (const [trial, request] of requestsOf(candidate)) {
        const key = `${number} ${trial}`;
        if (this.#failingToday.has(key)) continue;
        const earlier = this.#refused.get(key) ?? [];
        this.#refused.delete(key);
        if (isGone && trial !== 'pods') continue;
        const answer = await send(request);
        if (isAccepted(trial, answer) || (this.#deniedToday.has(key) && isDenied(answer))) {
          if (earlier[0]) this.#tally.recovered.add(subject, `on ${formatRelease(earlier[0].release)}`);
        } else if (!isAboutTheObject(answer) || answer.code === 404) {
          if (isTarget) this.#tally.unanswered.add(subject, answer.code === 0 ? 'no answer' : `HTTP ${answer.code}`);
        } else {
          const refusals = causesOf(answer.text, request.body, api.custom).map((cause): RefusedTrial => {
            // A release may reword a message.
            const first = earlier.find(({ field = '' }) => bareField(field) === bareField(cause.field ?? ''));
            const onset = first ?? { since, release };
            return { ...cause, ...kindOf(cause), subject, trial, since: onset.since, release: onset.release };
          });
          this.#refused.set(key, refusals);
        }
      }
    });
  }

  async #forEach(
    release: Release,
    work: (number: number, candidate: Candidate, send: (request: ApiRequest) => Promise<Answer>) => Promise<void>,
  ): Promise<void> {
    const warmBy = Date.now() + WARM_UP_TIME;
    await forEachConcurrently(this.#spool.read(), ([number, candidate]) => {
      if (number % 100 === 0)
        this.#onProgress(`Trying on ${formatRelease(release)}`, `${number} of ${this.#spool.size}`);
      return work(number, candidate, (request) => ask(this.#plane, request, warmBy));
    });
  }
}

/** A server looks for an object of the same name last, after all validation and admission. */
function isAccepted(trial: Trial, { code }: Answer): boolean {
  return code < 300 || (code === 409 && trial !== 'update');
}

function isDenied({ text }: Answer): boolean {
  return /ValidatingAdmissionPolicy '[^"]+ denied request|is forbidden: violates PodSecurity/.test(text);
}

function requestsOf({ api, subject, manifest, lastApplied }: Candidate): [Trial, ApiRequest][] {
  const { namespace, name, resource } = subject;
  const pod = api.custom ? undefined : resource === 'pods' ? manifest : podOf(manifest);
  const requests: [Trial, ApiRequest][] = pod
    ? [['pods', { method: 'POST', path: pathOf(PODS, namespace), query: DRY_RUN, body: pod }]]
    : [];
  if (resource === 'pods') return requests;
  const patch = { method: 'PATCH', contentType: 'application/merge-patch+json', query: DRY_RUN } as const;
  return [
    ...requests,
    ['update', { ...patch, path: pathOf(api, namespace, name), body: lastApplied ?? manifest }],
    ['create', { method: 'POST', path: pathOf(api, namespace), query: DRY_RUN, body: manifest }],
  ];
}
