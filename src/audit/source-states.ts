import { SOURCE_NAMES } from '../api/enums.js';
import type { NotChecked, SourceStatus } from '../api/report.js';
import type { Settings } from '../api/settings.js';
import type { Coverage } from '../evidence/calls.js';
import type { Gap, Reading } from '../evidence/evidence.js';
import { disabledReading } from '../sources/reading.js';
import { formatTime } from '../text/duration.js';
import { listOf } from '../text/prose.js';

/** The shared readings as one policy sees them: without what it disables, and with a gap for whatever it misses. */
export function readingsFor(readings: readonly Reading[], settings: Settings, hasCluster: boolean): Reading[] {
  return SOURCE_NAMES.flatMap((source) => {
    const reading = readings.find((candidate) => candidate.source === source);
    if (hasCluster && settings.disabledSources.includes(source))
      return disabledReading(source, 'Disabled by the policy.');
    if (settings.requiredSources.includes(source) && reading?.state !== 'Ok' && reading?.state !== 'Failed') {
      const message = `The policy requires the source ${source}. ${reading?.message ?? 'It is not read here.'}`;
      const gap = { source, key: 'required', message, fix: 'Configure the source, or take it out of requiredSources.' };
      return { source, state: 'Failed', message, facts: { gaps: [gap] } };
    }
    if (reading?.state === 'Failed' && !reading.facts.gaps?.length) {
      const gap = { source, key: 'failed', message: reading.message, fix: 'Repair the source.' };
      return { ...reading, facts: { ...reading.facts, gaps: [gap] } };
    }
    return reading ?? [];
  });
}

export function sourceStatusOf(reading: Reading, gaps: readonly Gap[], coverage: readonly Coverage[]): SourceStatus {
  const { source: name, state, message, scope } = reading;
  const own = gaps.filter(({ source }) => source === name);
  const watched = coverage.filter(({ source }) => source === name);
  const failedTasks = own.map(({ key }) => key);
  const failures = state === 'Ok' && own.length > 0 ? ` Failed to ${listOf(failedTasks, 3)}.` : '';
  return {
    name,
    state: own.length > 0 ? 'Failed' : state,
    message: message + failures,
    ...(scope && { scope }),
    ...(watched.length > 0 && {
      observedSince: formatTime(Math.min(...watched.map(({ since }) => since))),
      observedUntil: formatTime(Math.max(...watched.map(({ until }) => until))),
    }),
  };
}

export function helmNotChecked(sources: readonly SourceStatus[]): NotChecked[] {
  if (!sources.some(({ name, state }) => name === 'helm' && state === 'Disabled')) return [];
  return [
    {
      area: 'Helm releases',
      reason: 'The source helm is turned off, so the manifests and kubeVersion that Helm has stored were not read.',
      fix: "Run `apiaudit scan` as a user who may read Secrets, or set the chart's rbac.readSecrets or rbac.helmNamespaces.",
    },
  ];
}
