import { keyOfObject } from '../../api/finding.js';
import { isBuiltIn } from '../../catalog/kinds.js';
import { formatRelease, parseRelease } from '../../catalog/release.js';
import { TIGHTENINGS } from '../../catalog/validation/index.js';
import type { Tightening } from '../../catalog/validation/tightening.js';
import { groupBy } from '../../collections/group-by.js';
import type { Labels, Refusal } from '../../evidence/objects.js';
import { bareField, type RefusedTrial } from '../../evidence/rehearsal.js';
import { listOf } from '../../text/prose.js';
import { filedObjectOf } from '../claims.js';
import { fixFor } from '../remedies.js';
import type { Draft, Rule, RuleInput } from '../rule.js';
import { severityAt } from '../severity.js';
import { seenFailure } from '../roll/seen-failure.js';
import { helmOwnerOf, workloadOfPods } from '../workload-index.js';

/** From this release, custom resources must keep within the int32, int64, float and double formats of their schema. */
const NUMERIC_FORMATS_ENFORCED = 36;

const ENFORCE = 'pod-security.kubernetes.io/enforce';

export const EFFECTS = {
  pods: 'its Pods can no longer be created',
  update: 'its manifest can no longer be applied',
  create: 'it keeps working, but cannot be created again, as by a restore or a reinstall',
};

/** An object that one tightening catches, wherever that was seen. */
interface Case {
  readonly tightening: Tightening;
  /** The live object first, then its pods, then its Helm release. */
  readonly sightings: [Sighting, ...Sighting[]];
}

type Sighting = Refusal & { readonly onPods?: boolean };

export const tightenedValidation: Rule = {
  name: 'tightened-validation',
  finds:
    'An object that this release accepts and the target refuses, in the same apiVersion. Pod Security is included.',
  why:
    'Stored objects survive the upgrade, so nothing seems wrong until a drain has to recreate their pods, or someone ' +
    'applies or restores them. Live objects, Pods with injected containers, Helm releases and files are all read.',
  severity: [
    'Blocker when its Pods can no longer be created, or its manifest no longer applied.',
    '- Warning when the object keeps working and only creating it afresh fails, as in a restore from backup. In a file, that is a Blocker too.',
    '- Warning when it was refused even before the last upgrade.',
  ].join('\n'),
  fix: 'Each finding names the field and what to write instead. docs/validation.md lists every case.',

  *check(input) {
    const enforcementOf = enforcementIn(input);
    for (const one of casesOf(input)) {
      if (enforcementOf(one) === 'enforced') yield draftOf(one, input);
    }
  },

  *gaps(input) {
    if (!input.evidence.cluster || input.evidence.namespaceLabels.length > 0) return;
    const [unknown] = unknownEnforcement(input);
    if (!unknown) return;
    yield {
      source: 'objects',
      key: 'read Pod Security labels',
      message:
        'Some pods fail a new Pod Security check, and the namespaces, which say whether it applies, were not read.',
      fix: 'Let the auditor list namespaces.',
    };
  },

  *notChecked(input) {
    const { evidence, policy } = input;
    const unknown = groupBy(unknownEnforcement(input), ({ tightening }) => tightening);
    for (const [{ name, release }, cases] of unknown) {
      const objects = cases.map(({ sightings: [{ subject }] }) => [subject.namespace, subject.name].filter(Boolean));
      const where = evidence.cluster
        ? "has no enforce label, so the API server's admission configuration decides"
        : 'is not among the files, or has no enforce label';
      yield {
        area: 'default Pod Security level',
        reason:
          `From ${formatRelease(release)}, baseline and restricted refuse the pods of ` +
          `${listOf(objects.map((parts) => parts.join('/')))} (${name}). Their namespace ${where}.`,
        fix: 'Label the namespace with pod-security.kubernetes.io/enforce, at the level that really applies to it.',
      };
    }
    const today = evidence.cluster?.release ?? Infinity;
    const crosses = today < NUMERIC_FORMATS_ENFORCED && policy.target >= NUMERIC_FORMATS_ENFORCED;
    if (crosses && evidence.crds.length > 0 && evidence.rehearsedTo.length === 0) {
      yield {
        area: 'numbers in custom resources',
        reason: `From ${formatRelease(NUMERIC_FORMATS_ENFORCED)}, a custom resource with a number too large for its format, such as int32, cannot be created. The contents of custom resources are not read.`,
        fix: '`apiaudit rehearse` tries each of them on the target release.',
      };
    }
  },
};

/** Gives the name of the tightening that foretold what a real server refused, if one did. */
export function predictionsIn(input: RuleInput): (refusal: RefusedTrial) => string | undefined {
  const cases = groupBy(casesOf(input), ({ sightings: [{ subject }] }) => keyOfObject(subject));
  return (refusal) => cases.get(keyOfObject(refusal.subject))?.find((one) => foretells(one, refusal))?.tightening.name;
}

