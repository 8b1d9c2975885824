import type { Fleet, FleetCluster, Work } from '../../api/fleet.js';
import { hopsOf, isBlocking } from '../../api/finding.js';
import type { Report } from '../../api/report.js';
import { formatRelease, parseRelease, type Release } from '../../catalog/release.js';
import { hopOf } from '../../rules/traits.js';
import { count } from '../../text/prose.js';
import { describeSummary } from '../entries.js';
import { forTeam } from '../groupings.js';
import { htmlDocument, VERDICT_TONES } from '../html/document.js';
import { fixBlock, ownerCard } from '../html/findings.js';
import { anchorOf, html, type Markup } from '../html/markup.js';
import { groupsOf } from '../html/owners.js';
import { coverage, verdictCard } from '../html/page.js';
import { describeWork, variantsOf, viewOf, type Worklist } from './wording.js';

/** Not every browser unfolds the target of a link by itself. */
const SCRIPT = `
const unfold = (hash) => document.getElementById(hash.slice(1))?.closest('.cluster')?.setAttribute('open', '');
addEventListener('click', ({ target }) => unfold(target.closest('a')?.hash ?? ''));
unfold(location.hash);
addEventListener('beforeprint', () => document.querySelectorAll('details').forEach((fold) => (fold.open = true)));
`;

/** `reports` are those of the fleet's clusters, by name. */
export function renderFleetHtml(fleet: Fleet, reports: ReadonlyMap<string, Report>, grouping?: 'team'): string {
  const { verdict, team, generatedAt } = fleet;
  const { title, rows: clusters, caveats, worklists } = viewOf(fleet, grouping);
  const releases = [...new Set([...reports.values()].flatMap(hopsOf))].sort((left, right) => left - right);
  const rows = clusters.map((row) => gridRow(row, reports.get(row.cluster), releases));
  const main = html`<section class="verdict card ${VERDICT_TONES[verdict]}">
      <div>
        <p class="tags"><span class="badge">${verdict}</span></p>
        <h1>${title}</h1>
        ${caveats.map((caveat) => html`<p>${caveat}</p>`)}
      </div>
    </section>
    <h2>Clusters by release</h2>
    <div class="grid card">
      <table>
        <thead>
          <tr>
            <th>Cluster</th>
            <th class="detail">Version</th>
            <th class="detail">Support ends</th>
            <th>Verdict</th>
            ${releases.map((release) => html`<th>${formatRelease(release)}</th>`)}
            <th class="detail">Audited</th>
          </tr>
        </thead>
        <tbody>
          ${rows}
        </tbody>
      </table>
    </div>
    ${worklists.map(worklist)}
    <h2>Each cluster</h2>
    ${clusters.map((row) => clusterCard(row, reports.get(row.cluster), team))}`;
  return htmlDocument({ title: `${verdict}: ${title}`, kind: 'fleet report', generatedAt, main, script: SCRIPT });
}

function gridRow(row: FleetCluster, report: Report | undefined, releases: readonly Release[]): Markup {
  const anchor = anchorOf('cluster', row.cluster);
  const link = ([tone, label]: Cell): Markup =>
    html`<td>${label !== '' && html`<a class="badge ${tone}" href="#${anchor}">${label}</a>`}</td>`;
  return html`<tr>
    <th scope="row"><a href="#${anchor}">${row.cluster}</a></th>
    <td class="detail">${row.clusterVersion}</td>
    <td class="detail">${row.supportEnds}</td>
    ${link([VERDICT_TONES[row.verdict], row.verdict])} ${releases.map((release) => link(cellOf(report, release)))}
    <td class="detail">${row.generatedAt?.slice(0, 10)}</td>
  </tr>`;
}

type Cell = readonly [tone: string, label: string];

function cellOf(report: Report | undefined, release: Release): Cell {
  if (!report) return ['warning', 'Unknown'];
  const hops = hopsOf(report);
  if (!hops.includes(release)) return ['', ''];
  const blockers = report.findings.filter((finding) => isBlocking(finding) && hopOf(finding, hops) === release).length;
  if (blockers > 0) return ['blocker', count(blockers, 'blocker')];
  if (report.unknownBecause) return ['warning', 'Unknown'];
  return release <= (parseRelease(report.safeThrough ?? report.targetVersion) ?? 0)
    ? ['ok', 'Safe']
    : ['waived', 'Not yet'];
}

function worklist({ title, work, former }: Worklist): Markup {
  const gone = former.map(
    (list) =>
      html`<li>
        <h3>${list.title}</h3>
        ${list.lines.map((line) => html`<p>${line}</p>`)}
      </li>`,
  );
  const heading = title ?? 'Work by cause';
  return html`${
    work.length + former.length > 0 &&
    html`<h2 id="${anchorOf('work', heading)}">${heading}</h2>
      <ol class="plan card">
        ${work.map(workItem)} ${gone}
      </ol>`
  }`;
}

function workItem(work: Work): Markup {
  const link = (cluster: string): Markup => html`<a href="#${anchorOf('cluster', cluster)}">${cluster}</a>`;
  return html`<li class="${work.severity.toLowerCase()}">
    <h3><span class="badge">${work.severity}</span> ${describeWork(work)}</h3>
    ${variantsOf(work).map(
      ({ message, clusters, fix }) =>
        html`<p>${message} <small>${work.rule}</small></p>
          <p class="tags muted">${clusters.map(link)}</p>
          ${fixBlock(fix)}`,
    )}
  </li>`;
}

function clusterCard(
  { cluster, verdict, summary, error }: FleetCluster,
  whole: Report | undefined,
  team: string | undefined,
): Markup {
  const anchor = anchorOf('cluster', cluster);
  const report = whole && team !== undefined ? forTeam(whole, team) : whole;
  const groups = report ? groupsOf(report, 'release') : [];
  return html`<details class="cluster owner card" id="${anchor}">
    <summary>
      <h3>${cluster} <small>${summary && describeSummary({ summary })}</small></h3>
      <span class="badge ${VERDICT_TONES[verdict]}">${verdict}</span>
    </summary>
    <div>
      ${error !== undefined && html`<p>${error}</p>`} ${report && verdictCard(report, `${anchor}-coverage`)}
      ${groups.map((group) => ownerCard(group, true, `${anchor}-`))} ${report && coverage(report, `${anchor}-coverage`)}
    </div>
  </details>`;
}
