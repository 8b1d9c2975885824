import type { Command, Remedy } from '../../api/fix.js';
import { apiVersionOf } from '../../catalog/api-id.js';
import type { FieldEntry, Workload, WrittenObject } from '../../evidence/objects.js';
import { listOf } from '../../text/prose.js';
import { jsonPatch, kubectl, replaceIfUnchanged, whereToChange } from '../remedies.js';
import { atMostWarning } from '../severity.js';
import { endsKind } from './removed-kind-object.js';
import type { Draft, Rule } from '../rule.js';
import { type ApiStatus, type ApiStatuses, canMoveNow, describeApi, describeReplacement } from './api-status.js';
import { ownerOf, type WorkloadIndex } from '../workload-index.js';
import { isPlainUpdate, liveEntries, tookOver } from './writers.js';

interface Context {
  readonly apiStatuses: ApiStatuses;
  readonly workloads: WorkloadIndex;
  /** Releases that were read, as `namespace/name`. */
  readonly helmReleases: ReadonlySet<string>;
  readonly since: number;
}

export const deprecatedApiObject: Rule = {
  name: 'deprecated-api-object',
  finds:
    'An object that was last written through an old API version, going by its managedFields or last-applied annotation.',
  why:
    'The object survives the upgrade, but the file or program that writes it does not: its next deploy or reconcile ' +
    'fails. An old record is ignored once the same client has written through a newer version. So are those of the ' +
    "control plane, and Helm's when its release can be read. On a custom resource, even a leftover record in a version " +
    'that the CRD drops makes server-side apply of that object fail.',
  severity: [
    'Blocker when the target or the last upgrade removes the API. Warning when a later or an earlier release does.',
    '- Warning when another client has since rewritten the whole spec through a version that stays, as when Argo CD takes over an object that kubectl created.',
    '- Warning when a program wrote it once, before the lookback, and no workload that has run unchanged since is known to be that program.',
    '- Blocker for any managedFields entry of a custom resource in a version that its CRD drops, however old the entry is.',
  ].join('\n'),
  fix: 'Change the file or upgrade the program, and have it write the object again. If it is gone, run the command in the finding.',

  *check({ evidence, policy, now, apiStatuses, workloads }) {
    const context = {
      apiStatuses,
      workloads,
      helmReleases: new Set(evidence.helmReleases.map(({ subject }) => `${subject.namespace ?? ''}/${subject.name}`)),
      since: now - policy.lookback,
    };
    const ending = new Set(evidence.removedKindObjects.map(({ subject }) => subject));
    for (const object of evidence.writtenObjects) {
      // managedFields is the newer record, so last-applied is used only when there is none.
      const used = object.entries.length > 0 ? object.entries.map((entry) => entry.apiVersion) : [object.lastApplied];
      for (const apiVersion of new Set(used)) {
        const status = apiStatuses.ofKind(apiVersion ?? '', object.subject.kind);
        if (!status || status.finding.severity === 'Info') continue;
        if (ending.has(object.subject) && endsKind(status)) continue;
        const draft = status.leavesCrd ? leftover(object, status) : writer(object, status, context);
        if (draft) yield draft;
      }
    }
  },
};

function writer(object: WrittenObject, status: ApiStatus, context: Context): Draft | undefined {
  const { subject } = object;
  const release = `${object.helmNamespace ?? subject.namespace ?? ''}/${subject.managedBy?.helmRelease ?? ''}`;
  const entries = liveEntries(object, apiVersionOf(status.api), context.helmReleases.has(release));
  if (entries.length === 0 && object.entries.length > 0) return undefined;

  const doubts = entries.map((entry) => doubtAbout(entry, object, context));
  const doubt = doubts.every(Boolean) ? doubts[0] : undefined;
  const workload = entries.map((entry) => context.workloads.ofProgram(entry.manager)).find(Boolean);
  return {
    ...status.finding,
    severity: doubt ? atMostWarning(status.finding.severity) : status.finding.severity,
    subject,
    // Any writer may call itself so, and must not get another namespace's team paged by that.
    workload: [undefined, workload?.subject.namespace].includes(subject.namespace) ? workload?.subject : undefined,
    owner: workload && !subject.managedBy ? ownerOf(workload) : undefined,
    message: `${describeWrite(entries, status)}${doubt ? ` ${doubt}` : ''}`,
    ...fixOf(object, entries, status),
  };
}

