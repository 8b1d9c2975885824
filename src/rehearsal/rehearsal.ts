import type { NotChecked } from '../api/report.js';
import { apiName } from '../catalog/api-id.js';
import { describeSetting } from '../catalog/components/settings.js';
import { formatRelease, releasesBetween } from '../catalog/release.js';
import { InputError } from '../errors.js';
import type { Cluster } from '../evidence/cluster.js';
import type { ComponentConfig } from '../evidence/components.js';
import type { Reading } from '../evidence/evidence.js';
import type { Scanned } from '../sources/context.js';
import { readingOf } from '../sources/reading.js';
import { listOf, truncate } from '../text/prose.js';
import type { Binaries, UpgradePath } from './binaries.js';
import { LocalControlPlane } from './control-plane.js';
import { apisOf, Copier, type OnProgress } from './copy.js';
import { listsToCopy } from './selection.js';
import { serveCopy, serveWithoutRefused, settingsAmong, trySettings, type Started } from './server-settings.js';
import { Tally } from './tally.js';
import { Trials } from './trials.js';

/** The `rehearsal` source: copies a cluster into a control plane on this machine, and really upgrades that. */
export class Rehearsal {
  readonly #path: UpgradePath;
  readonly #onProgress: OnProgress;
  #plane?: LocalControlPlane;

  constructor(path: UpgradePath, onProgress: OnProgress) {
    this.#path = path;
    this.#onProgress = onProgress;
  }

  /** The upgraded copy runs on until `close`. */
  async run(scanned: Scanned): Promise<Reading> {
    const { today, hops, target } = this.#path;
    const { cluster, components, signal } = scanned;
    if (cluster.release !== today.release) throw new InputError("the cluster's version has changed: rehearse again");
    const settings = await trySettings(this.#path, settingsAmong(components), ({ release }) =>
      this.#onProgress(`Trying the API server's settings on ${formatRelease(release)}`),
    );
    // A newer etcd serves an older API server, as it does during a real upgrade.
    const plane = (this.#plane = await LocalControlPlane.start(target.etcd));
    this.#onProgress(`Starting ${formatRelease(today.release)}`);
    // On the current release, a setting that is kept may depend on one that was dropped.
    const { accepted, refused: dependent } = await serveWithoutRefused(plane, today, settings.accepted);
    const before = await apisOfRelease(plane, today, signal);
    const serve = async (binaries: Binaries): Promise<Cluster> => {
      this.#onProgress(`Starting ${formatRelease(binaries.release)}`);
      await serveCopy(plane, binaries, accepted);
      return apisOfRelease(plane, binaries, signal);
    };

    const tally = new Tally();
    const copier = new Copier({ ...scanned, onProgress: this.#onProgress }, plane, tally);
    await copier.copy(listsToCopy(scanned));
    // An admission policy that took effect only at the next start would have its refusals blamed on the upgrade.
    if (copier.hasCopiedAdmissionRules) await serve(today);
    const trials = new Trials(plane, copier.spool, tally, this.#onProgress);
    await trials.tryToday(before);

    let after = before;
    for (const hop of hops) {
      const since = after.release + 1;
      after = await serve(hop);
      await trials.tryUpgraded(after, since, hop === target);
    }

    const unchecked = [...settingsNotChecked(components, [...settings.unusable, ...dependent]), ...tally.notChecked()];
    const facts = {
      rehearsedTo: [target.release],
      refusedTrials: trials.refused,
      refusedToday: trials.refusedToday,
      refusedSettings: settings.refused,
      lostApis: [...before.served.values()].filter(
        (api) => cluster.served.has(apiName(api)) && !after.served.has(apiName(api)),
      ),
      notices: [...this.#skippedReleases(), ...tally.notices()],
      notChecked: unchecked.map((area) => ({ ...area, rule: 'rehearsal' })),
    };
    const route = [today, ...hops].map(({ release }) => formatRelease(release));
    return readingOf('rehearsal', `Ran ${listOf(route, 20)}. ${tally.summary()}`, facts, tally.gaps());
  }

  /** Writes a kubeconfig for the upgraded copy, and returns its path. */
  kubeconfig(): string | undefined {
    return this.#plane?.kubeconfigFor('apiaudit-rehearsal');
  }

  async close(): Promise<void> {
    await this.#plane?.stop();
  }

  #skippedReleases(): string[] {
    const { today, hops, target } = this.#path;
    const skipped = releasesBetween(today.release + 1, target.release)
      .filter((release) => !hops.some((hop) => hop.release === release))
      .map(formatRelease);
    if (skipped.length === 0) return [];
    return [
      `The rehearsal skipped ${listOf(skipped, 20)}, for lack of binaries. What it found next has the earliest deadline that is possible.`,
    ];
  }
}

async function apisOfRelease(
  plane: LocalControlPlane,
  { release, apiServer }: Binaries,
  signal: AbortSignal,
): Promise<Cluster> {
  const copy = await apisOf(plane, signal);
  if (copy.release === release) return copy;
  throw new InputError(
    `${apiServer} is of ${formatRelease(copy.release)}, though its folder says ${formatRelease(release)}`,
  );
}

function* settingsNotChecked(
  components: readonly ComponentConfig[],
  unusable: Started['refused'],
): Generator<NotChecked> {
  if (!components.some(({ settings }) => settings.some(({ program }) => program === 'kube-apiserver'))) {
    yield {
      area: "rehearsal of the API server's settings",
      reason:
        'The cluster does not show its feature gates, --runtime-config or admission plugins, so the defaults were used.',
      fix: "On a managed cluster, the provider's release notes say what it changes.",
    };
  }
  if (unusable.length > 0) {
    const settings = unusable.map(({ setting, words }) => `${describeSetting(setting)} (${truncate(words, 200)})`);
    yield {
      area: "rehearsal of some of the API server's settings",
      reason: `Today's release did not start here with ${listOf(settings)}.`,
      fix: 'A plugin that needs a configuration file cannot be rehearsed. Check it in the release notes.',
    };
  }
}
