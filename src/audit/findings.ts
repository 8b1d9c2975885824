import { createHash } from 'node:crypto';
import { SEVERITIES } from '../api/enums.js';
import { failsRoll, isBrokenNow, keyOfObject, namespaceOf, refOf } from '../api/finding.js';
import { storedRemedy, type ClusterAddress } from '../api/fix.js';
import type { Finding, Owner } from '../api/report.js';
import { apiName } from '../catalog/api-id.js';
import { formatRelease, parseRelease, type Release } from '../catalog/release.js';
import { productOf } from '../evidence/calls.js';
import type { Gap } from '../evidence/evidence.js';
import type { Subject } from '../evidence/subject.js';
import { RULES } from '../rules/index.js';
import { releaseOfServer } from '../rules/roll/control-plane.js';
import type { Draft, RuleInput, Wait } from '../rules/rule.js';
import { isAboutDrains, isGap, ruleOf } from '../rules/traits.js';
import { prefixed, truncate } from '../text/prose.js';
import { compareText } from '../text/compare.js';
import { matchesAll } from './matchers.js';

/** In characters. Real ones are a fraction as long, but any of them can hold text from the cluster. */
const MAX_SENTENCES = 2000;
const MAX_COMMANDS = 8000;
const MAX_NAME = 512;

const UNWORDED_BLOCKER: Draft = { severity: 'Blocker', message: '', fix: '' };

/** Runs every rule, and keeps each problem once. */
export function findAll(input: RuleInput, address?: ClusterAddress): Finding[] {
  const { evidence, policy } = input;
  const namespaces = new Map(evidence.namespaces.map((subject) => [subject.name, subject]));
  const gaps = [...input.gaps, ...RULES.flatMap((rule) => [...(rule.gaps?.(input) ?? [])])];
  const withGaps = { ...input, gaps };
  const findings = new Map<string, Finding>();
  for (const rule of RULES) {
    for (const draft of rule.check(withGaps)) {
      const known = draft.confirms && findings.get(idOf(draft.confirms.rule, { ...draft, key: draft.confirms.key }));
      if (known) {
        known.confirmed = true;
        continue;
      }
      const finding = complete(rule.name, draft, input, address);
      // Released ids have no group, so it is added only to tell two objects of the same kind and name apart.
      const namesake = findings.get(finding.id);
      if (namesake && namesake.object?.group !== finding.object?.group)
        finding.id = idOf(rule.name, { ...draft, key: `${draft.key ?? ''} ${finding.object?.group ?? ''}` });
      if (findings.has(finding.id)) continue;
      const namespace = namespaceOf(finding) ?? finding.owner?.namespace ?? '';
      const holders = [draft.subject, draft.workload, namespaces.get(namespace)];
      finding.team = holders.map((holder) => holder?.teamLabels?.[policy.teamLabel ?? '']).find(Boolean);
      finding.team ??= policy.owners?.find((owner) => matchesAll(owner, finding))?.team;
      findings.set(finding.id, finding);
    }
  }
  return [...findings.values()];
}

/** What the roll waits for, each with the finding that it may become, by which it is scoped and waived. */
export function findWaits(input: RuleInput): { wait: Wait; finding: Finding }[] {
  const breaksIn = input.evidence.cluster?.newestRelease;
  const draftOf = ({ subject, key }: Wait): Draft => ({ ...UNWORDED_BLOCKER, subject, key, breaksIn });
  return RULES.flatMap((rule) =>
    [...(rule.waits?.(input) ?? [])].map((wait) => ({ wait, finding: complete(rule.name, draftOf(wait), input) })),
  );
}

/** One failure is one finding: that of the rule which predicted it. To waive a prediction is not to accept the failure. */
export function withoutExplained(findings: readonly Finding[]): Finding[] {
  const yields = (finding: Finding): boolean => ruleOf(finding)?.yieldsToPredictions === true;
  const predicted = findings.filter((one) => isBrokenNow(one) && one.severity === 'Blocker' && !yields(one));
  const explained = new Set(predicted.flatMap(({ object }) => (object ? keyOfObject(object) : [])));
  const isExplained = (one: Finding): boolean =>
    yields(one) && one.object !== undefined && explained.has(keyOfObject(one.object));
  const failing = new Set(
    findings.filter((one) => isExplained(one) && failsRoll(one)).map(({ object }) => object && keyOfObject(object)),
  );
  return findings
    .filter((one) => !isExplained(one))
    .map((one) =>
      isBrokenNow(one) && one.object && failing.has(keyOfObject(one.object)) ? { ...one, failsRoll: true } : one,
    );
}

