import { describeObject } from '../../api/finding.js';
import { CLAIMS, rowOf, supports, type AddOn, type Version } from '../../catalog/add-ons/add-on.js';
import { findDropped } from '../../catalog/add-ons/dropped-apis.js';
import { formatRelease, type Release } from '../../catalog/release.js';
import { groupBy } from '../../collections/group-by.js';
import { listOf } from '../../text/prose.js';
import { occurrenceKeys } from '../apis/occurrences.js';
import { fixFor } from '../remedies.js';
import type { Draft, Rule, RuleInput } from '../rule.js';
import { severityAt } from '../severity.js';
import { seenFailure } from '../roll/seen-failure.js';
import { ownerOf } from '../workload-index.js';
import type { Assessment } from './assessment.js';
import { adviceOf, type Advice } from './plan-wording.js';
import { plannedDropsOf } from './planned-drops.js';

type Problem = Advice & Pick<Draft, 'severity' | 'brokenNow' | 'brokenSince' | 'breaksIn' | 'message'>;

export const addOnSupport: Rule = {
  name: 'add-on-support',
  finds:
    'An add-on whose version does not support the target, is older than any whose range is known, is years behind, or is ' +
    'retired. In files, also a custom API that its add-on has dropped.',
  why:
    'An add-on outside its supported range usually keeps running, but nobody has tested it and its maintainers will ' +
    'not help. Add-ons are recognised by image, and the ranges are those that they publish. A policy can add its own.',
  severity: 'Warning. Blocker where its maintainers have confirmed that this version fails on the target.',
  fix:
    'Each finding has a plan: the versions to install, in order and by hop, and what to migrate or grant before each. ' +
    'See docs/add-ons.md.',

  *check(input) {
    for (const assessment of input.addOns) {
      const { addOn, workload, image, chart } = assessment;
      const about = { subject: workload.subject, owner: chart ? undefined : { ...ownerOf(workload), image } };
      const via = chart === undefined ? '' : ` It comes with the chart ${chart}.`;
      const problem = problemOf(assessment, input);
      if (problem) {
        const remedy = fixFor(workload.subject, problem.fix + via);
        yield { ...about, ...problem, key: addOn.name, addOn: addOn.name, ...remedy };
      }
      if (addOn.retired !== undefined) {
        const message = `${addOn.name} is retired.`;
        yield { ...about, severity: 'Warning', key: `${addOn.name} retired`, message, fix: addOn.retired };
      }
    }
    yield* droppedApis(input);
  },

  *notChecked({ addOns, policy: { target } }) {
    for (const [reason, all] of groupBy(addOns, ({ whyUnknown }) => whyUnknown)) {
      if (reason === undefined) continue;
      const [{ addOn }] = all;
      const workloads = all.map(({ workload }) => describeObject(workload.subject));
      yield {
        area: `add-on ${addOn.name}`,
        reason: `${reason} It runs as ${listOf(workloads, 3)}.`,
        fix: adviseLookUp(addOn, target),
      };
    }
    const open = [...new Set(addOns.filter(({ isUnvouched }) => isUnvouched).map(({ addOn }) => addOn.name))].sort();
    if (open.length === 0) return;
    yield {
      area: 'add-ons with no newest release',
      reason: `These name only the oldest release that they run on, which is no promise for a version that its makers have left, or for a release that came out later: ${listOf(open, open.length)}.`,
      fix: `Search their release notes and issues for ${formatRelease(target)}.`,
    };
  },
};

function adviseLookUp({ source }: AddOn, target: Release): string {
  const where = source === undefined ? '' : ` (${source})`;
  return `Look up whether it supports ${formatRelease(target)}${where}. A policy's addOns can hold the answer.`;
}

function problemOf(assessment: Assessment, input: RuleInput): Problem | undefined {
  const { addOn, version, workload, knownBreak, isOutOfRange, isBehind, plan } = assessment;
  const { cluster } = input.evidence;
  const { target } = input.policy;
  const advice = plan && adviceOf(addOn, plan, cluster?.release ?? target, target);
  if (version && isOutOfRange) return outOfRange(addOn, version, advice, target);
  if (!version || !advice) return undefined;
  const name = `${addOn.name} ${version.join('.')}`;
  if (knownBreak) {
    const { release, symptom, unlessEnv, source } = knownBreak;
    return {
      severity: severityAt(release, cluster, target),
      ...seenFailure(workload.subject, release, ['Crashing', 'Unready'], input),
      breaksIn: release,
      ...advice,
      message: `${name} fails from ${formatRelease(release)}: ${symptom}.`,
      fix: `${advice.fix}${unlessEnv === undefined ? '' : ` Setting ${unlessEnv} works around it.`} See ${source}.`,
    };
  }
  const message = `${name} was replaced over two years ago. It names only the oldest release that it runs on, which is no promise for ${formatRelease(target)}.`;
  return isBehind ? { severity: 'Warning', message, ...advice } : undefined;
}

function outOfRange(addOn: AddOn, version: Version, advice: Advice | undefined, target: Release): Problem {
  const row = rowOf(addOn, version);
  const [oldest, first, last = Infinity] = row ?? addOn.versions[0] ?? [''];
  const name = `${addOn.name} ${version.join('.')}`;
  const claim = `${CLAIMS[addOn.claim]} Kubernetes`;
  if (!row) {
    const known =
      last < target ? `which ${claim} up to ${formatRelease(last)}` : 'the oldest version whose range is known';
    const message = `${name} is older than ${oldest}, ${known}.`;
    return { severity: 'Warning', message, fix: adviseLookUp(addOn, target), ...advice };
  }
  if (advice) {
    const message = `${name} ${claim} up to ${formatRelease(last)}.`;
    return { severity: 'Warning', breaksIn: last + 1, message, ...advice };
  }
  const fitting = addOn.versions.findLast((one) => supports(one, target))?.[0];
  const instead = fitting === undefined ? `an older ${addOn.name}` : `${addOn.name} ${fitting}`;
  const floor = formatRelease(first ?? 0);
  return {
    severity: 'Warning',
    message: `${name} ${claim} from ${floor} only.`,
    fix: `Run ${instead} until the cluster reaches ${floor}.`,
  };
}

function* droppedApis({ evidence, apiStatuses, addOns }: RuleInput): Generator<Draft> {
  const keyOf = occurrenceKeys();
  const plannedDrop = plannedDropsOf(addOns);
  for (const { subject, apiVersion } of evidence.manifests) {
    const row = findDropped(apiVersion, subject.kind);
    // Where its CRD is among the files and objects too, deprecated-api-manifest says so.
    if (!row || apiStatuses.ofKind(apiVersion, subject.kind)) continue;
    const { addOn, droppedIn } = row;
    const planned = plannedDrop(apiVersion, subject.kind);
    const { replacement } = planned ?? row;
    const when =
      planned?.servedBy === undefined
        ? `Before ${addOn} reaches ${droppedIn}`
        : `Once ${addOn} is at ${planned.servedBy}, and before ${droppedIn}`;
    yield {
      severity: 'Warning',
      subject,
      cause: `${apiVersion} ${subject.kind}`,
      key: keyOf(subject.location?.file ?? '', apiVersion, subject.kind, subject.namespace, subject.name),
      replacement: replacement?.split(' ')[0],
      breaksIn: planned?.hop,
      message: `Is written as ${apiVersion} ${subject.kind}, which ${addOn} has not served since its version ${droppedIn}.`,
      fix: `${when}: ${replacement === undefined ? 'remove it, as the kind has no successor' : `rewrite it for ${replacement}`}.`,
      fixBefore: 'none',
    };
  }
}
