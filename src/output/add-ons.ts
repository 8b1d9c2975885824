import { describeObject } from '../api/finding.js';
import type { AddOnStatus, Report } from '../api/report.js';
import { listOf } from '../text/prose.js';

const LISTED_ADD_ONS = 30;
const STATES = { Unsupported: 'Unsupported', NotJudged: 'Unjudged', Supported: 'Supported' };

/** One line for each state. Like all wording, it is raw text for each format to escape. */
export function addOnLines({ addOns = [] }: Report): string[] {
  return Object.entries(STATES).flatMap(([state, label]) => {
    const alike = addOns.filter((addOn) => addOn.state === state);
    return alike.length > 0 ? `${label} add-ons: ${listOf(alike.map(describeAddOn), LISTED_ADD_ONS)}.` : [];
  });
}

function describeAddOn({ name, version, workload, upgradedBy }: AddOnStatus): string {
  const upgrader = upgradedBy === undefined ? '' : `, which ${upgradedBy} upgrades`;
  return `${[name, version].join(' ').trim()} (${describeObject(workload)}${upgrader})`;
}
