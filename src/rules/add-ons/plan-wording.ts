import { isLeft, parseVersion, type AddOn } from '../../catalog/add-ons/add-on.js';
import { formatRelease, type Release } from '../../catalog/release.js';
import { groupBy } from '../../collections/group-by.js';
import { capitalized, listOf } from '../../text/prose.js';
import type { Draft } from '../rule.js';
import type { Migration } from './api-migrations.js';
import type { Plan, Stage, Step } from './upgrade-path.js';

export type Advice = Pick<Draft, 'fix' | 'fixBefore' | 'laterSteps'>;

const LISTED_STEPS = 4;

export function adviceOf(addOn: AddOn, { stages, deadEnd, reason }: Plan, today: Release, target: Release): Advice {
  const { name } = addOn;
  const last = parseVersion(stages.at(-1)?.steps.at(-1)?.to ?? '');
  const onward =
    last && isLeft(addOn, last)
      ? [`Do not stay there: its makers maintain only ${addOn.maintainedFrom ?? ''} and later.`]
      : [];
  if (reason && stages[0]) {
    const releases = listOf([...new Set([today, target])].map(formatRelease));
    const both = `${today === target ? '' : 'both '}${releases}`;
    const why = {
      hasFix: 'the first version with the fix',
      supportsBoth: `the ${addOn.retired === undefined ? 'lowest' : 'newest'} version that supports ${both}`,
      isMaintained: `the lowest maintained version for ${both}`,
    }[reason];
    return { fix: [`${capitalized(actionsOf(name, stages[0]))}, ${why}.`, ...onward].join(' ') };
  }

  const sentenceOf = (stage: Stage): string =>
    isPlain(stage)
      ? `Upgrade ${name} ${versionsAndTime(stage)}.`
      : `${capitalized(timeOf(stage))}: ${actionsOf(name, stage)}.`;
  const sentences =
    stages.every(isPlain) && stages.length + Number(deadEnd !== undefined) > 1
      ? [`Upgrade ${name} in steps: ${stages.map(versionsAndTime).join('; ')}.`]
      : stages.map(sentenceOf);
  const steps = stages.map((stage) => ({ before: formatRelease(stage.hop), action: sentenceOf(stage) }));
  const end =
    deadEnd === undefined ? [] : [{ before: formatRelease(deadEnd), action: describeDeadEnd(addOn, deadEnd) }];
  return {
    fix: [...sentences, ...onward, ...end.map(({ action }) => action)].join(' '),
    // Each step says when it is due.
    fixBefore: 'none',
    laterSteps: [...steps, ...end].slice(1),
  };
}

function isPlain({ steps }: Stage): boolean {
  return steps.every((step) => preparationsOf(step).length === 0);
}

function timeOf({ on, hop }: Stage): string {
  return `${on === hop ? 'right after reaching' : 'while on'} ${formatRelease(on)}`;
}

function versionsAndTime(stage: Stage): string {
  return `to ${inTurn(stage.steps)} ${timeOf(stage)}`;
}

/** `upgrade X to 0.15, then 0.16; move …; then upgrade it to 0.17`. */
function actionsOf(name: string, { steps }: Stage): string {
  const starts = steps.flatMap((step, index) => (index === 0 || preparationsOf(step).length > 0 ? index : []));
  const actions = starts.flatMap((start, index) => {
    const run = steps.slice(start, starts[index + 1]);
    const preparations = run.flatMap(preparationsOf);
    return [
      ...preparations,
      `${preparations.length > 0 ? 'then ' : ''}upgrade ${start === 0 ? name : 'it'} to ${inTurn(run)}`,
    ];
  });
  return actions.join('; ');
}

/** Only an add-on that allows no minor version to be skipped has a long run of steps. */
function inTurn(steps: readonly Step[]): string {
  const versions = steps.map(({ to }) => to);
  if (versions.length <= LISTED_STEPS) return versions.join(', then ');
  return `${versions[0] ?? ''}, then one minor version at a time to ${versions.at(-1) ?? ''}`;
}

function preparationsOf({ migrations, needs }: Step): string[] {
  const used = migrations.filter(({ isInUse }) => isInUse);
  const moves = groupBy(used, ({ apiVersion, replacement = '' }) => `${apiVersion} ${replacement}`);
  const unseen = migrations.filter(({ apiVersion }) => !used.some((one) => one.apiVersion === apiVersion));
  const versions = [...new Set(unseen.map(({ apiVersion }) => apiVersion))];
  return [
    ...[...moves.values()].map(describeMove),
    ...(versions.length > 0 ? [`make sure that nothing uses ${listOf(versions)}`] : []),
    ...needs,
  ];
}

function describeMove(alike: readonly [Migration, ...Migration[]]): string {
  const [{ apiVersion, replacement }] = alike;
  const objects = `${listOf(alike.map(({ kind }) => kind).sort())} objects`;
  return replacement === undefined
    ? `delete the ${apiVersion} ${objects}`
    : `move the manifests and stored ${objects} from ${apiVersion} to ${replacement}`;
}

function describeDeadEnd({ name, versions, retired }: AddOn, release: Release): string {
  const beyond = formatRelease(release);
  if (retired !== undefined) return `Before ${beyond}: replace ${name}, as no version of it supports that.`;
  return `No version of ${name} up to ${versions.at(-1)?.[0] ?? ''} is known to support ${beyond}: look for a newer one before that upgrade.`;
}
