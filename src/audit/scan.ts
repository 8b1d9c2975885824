import type { Report } from '../api/report.js';
import type { Settings } from '../api/settings.js';
import { resolveTarget } from '../catalog/release.js';
import type { Reading } from '../evidence/evidence.js';
import type { Crd } from '../evidence/objects.js';
import type { Scanned } from '../sources/context.js';
import { count } from '../text/prose.js';
import { retiredBy } from './crd-upgrade.js';
import { ClusterReader, type ClusterAccess } from './gather.js';
import { judge } from './judge.js';
import { needsOf } from './needs.js';
import { trackedApis } from './tracked-apis.js';

/** One more source, which needs what the others have read. */
export type Rehearse = (scanned: Scanned) => Promise<Reading>;

/** One audit of a live cluster. `incomingCrds` are those of an add-on release that is about to be installed. */
export async function scan(
  access: ClusterAccess,
  given: Settings,
  incomingCrds: readonly Crd[] = [],
  rehearse?: Rehearse,
): Promise<Report> {
  const controller = new AbortController();
  const signal = AbortSignal.any([controller.signal, ...(access.signal ? [access.signal] : [])]);
  try {
    const reader = new ClusterReader(access);
    const surveyed = await reader.survey(needsOf([given]).teamLabels, { signal });
    const target = resolveTarget(given.target, surveyed.cluster.release);
    const dropped = retiredBy(incomingCrds, surveyed.crds);
    const settings = { ...given, target, retiredApis: [...given.retiredApis, ...dropped] };
    const tracked = trackedApis(surveyed.crds, settings.retiredApis, surveyed.cluster);
    const needs = needsOf([settings]);
    const { cluster, readings } = await reader.gather(surveyed, tracked, needs, { signal });
    // Calls are judged as of when they were read, however long a rehearsal takes.
    const now = Date.now();
    const rehearsed = await rehearse?.({
      client: access.client,
      cluster,
      crds: surveyed.crds,
      tracked,
      target,
      teamLabels: needs.teamLabels,
      components: readings.flatMap(({ facts }) => facts.components ?? []),
      signal,
    });
    const all = readings.concat(rehearsed ?? []);
    const report = judge({ cluster, readings: all, settings, now, address: access.address });
    if (incomingCrds.length === 0) return report;

    const installed = incomingCrds.filter(({ subject }) =>
      surveyed.crds.some((crd) => crd.subject.name === subject.name),
    );
    const versions = dropped.map(({ apiVersion, kind = '' }) => `${apiVersion} ${kind}`).join(', ') || 'no version';
    const notice = `Of the ${count(incomingCrds.length, 'CRD')} given, ${installed.length} installed here. They retire ${versions}.`;
    return { ...report, notices: [notice, ...(report.notices ?? [])] };
  } finally {
    // When one source fails for good, the others must not keep the process waiting.
    controller.abort();
  }
}
