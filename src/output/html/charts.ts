import type { Caller, Finding, Report } from '../../api/report.js';
import { sum } from '../../collections/sum.js';
import { formatTime, HOUR } from '../../text/duration.js';
import { count } from '../../text/prose.js';
import { describeWatches } from '../caveats.js';
import { isPartial } from '../sections.js';
import { html, type Markup } from './markup.js';
import type { OwnerGroup } from './owners.js';
import { toneOf, TONES, type Tone } from './tones.js';

// Sizes are SVG attributes, in percent, as the page's policy allows no inline style.

type History = NonNullable<Caller['history']>;

const RANKED = 6;
const MIN_COLUMNS = 12;

const percent = (part: number, whole: number): string => `${Number(((100 * part) / whole).toFixed(2))}%`;

/** `2026-03-01 09:30 UTC`. */
export function clockTime(epochMilliseconds: number): string {
  return `${formatTime(epochMilliseconds).slice(0, 16).replace('T', ' ')} UTC`;
}

/** The parts of a stacked bar that have a size, each with the size of those before it. */
function stack(amountOf: (tone: Tone) => number): { tone: Tone; amount: number; offset: number }[] {
  const amounts = TONES.map(amountOf);
  return TONES.map((tone, at) => ({ tone, amount: amounts[at] ?? 0, offset: sum(amounts.slice(0, at)) })).filter(
    ({ amount }) => amount > 0,
  );
}

interface Row {
  readonly name: string;
  readonly detail: string;
  readonly anchor: string;
  readonly figure: string;
  readonly amountOf: (tone: Tone) => number;
}

function ranking(rows: readonly Row[], noun: string): Markup {
  const shown = rows.slice(0, RANKED);
  const longest = Math.max(1, ...shown.map(({ amountOf }) => sum(TONES.map(amountOf))));
  const lines = shown.map(({ name, detail, anchor, figure, amountOf }) => {
    const parts = stack(amountOf).map(
      ({ tone, amount, offset }) =>
        html`<rect
          class="${tone}"
          x="${percent(offset, longest)}"
          width="${percent(amount, longest)}"
          height="100%"
        />`,
    );
    return html`<a href="#${anchor}">
      <span class="name"><b>${name}</b> <small>${detail}</small></span>
      <svg aria-hidden="true">${parts}</svg>
      <span class="muted">${figure}</span>
    </a>`;
  });
  const hidden = rows.length - shown.length;
  return html`<div class="ranking">${lines}</div>
    ${hidden > 0 && html`<p class="muted">and ${count(hidden, `more ${noun}`)}, below</p>`}`;
}

/** Info and waived findings ask nothing of anyone, so they are left out. */
export function ownersChart(groups: readonly OwnerGroup[], report: Report): Markup {
  const rows = groups
    .filter(({ counts }) => counts.blocker + counts.warning > 0)
    .map(({ kind, name, anchor, counts }) => ({
      name,
      detail: kind,
      anchor,
      figure: counts.blocker > 0 ? count(counts.blocker, 'blocker') : count(counts.warning, 'warning'),
      amountOf: (tone: Tone) => (tone === 'blocker' || tone === 'warning' ? counts[tone] : 0),
    }));
  return rows.length > 0
    ? ranking(rows, 'owner')
    : html`<p class="muted">No Blocker or Warning is ${isPartial(report) ? 'among the findings shown' : 'open'}.</p>`;
}

/** Calls over time, or by caller until there is more than one step of time. */
export function callsChart(report: Report): Markup {
  // The control plane's own calls, which are Info, would dwarf all others.
  const calls = report.findings.filter(({ caller, severity }) => caller && severity !== 'Info');
  if (calls.length === 0) {
    if (isPartial(report)) return html`<p class="muted">None is among the findings shown.</p>`;
    const watched = describeWatches(report) !== '';
    return html`<p class="muted">${watched ? 'None that need action were seen.' : 'Calls were not watched.'}</p>`;
  }
  const dated = calls.filter(({ caller }) => caller?.history?.requests.some(Boolean));
  const axis = dated[0]?.caller?.history;
  if (!axis || axis.requests.length < 2) return callersChart(calls);
  const undated = calls.length - dated.length;
  return html`${timeline(dated, axis)}
  ${undated > 0 && html`<p class="muted">Not drawn: ${count(undated, 'caller')} with no dated call in this period.</p>`}`;
}

function callersChart(calls: readonly Finding[]): Markup {
  const requestsOf = ({ caller }: Finding): number => caller?.requests ?? 0;
  const rows = calls
    .toSorted((left, right) => requestsOf(right) - requestsOf(left))
    .map((finding) => ({
      name: finding.caller?.userAgent?.split('/', 1)[0] ?? finding.caller?.username ?? 'unknown caller',
      detail: finding.api?.resource ?? '',
      anchor: finding.id,
      figure: count(requestsOf(finding), 'request'),
      amountOf: (tone: Tone) => (tone === toneOf(finding) ? requestsOf(finding) : 0),
    }));
  return ranking(rows, 'caller');
}

function timeline(dated: readonly Finding[], axis: History): Markup {
  const steps = axis.requests.map((_, step) =>
    stack((tone) =>
      sum(dated.map((finding) => (toneOf(finding) === tone ? (finding.caller?.history?.requests[step] ?? 0) : 0))),
    ),
  );
  const totals = steps.map((parts) => sum(parts.map(({ amount }) => amount)));
  const peak = Math.max(...totals);
  const timeOf = (step: number): string => clockTime(Date.parse(axis.start) + step * axis.stepHours * HOUR);
  const columns = steps.map(
    (parts, step) =>
      html`<g>
        <title>${count(totals[step] ?? 0, 'request')} from ${timeOf(step)}</title>
        ${parts.map(({ tone, amount, offset }) => column(axis, step, { tone, amount, offset }, peak))}
      </g>`,
  );
  const period = axis.stepHours === 1 ? 'hour' : `${axis.stepHours} hours`;
  const summary = `${count(sum(totals), 'request')}; at most ${peak.toLocaleString('en')} per ${period}`;
  return html`<p class="muted">${summary}</p>
    <svg class="calls" role="img" aria-label="${summary}">${columns}</svg>
    <p class="axis muted"><span>${timeOf(0)}</span><span>${timeOf(steps.length)}</span></p>`;
}

/** One caller's requests, on the time axis that all share. */
export function sparkline(history: History, tone: Tone): Markup {
  const peak = Math.max(...history.requests);
  const columns = history.requests.map(
    (amount, step) => amount > 0 && column(history, step, { tone, amount, offset: 0 }, peak),
  );
  return html`<svg class="sparkline" aria-hidden="true">${columns}</svg>`;
}

function column({ requests }: History, step: number, part: ReturnType<typeof stack>[number], peak: number): Markup {
  const steps = requests.length;
  const width = 0.8 * Math.min(1, steps / MIN_COLUMNS);
  const [x, y] = [percent(step + (1 - width) / 2, steps), percent(peak - part.offset - part.amount, peak)];
  const [across, up] = [percent(width, steps), percent(part.amount, peak)];
  return html`<rect class="${part.tone}" x="${x}" y="${y}" width="${across}" height="${up}" />`;
}
