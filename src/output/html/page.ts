import { describeCounts } from '../../api/finding.js';
import type { Report, SourceStatus } from '../../api/report.js';
import { groupBy } from '../../collections/group-by.js';
import { listOf } from '../../text/prose.js';
import { addOnLines } from '../add-ons.js';
import { caveatsOf, describeReach, describeWatches, notesOf, watchedFor } from '../caveats.js';
import { describeSubject, describeUpgrade, entriesOf } from '../entries.js';
import { describeFormer, formerFindingsOf, type FormerFindings } from '../former-findings.js';
import { teamOf, type Grouping } from '../groupings.js';
import { isMultiHop } from '../sections.js';
import { callsChart, ownersChart } from './charts.js';
import { htmlDocument, VERDICT_TONES } from './document.js';
import { FILTER_SCRIPT } from './filter-script.js';
import { findingsSection, fixBlock } from './findings.js';
import { html, prose, type Markup } from './markup.js';
import { groupsOf } from './owners.js';
import { plan } from './plan.js';
import { filterBar, views } from './views.js';

const STATE_TONES = { Ok: 'ok', Failed: 'blocker', Disabled: 'warning', Absent: 'waived' } as const;

export function renderHtml(report: Report, grouping?: Grouping): string {
  const groups = groupsOf(report, grouping);
  const former = formerFindingsOf(report);
  const canFilter = groups.length + former.length > 0;
  const hasCalls = report.clusterVersion !== undefined || report.findings.some(({ caller }) => caller);
  const summary = (view: Report): Markup =>
    html`${isMultiHop(view) && plan(view)} ${view.findings.length > 0 && overview(view, hasCalls, grouping)}`;
  return htmlDocument({
    title: `${report.verdict}: ${describeUpgrade(report)}`,
    kind: 'upgrade report',
    generatedAt: report.generatedAt,
    main: html`${verdictCard(report, 'coverage')} ${canFilter && filterBar(report)} ${views(report, summary)}
    ${groups.length > 0 && findingsSection(groups, grouping ?? 'owner')} ${former.map(formerSection)}
    ${coverage(report, 'coverage')}`,
    script: canFilter ? FILTER_SCRIPT : undefined,
  });
}

function overview(report: Report, hasCalls: boolean, grouping?: Grouping): Markup {
  return html`<div class="overview">
    <section class="card">
      <h2>${grouping === 'rule' || grouping === 'release' ? `Work by ${grouping}` : 'Who has to act'}</h2>
      ${ownersChart(groupsOf(report, grouping), report)}
    </section>
    ${
      hasCalls &&
      html`<section class="card">
        <h2>Calls to APIs that are going away</h2>
        ${callsChart(report)}
      </section>`
    }
  </div>`;
}

function formerSection({ title, change, findings }: FormerFindings): Markup {
  const items = [...groupBy(findings, teamOf)].flatMap(([team, own]) =>
    entriesOf(own).map((entry) => {
      const subjects = entry.map(describeSubject).filter(Boolean);
      return html`<li class="former" data-team="${team}" data-change="${change}" data-count="${entry.length}">
        ${describeFormer(entry, listOf(subjects, Infinity))}
      </li>`;
    }),
  );
  return html`<section id="${change}">
    <h2>${title}</h2>
    <ul class="plan card">
      ${items}
    </ul>
  </section>`;
}

function headline({ verdict, cluster = 'What was checked', namespace, targetVersion, rollingTo }: Report): string {
  if (rollingTo !== undefined) return `The namespace ${namespace ?? ''} in the roll to ${rollingTo}`;
  const answer = { Ready: 'ready', Blocked: 'not ready', Unknown: 'not known to be ready' }[verdict];
  return `${namespace === undefined ? cluster : `The namespace ${namespace}`} is ${answer} for Kubernetes ${targetVersion}`;
}

export function verdictCard(report: Report, coverageAnchor: string): Markup {
  const { verdict, summary, causes = summary, clusterVersion, targetVersion } = report;
  const hasSharedCauses = causes.blockers < summary.blockers || causes.warnings < summary.warnings;
  const figure = (tone: string, label: string, amount: number): Markup =>
    html`<div class="${amount > 0 && tone}">
      <dt>${label}</dt>
      <dd>${amount.toLocaleString('en')}</dd>
    </div>`;
  return html`<section class="verdict card ${VERDICT_TONES[verdict]}">
    <div>
      <p class="tags">
        <span class="badge">${verdict}</span>
        ${clusterVersion !== undefined && report.rollingTo === undefined && html`<span class="muted">${clusterVersion} → ${targetVersion}</span>`}
        <span class="muted">${describeReach(report)}</span>
      </p>
      <h1>${headline(report)}</h1>
      ${hasSharedCauses && html`<p>${describeCounts(report)}.</p>`}
      ${caveatsOf(report).map((caveat) => html`<p>${prose(caveat)}</p>`)}
      <p class="muted">
        ${describeWatches(report)}
        ${report.sources.length > 0 && html`<a href="#${coverageAnchor}">What was and was not seen</a>`}
      </p>
    </div>
    <dl>
      ${figure('blocker', 'Blockers', summary.blockers)} ${figure('warning', 'Warnings', summary.warnings)}
      ${figure('info', 'Info', summary.info)} ${figure('waived', 'Waived', summary.waived)}
    </dl>
  </section>`;
}

export function coverage(report: Report, anchor: string): Markup {
  const { sources, notChecked = [] } = report;
  if (sources.length === 0) return html``;
  const row = (source: SourceStatus): Markup =>
    html`<tr>
      <th scope="row">${source.name}</th>
      <td><span class="badge ${STATE_TONES[source.state]}">${source.state}</span></td>
      <td>${watchedFor(source)}</td>
      <td>${source.message}</td>
    </tr>`;
  return html`<section class="coverage" id="${anchor}">
    <h2>What was and was not seen</h2>
    <div class="card">
      <table>
        <thead>
          <tr>
            ${['Source', 'State', 'Watched', 'Detail'].map((title) => html`<th>${title}</th>`)}
          </tr>
        </thead>
        <tbody>
          ${sources.map(row)}
        </tbody>
      </table>
    </div>
    ${addOnLines(report).map((line) => html`<p class="notice">${line}</p>`)}
    ${notesOf(report).map((notice) => html`<p class="notice muted">Note: ${prose(notice)}</p>`)}
    ${
      notChecked.length > 0 &&
      html`<h2>Not checked</h2>
        <ul class="plan card">
          ${notChecked.map(
            ({ area, reason, fix }) =>
              html`<li>
                <h3>${area}</h3>
                <p>${prose(reason)}</p>
                ${fixBlock(fix)}
              </li>`,
          )}
        </ul>`
    }
  </section>`;
}