/** What is broken now comes first and what is waived last. Within that: by severity, rule, and what they are about. */
export function inReportOrder(findings: readonly Finding[]): Finding[] {
  const ruleOrder = new Map(RULES.map(({ name }, index) => [name, String(index).padStart(3, '0')]));
  const causes = new Set(findings.flatMap(({ causedBy }) => (causedBy ? keyOfObject(causedBy) : [])));
  const keyOf = ({ waiver, severity, brokenNow, causedBy, rule, api, location, object, caller, id }: Finding): string =>
    [
      waiver ? 1 : 0,
      brokenNow && !waiver ? 0 : 1,
      SEVERITIES.indexOf(severity),
      // What takes others down comes before all else, and they follow it.
      causedBy
        ? `0 ${keyOfObject(causedBy)} 1`
        : brokenNow && object && causes.has(keyOfObject(object))
          ? `0 ${keyOfObject(object)} 0`
          : 1,
      ruleOrder.get(rule),
      api && apiName(api),
      location && `${location.file}\0${String(location.line).padStart(9, '0')}`,
      object?.namespace,
      object?.name,
      caller?.username,
      id,
    ].join('\0');
  return findings
    .map((finding) => ({ finding, key: keyOf(finding) }))
    .sort((left, right) => compareText(left.key, right.key))
    .map(({ finding }) => finding);
}

/** Spelt out field by field, as this is the order that people read them in. It does not compile if one is missing. */
function complete(rule: string, draft: Draft, input: RuleInput, address?: ClusterAddress): Finding {
  const { subject } = draft;
  const location = draft.location ?? subject?.location;
  const id = idOf(rule, draft);
  const breaksIn = breaksInOf(draft, input);
  const overdue =
    (draft.breaksIn ?? parseRelease(draft.removedIn ?? '') ?? Infinity) <= (input.evidence.cluster?.release ?? 0);
  const cameTrue = overdue && ['Blocker', 'Overdue'].includes(draft.severity) && input.witnessed.has(id);
  const predicted = draft.severity === 'Overdue' ? (cameTrue ? 'Blocker' : 'Warning') : draft.severity;
  // A call that has been failing since before the last upgrade has been lived with, and holds up no other.
  const brokenNow = draft.caller && predicted !== 'Blocker' ? undefined : draft.brokenNow;
  const advice = truncate(withDeadline(rule, draft, parseRelease(breaksIn ?? ''), input), MAX_SENTENCES);
  const whole = storedRemedy({ ...draft, fix: advice }, address);
  // A command that was cut could do harm, so it is left out.
  const remedy = whole.fix.length > advice.length + MAX_COMMANDS ? storedRemedy({ fix: advice }) : whole;
  const severity = brokenNow ? 'Blocker' : predicted;
  return {
    id,
    rule,
    cause: truncate(draft.cause ?? (draft.api ? apiName(draft.api) : (draft.key ?? rule)), MAX_NAME),
    addOn: draft.addOn,
    severity,
    brokenNow,
    brokenSince: draft.brokenSince,
    failsRoll: draft.failsRoll ?? ((brokenNow && isOfLatestRoll(breaksIn, input)) || undefined),
    node: draft.node,
    causedBy: withShortNames(draft.causedBy),
    api: withShortNames(draft.api),
    removedIn: draft.removedIn,
    breaksIn,
    overdue: overdue || undefined,
    cameTrue: cameTrue || undefined,
    alreadyRemoved: draft.alreadyRemoved,
    replacement: draft.replacement,
    fixableFrom: draft.fixableFrom,
    team: undefined,
    caller: draft.caller,
    object: withShortNames(subject && { ...refOf(subject), pool: subject.pool }),
    owner: withShortNames(draft.owner ?? (subject && deployerOf(subject))),
    location,
    sources: draft.sources ?? [location ? 'files' : 'objects'],
    confirmed: undefined,
    message: truncate(draft.message, MAX_SENTENCES),
    fix: remedy.fix,
    commands: remedy.commands,
    pipedTo: remedy.pipedTo,
    nothingToDo: (severity === 'Info' && draft.nothingToDo) || undefined,
    laterSteps: draft.laterSteps?.length ? draft.laterSteps : undefined,
    waiver: undefined,
    firstSeen: undefined,
    change: undefined,
  } satisfies Record<keyof Finding, unknown>;
}