function doubtAbout(entry: FieldEntry, object: WrittenObject, context: Context): string | undefined {
  const survives = ({ apiVersion }: FieldEntry): boolean =>
    context.apiStatuses.ofKind(apiVersion, object.subject.kind)?.finding.severity !== 'Blocker';
  const laterWriter = object.entries.find((other) => tookOver(other, entry) && survives(other));
  if (laterWriter) return `Since then ${laterWriter.manager} has taken over through ${laterWriter.apiVersion}.`;

  const written = entry.time ?? Infinity;
  if (written >= context.since || !isPlainUpdate(entry, object)) return undefined;
  if (unchangedSince(context.workloads.ofProgram(entry.manager), written, context.workloads)) return undefined;
  return 'That was before the lookback, and the program may have been upgraded since.';
}

function unchangedSince(workload: Workload | undefined, time: number, workloads: WorkloadIndex): boolean {
  return (
    workload !== undefined && ((workload.specChangedAt ?? Infinity) <= time || workloads.firstStartOf(workload) <= time)
  );
}

/** A command that changes the apiVersion of managedFields entries. Removing them would cost their manager its fields. */
function updateRecord(object: WrittenObject, entries: readonly FieldEntry[], status: ApiStatus): Command[] {
  const { replacement } = status.finding;
  if (entries.length === 0) {
    return [kubectl('annotate', object.subject, 'kubectl.kubernetes.io/last-applied-configuration-')];
  }
  if (!canMoveNow(status)) return [];
  const pathOf = (entry: FieldEntry): string => `/metadata/managedFields/${object.entries.indexOf(entry)}`;
  // If the manager already has an entry in the new version, the server would keep either. Remove the one that owns less.
  const redundant = entries.flatMap((entry) => {
    const twin = object.entries.find(
      (other) =>
        other.apiVersion === replacement &&
        other.manager === entry.manager &&
        other.operation === entry.operation &&
        other.subresource === entry.subresource,
    );
    return twin ? [twin.specFields < entry.specFields ? twin : entry] : [];
  });
  const removals = object.entries.toReversed().filter((entry) => redundant.includes(entry));
  const steps = [
    ...entries.flatMap((entry) => replaceIfUnchanged(`${pathOf(entry)}/apiVersion`, entry.apiVersion, replacement)),
    ...removals.flatMap((entry) => [
      { op: 'test' as const, path: `${pathOf(entry)}/manager`, value: entry.manager },
      { op: 'remove' as const, path: pathOf(entry) },
    ]),
  ];
  return [jsonPatch(object.subject, steps)];
}

function fixOf(object: WrittenObject, entries: readonly FieldEntry[], status: ApiStatus): Remedy {
  const commands = updateRecord(object, entries, status);
  const version = describeReplacement(status) ?? 'a version that stays';
  const advice = isFromManifest(entries)
    ? `Change its manifest to ${version} and apply it again.`
    : `Have ${managersOf(entries)} write it as ${version}, by upgrading that program or changing what it is given.`;
  const lead = status.leavesCrd
    ? 'Then correct the record that is left over:'
    : 'If that has been done already, or nothing writes it any more, only the record is out of date. This corrects it:';
  return { fix: `${advice}${whereToChange(object.subject)}${commands.length > 0 ? ` ${lead}` : ''}`, commands };
}

function isFromManifest(entries: readonly FieldEntry[]): boolean {
  return entries.every(({ manager }) => manager.startsWith('kubectl'));
}

function describeWrite(entries: readonly FieldEntry[], status: ApiStatus): string {
  const how = isFromManifest(entries) ? 'applied with kubectl' : `written by ${managersOf(entries)}`;
  return `This was last ${how} as ${describeApi(status)}.`;
}

function leftover(object: WrittenObject, status: ApiStatus): Draft {
  const { subject } = object;
  const apiVersion = apiVersionOf(status.api);
  const entries = object.entries.filter((entry) => entry.apiVersion === apiVersion);
  return {
    ...status.finding,
    subject,
    message:
      `${describeWrite(entries, status)} ` +
      'Without that version, even a leftover record makes server-side apply of the object fail.',
    ...fixOf(object, entries, status),
  };
}

function managersOf(entries: readonly FieldEntry[]): string {
  return listOf([...new Set(entries.map(({ manager }) => manager))].sort());
}
