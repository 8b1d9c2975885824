import type { AddOnStatus } from '../../api/report.js';
import { isAtLeast, isLeft, isYearsBehind, parseVersion, rowOf, supports } from '../../catalog/add-ons/add-on.js';
import type { AddOn, KnownBreak, SupportRow } from '../../catalog/add-ons/add-on.js';
import { ADD_ONS_CHECKED } from '../../catalog/add-ons/support-table.js';
import { formatRelease, type Release } from '../../catalog/release.js';
import type { Evidence } from '../../evidence/evidence.js';
import type { Installation } from './installations.js';
import { planFix, planUpgrade, type Plan } from './upgrade-path.js';

/** How an installation stands with the target, and the way to a version that supports it. */
export interface Assessment extends Installation {
  readonly state: AddOnStatus['state'];
  /** Why it is not judged, unless that is because someone else upgrades it. */
  readonly whyUnknown?: string;
  /** Its makers state no newest release, but they have left this version, or the target is later than the tables. */
  readonly isUnvouched?: boolean;
  readonly knownBreak?: KnownBreak;
  /** Its range is known, or it is older than all that are, and the target is outside. */
  readonly isOutOfRange?: boolean;
  /** Its range has no end, but it was replaced years ago. */
  readonly isBehind?: boolean;
  readonly plan?: Plan;
}

export function assess(installation: Installation, evidence: Evidence, target: Release): Assessment {
  const { addOn, version, upgradedBy } = installation;
  if (upgradedBy !== undefined)
    return { ...installation, state: addOn.retired === undefined ? 'NotJudged' : 'Unsupported' };
  const knownBreak = knownBreakOf(installation, target);
  if (version && knownBreak) {
    const fixed = parseVersion(knownBreak.versions[1]) ?? version;
    const latestPatch = rowOf(addOn, [version[0], version[1]]);
    const plan = (latestPatch ? !supports(latestPatch, target) : !rowOf(addOn, fixed))
      ? planUpgrade(addOn, version, evidence, target)
      : planFix(addOn, version, evidence, knownBreak);
    return { ...installation, state: 'Unsupported', knownBreak, plan };
  }

  const whyUnknown = reasonNotToJudge(installation, target);
  const row = version && rowOf(addOn, version);
  if (version && addOn.versions.length > 0 && whyUnknown === undefined && !(row && supports(row, target))) {
    // No upgrade helps where the target is below the range of this version, or of the oldest that is known.
    const floor = (row ?? addOn.versions[0])?.[1] ?? 0;
    const plan = target < floor ? undefined : planUpgrade(addOn, version, evidence, target);
    return { ...installation, state: 'Unsupported', isOutOfRange: true, plan };
  }
  const isOpen = version !== undefined && row !== undefined && row[2] === undefined;
  if (isOpen && isYearsBehind(addOn, version, target)) {
    const plan = planUpgrade(addOn, version, evidence, target);
    return { ...installation, state: 'Unsupported', isBehind: true, plan };
  }
  const isUnvouched = isOpen && (isLeft(addOn, version) || mayBeOutdated(addOn, target));
  const state = whyUnknown === undefined && !isUnvouched ? 'Supported' : 'NotJudged';
  return { ...installation, whyUnknown, isUnvouched, state: addOn.retired === undefined ? state : 'Unsupported' };
}

function knownBreakOf({ addOn, version, workload }: Installation, target: Release): KnownBreak | undefined {
  if (!version) return undefined;
  return addOn.breaks?.find(
    ({ versions: [first, fixedIn], release, unlessEnv }) =>
      release <= target &&
      isAtLeast(version, first) &&
      !isAtLeast(version, fixedIn) &&
      !workload.workarounds?.includes(unlessEnv ?? ''),
  );
}

function reasonNotToJudge({ addOn, version, chart }: Installation, target: Release): string | undefined {
  const [oldest, newest] = [addOn.versions[0], addOn.versions.at(-1)];
  if (!oldest || !newest) return undefined;
  if (!version && chart) return `The chart ${chart} is not tied to one known version of it, or is given another image.`;
  if (!version) return `Its image has only a digest, or a tag that is no version of ${addOn.name}.`;
  const row = rowOf(addOn, version);
  const name = `${addOn.name} ${version.join('.')}`;
  if (row) return supports(row, target) ? undefined : doubtAboutRange(addOn, row, name, target);
  if (isAtLeast(version, newest[0])) return `${name} is newer than ${newest[0]}, the newest version that is known.`;
  return isAtLeast(version, oldest[0]) ? `The range of ${name} is not known.` : undefined;
}

/** Why a range that leaves out the target may say nothing against it. */
function doubtAboutRange(addOn: AddOn, row: SupportRow, name: string, target: Release): string | undefined {
  const { claim, versions, tableEnds = Infinity } = addOn;
  const [, , last = Infinity] = row;
  if (target <= last) {
    return claim === 'shipped' ? `${name} is newer than what is shipped with ${formatRelease(target)}.` : undefined;
  }
  if (last >= tableEnds) return `For ${name}, its makers' table ends at ${formatRelease(last)}.`;
  return row === versions.at(-1) && mayBeOutdated(addOn, target)
    ? `The range of ${name} was read before ${formatRelease(target)} was released.`
    : undefined;
}

/** Whether its makers may have spoken of the target since their table was read. A policy's own rows have no source. */
function mayBeOutdated({ source, retired }: AddOn, target: Release): boolean {
  return source !== undefined && retired === undefined && target > ADD_ONS_CHECKED.through;
}