function withShortNames<Named extends object>(named: Named | undefined): Named | undefined {
  const shortened = ([field, value]: [string, unknown]): [string, unknown] => [
    field,
    typeof value === 'string' ? truncate(value, MAX_NAME) : value,
  ];
  return named && (Object.fromEntries(Object.entries(named).map(shortened)) as Named);
}

/** Whether the latest roll brought the control plane or the kubelets to this release. */
function isOfLatestRoll(release: string | undefined, { following }: RuleInput): boolean {
  const changes = following?.phase === 'Observed' ? (following.scene.progress.roll?.changes ?? []) : [];
  return changes.some(({ what, from, to }) => {
    const [older, newer] = [releaseOfServer(from), releaseOfServer(to)];
    return (what === 'controlPlane' || what === 'kubelet') && older < newer && formatRelease(newer) === release;
  });
}

function breaksInOf({ breaksIn, removedIn, severity }: Draft, { evidence, policy }: RuleInput): string | undefined {
  if (breaksIn !== undefined) return formatRelease(breaksIn);
  if (removedIn !== undefined || severity !== 'Blocker') return removedIn;
  return formatRelease(Math.min((evidence.cluster?.release ?? Infinity) + 1, policy.target));
}

/** Puts `Before 1.33:` ahead of the advice, unless the cluster is there already. */
function withDeadline(
  rule: string,
  { fix, fixBefore, severity }: Draft,
  breaksIn: Release | undefined,
  { evidence }: RuleInput,
): string {
  if (isAboutDrains({ rule }) && fixBefore === undefined) return prefixed('Before the next drain', fix);
  const due = fixBefore ?? breaksIn ?? 'none';
  if (severity === 'Info' || due === 'none' || due <= (evidence.cluster?.release ?? 0)) return fix;
  return prefixed(`Before ${formatRelease(due)}`, fix);
}

export function gapIdOf({ source, key, object }: Pick<Gap, 'source' | 'key' | 'object'>): string {
  return idOf('source-gap', { key: `${source} ${key}`, subject: object });
}

function idOf(rule: string, { api, subject, caller, key, location = subject?.location }: Partial<Draft>): string {
  // A gap is about a resource, whichever version this cluster happens to list it through.
  const apiPart = api && !isGap({ rule }) ? apiName(api) : undefined;
  const who = caller && [caller.username, caller.impersonatedUser, productOf(caller.userAgent ?? '')];
  const identity = [rule, apiPart, subject?.kind, subject?.namespace, subject?.name, who, location?.file, key];
  return `f-${createHash('sha256').update(JSON.stringify(identity)).digest('hex').slice(0, 16)}`;
}

/** The tool that would put the object back as it was, which is therefore where a change belongs. */
function deployerOf({ managedBy, namespace }: Subject): Owner | undefined {
  if (!managedBy) return undefined;
  const { argoApplication, fluxObject, olmOperator, helmRelease } = managedBy;
  if (argoApplication !== undefined) return { kind: 'Application', name: argoApplication, ...managedBy };
  if (fluxObject !== undefined) {
    const [kind = '', fluxNamespace, name = ''] = fluxObject.split('/');
    return { kind, namespace: fluxNamespace || undefined, name, ...managedBy };
  }
  if (olmOperator !== undefined) return { kind: 'ClusterServiceVersion', namespace, name: olmOperator, ...managedBy };
  return { kind: 'HelmRelease', namespace, name: helmRelease ?? '', ...managedBy };
}
