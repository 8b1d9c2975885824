import type { Finding, Report } from '../../api/report.js';
import { groupBy } from '../../collections/group-by.js';
import { teamOf, UNOWNED } from '../groupings.js';
import { html, type Markup } from './markup.js';
import { TONES } from './tones.js';

export function filterBar({ findings, fixed, unverified = [] }: Report): Markup {
  const teams = [...new Set([...findings, ...(fixed ?? []), ...unverified].map(teamOf))].sort();
  const hasTeams = teams.some((team) => team !== UNOWNED);
  const choice = (name: string, label: string, all: string, values: readonly string[], isOffered: boolean): Markup =>
    html`<select name="${name}" aria-label="${label}" ${!isOffered && 'hidden'}>
      <option value="">${all}</option>
      ${values.map((value) => html`<option value="${value}">${value}</option>`)}
    </select>`;
  return html`<form id="filter" role="search" autocomplete="off" hidden>
      ${choice('team', 'Team', 'All teams', teams, hasTeams)}
      ${choice('change', 'Change', 'New, open and fixed', ['new', 'open', 'fixed', ...(unverified.length > 0 ? ['unverified'] : [])], fixed !== undefined || unverified.length > 0)}
      <input
        type="search"
        name="search"
        aria-label="Search findings"
        placeholder="Search for a name, API, caller or rule"
      />
      ${TONES.map((tone) => html`<label class="${tone}"><input type="checkbox" value="${tone}" checked />${tone}</label>`)}
      <output class="muted"></output>
    </form>
    <p id="filtered" class="card warning" hidden></p>`;
}

/** Renders a part once for each team and change that can be chosen, so that the script has only to show the right one. */
export function views(report: Report, render: (narrowed: Report) => Markup): Markup {
  const { findings, omittedFindings = 0 } = report;
  const view = (team: string, change: string, own: Finding[]): Markup =>
    html`<div class="view" data-team="${team}" data-change="${change}" ${team + change !== '' && 'hidden'}>
      ${render({ ...report, findings: own, omittedFindings: omittedFindings + findings.length - own.length })}
    </div>`;
  const teams = findings.some(({ team }) => team !== undefined) ? [...groupBy(findings, teamOf)] : [];
  return html`${[['', findings] as const, ...teams].map(([team, own]) => [
    view(team, '', own),
    [...groupBy(own, ({ change }) => change)].map(([change, changed]) => change && view(team, change, changed)),
  ])}`;
}