function foretells(
  { tightening, sightings }: Case,
  { since, release, trial, field, isPodSecurity }: RefusedTrial,
): boolean {
  const isWorse = tightening.fails === 'create' && trial !== 'create';
  if (isWorse || tightening.release < since || tightening.release > release) return false;
  if (field === undefined) return tightening.podSecurity === true && isPodSecurity === true;
  const named = bareField(field);
  const overlaps = (path: string): boolean => named.startsWith(path) || path.startsWith(named);
  return tightening.reportedAt?.test(named) ?? sightings.some(({ path }) => overlaps(bareField(path)));
}

function casesOf(input: RuleInput): Case[] {
  const { evidence, policy } = input;
  const sightings = [
    ...evidence.refusals,
    ...sightingsOnPods(input),
    ...evidence.helmReleases.flatMap(({ subject: release, refusals }) =>
      refusals.map((one) => ({ ...one, subject: filedObjectOf(release, one.subject, evidence) })),
    ),
  ];
  const same = groupBy(sightings, ({ tightening, subject }: Sighting) =>
    JSON.stringify([tightening, keyOfObject(subject), subject.location]),
  );
  return [...same.values()].flatMap((group) => {
    const tightening = TIGHTENINGS.get(group[0].tightening);
    return tightening && tightening.release <= policy.target ? { tightening, sightings: group } : [];
  });
}

/** Pods show what their template does not: the containers that a webhook injects. */
function* sightingsOnPods({ evidence, workloads }: RuleInput): Generator<Sighting> {
  for (const group of evidence.podGroups) {
    // A static pod runs whether or not the server takes its mirror.
    if (group.refusedFields.length === 0 || isBuiltIn(group.controller, 'Node')) continue;
    const workload = workloads.ofPods(group);
    for (const name of group.controller ? [group.subject.name] : group.pods.keys()) {
      const { subject } = workload ?? workloadOfPods(group, name);
      for (const field of group.refusedFields) yield { subject, ...field, onPods: !isBuiltIn(subject, 'Pod') };
    }
  }
}

function enforcementIn({ evidence }: RuleInput): (one: Case) => 'enforced' | 'exempt' | 'unknown' {
  const namespaces = groupBy(evidence.namespaceLabels, ({ namespace }): string | undefined => namespace);
  return ({ tightening, sightings: [{ subject }] }) => {
    if (!tightening.podSecurity) return 'enforced';
    // Files may define one namespace several times, once for each environment.
    const defined = namespaces.get(subject.namespace) ?? [];
    const applying = defined.filter(({ labels }) => mayApply(labels, tightening));
    if (applying.some(({ labels }) => ENFORCE in labels)) return 'enforced';
    return defined.length === 0 || applying.length > 0 ? 'unknown' : 'exempt';
  };
}

function mayApply(labels: Labels, { release }: Tightening): boolean {
  return (
    labels[ENFORCE] !== 'privileged' && (parseRelease(labels[`${ENFORCE}-version`] ?? 'latest') ?? Infinity) >= release
  );
}

function unknownEnforcement(input: RuleInput): Case[] {
  const enforcementOf = enforcementIn(input);
  const today = input.evidence.cluster?.release ?? 0;
  return casesOf(input).filter((one) => one.tightening.release >= today && enforcementOf(one) === 'unknown');
}

function draftOf({ tightening, sightings }: Case, input: RuleInput): Draft {
  const { cluster } = input.evidence;
  const { name, release, what, instead } = tightening;
  const [{ subject, onPods, helm }] = sightings;
  const already = cluster !== undefined && release <= cluster.release;
  const fails = helm?.hook === 'upgrade' ? 'update' : tightening.fails;
  const blocks = (fails !== 'create' && helm?.hook !== 'other') || subject.location !== undefined;
  const effect = subject.location && fails === 'create' ? 'it can no longer be created' : EFFECTS[fails];
  const paths = new Set(sightings.filter((one) => one.onPods === onPods).map(({ path }) => path));
  const origin = onPods ? ' of its Pods but not in its template: a webhook injects it, or they are out of date' : '';
  const advice = `${instead} See ${listOf([...paths], 3)}${origin}.`;
  return {
    severity: blocks ? severityAt(release, cluster, input.policy.target) : 'Warning',
    ...(fails === 'pods' && seenFailure(subject, release, ['Refused', 'Missing'], input)),
    subject,
    workload: helm?.release,
    owner: helm && helmOwnerOf(helm.release),
    key: name,
    breaksIn: release,
    sources: [...new Set(sightings.map((one) => (one.helm ? 'helm' : subject.location ? 'files' : 'objects')))],
    message: `Has ${what}. ${already ? 'Since' : 'From'} ${formatRelease(release)} ${effect}.`,
    ...fixFor(subject, advice),
  };
}
