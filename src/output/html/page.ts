import { createHash } from 'node:crypto';
import type { Report, SourceStatus } from '../../api/report.js';
import { VERSION } from '../../version.js';
import { caveatsOf, describeWatches, watchedFor } from '../caveats.js';
import { describeUpgrade } from '../entries.js';
import { callsChart, clockTime, ownersChart } from './charts.js';
import { FILTER_SCRIPT } from './filter-script.js';
import { findingsSection } from './findings.js';
import { html, Markup } from './markup.js';
import { ownerGroups } from './owners.js';
import { STYLESHEET } from './stylesheet.js';

const VERDICT_TONES = { Ready: 'ok', Blocked: 'blocker', Unknown: 'warning' } as const;
const STATE_TONES = { Ok: 'ok', Failed: 'blocker', Disabled: 'warning', Absent: 'waived' } as const;

const hashOf = (source: string): string => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;

/** One page that loads nothing and runs only its filter. With scripts off, as in a mail preview, the rest is whole. */
export function renderHtml(report: Report): string {
  const policy = `default-src 'none'; base-uri 'none'; form-action 'none'; style-src ${hashOf(STYLESHEET)}; script-src ${hashOf(FILTER_SCRIPT)}`;
  const groups = ownerGroups(report.findings);
  const hasCalls = report.clusterVersion !== undefined || report.findings.some(({ caller }) => caller);
  const overview = html`<div class="overview">
    <section class="card">
      <h2>Who has to act</h2>
      ${ownersChart(groups)}
    </section>
    ${
      hasCalls &&
      html`<section class="card">
        <h2>Calls to APIs that are going away</h2>
        ${callsChart(report)}
      </section>`
    }
  </div>`;
  const page = html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta http-equiv="Content-Security-Policy" content="${policy}" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${report.verdict}: ${describeUpgrade(report)}</title>
        ${new Markup(`<style>${STYLESHEET}</style>`)}
      </head>
      <body>
        <header class="masthead">
          <span><b>apiaudit</b> upgrade report</span>
          <span>${clockTime(Date.parse(report.generatedAt))}</span>
        </header>
        <main>
          ${verdictCard(report)} ${groups.length > 0 && [overview, findingsSection(groups)]} ${coverage(report)}
        </main>
        <footer class="muted">apiaudit ${VERSION}. <code>apiaudit explain RULE</code> says more about a rule.</footer>
        ${groups.length > 0 && new Markup(`<script type="module">${FILTER_SCRIPT}</script>`)}
      </body>
    </html>`;
  return `${page.source}\n`;
}

function headline({ verdict, cluster, targetVersion }: Report): string {
  const target = `Kubernetes ${targetVersion}`;
  const answer = { Ready: 'ready', Blocked: 'not ready', Unknown: 'not known to be ready' }[verdict];
  return `${cluster ?? 'What was checked'} is ${answer} for ${target}`;
}

function verdictCard(report: Report): Markup {
  const { verdict, summary, clusterVersion, targetVersion } = report;
  const figure = (tone: string, label: string, amount: number): Markup =>
    html`<div class="${amount > 0 && tone}">
      <dt>${label}</dt>
      <dd>${amount.toLocaleString('en')}</dd>
    </div>`;
  return html`<section class="verdict card ${VERDICT_TONES[verdict]}">
    <div>
      <p class="tags">
        <span class="badge">${verdict}</span>
        ${clusterVersion !== undefined && html`<span class="muted">${clusterVersion} → ${targetVersion}</span>`}
      </p>
      <h1>${headline(report)}</h1>
      ${caveatsOf(report).map((caveat) => html`<p>${caveat}</p>`)}
      <p class="muted">
        ${describeWatches(report)}
        <a href="#coverage">What was and was not seen</a>
      </p>
    </div>
    <dl>
      ${figure('blocker', 'Blockers', summary.blockers)} ${figure('warning', 'Warnings', summary.warnings)}
      ${figure('info', 'Info', summary.info)} ${figure('waived', 'Waived', summary.waived)}
    </dl>
  </section>`;
}

function coverage({ sources, notices = [] }: Report): Markup {
  const row = (source: SourceStatus): Markup =>
    html`<tr>
      <th scope="row">${source.name}</th>
      <td><span class="badge ${STATE_TONES[source.state]}">${source.state}</span></td>
      <td>${watchedFor(source)}</td>
      <td>${source.message}</td>
    </tr>`;
  return html`<section id="coverage">
    <h2>What was and was not seen</h2>
    <div class="card">
      <table>
        <thead>
          <tr>
            <th>Source</th>
            <th>State</th>
            <th>Watched</th>
            <th>Detail</th>
          </tr>
        </thead>
        <tbody>
          ${sources.map(row)}
        </tbody>
      </table>
    </div>
    ${notices.map((notice) => html`<p class="notice muted">Note: ${notice}</p>`)}
  </section>`;
}
