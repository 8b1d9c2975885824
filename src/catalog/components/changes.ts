import { compareText } from '../../text/compare.js';
import type { Checked } from '../checked.js';
import { CHANGE_TABLE } from './change-table.js';
import type { SettingChange } from './settings.js';

export const SETTINGS_CHECKED: Checked = { through: 38, on: '2026-12-31', preReleaseOnly: [38] };

/** What each release changes in the settings that the cluster's programs accept, in order of release. */
export const SETTING_CHANGES = CHANGE_TABLE.flatMap(([release, program, type, change, source, names]) =>
  names.map((name): SettingChange => ({ release, program, type, name, change, source })),
).sort((left, right) => left.release - right.release || compareText(keyOf(left), keyOf(right)));

function keyOf({ program, type, name }: SettingChange): string {
  return `${program}|${type}|${name}`;
}
