import type { Caller, Finding } from '../../api/report.js';
import { formatTime, HOUR } from '../../text/duration.js';
import { count } from '../../text/prose.js';
import { html, type Markup } from './markup.js';
import type { OwnerGroup } from './owners.js';
import { toneOf, TONES, type Tone } from './tones.js';

// Sizes are SVG attributes, in percent, as the page's policy allows no inline style.

type History = NonNullable<Caller['history']>;

const CHARTED_OWNERS = 6;
const FEWEST_COLUMNS = 12;

const sum = (amounts: readonly number[]): number => amounts.reduce((total, amount) => total + amount, 0);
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

export function ownersChart(groups: readonly OwnerGroup[]): Markup {
  const shown = groups.slice(0, CHARTED_OWNERS);
  const longest = Math.max(...shown.map(({ findings }) => findings.length));
  const rows = shown.map(({ kind, name, anchor, counts }) => {
    const parts = stack((tone) => counts[tone]).map(
      ({ tone, amount, offset }) =>
        html`<rect
          class="${tone}"
          x="${percent(offset, longest)}"
          width="${percent(amount, longest)}"
          height="100%"
        />`,
    );
    return html`<a href="#${anchor}">
      <span class="name"><b>${name}</b> <small>${kind}</small></span>
      <svg aria-hidden="true">${parts}</svg>
      <span class="muted">${count(counts.blocker, 'blocker')}</span>
    </a>`;
  });
  const hidden = groups.length - shown.length;
  return html`<div class="owners">${rows}</div>
    ${hidden > 0 && html`<p class="muted">and ${count(hidden, 'more owner')}, below</p>`}`;
}

export function callsChart(findings: readonly Finding[]): Markup {
  const dated = findings.filter(({ caller }) => caller?.history?.requests.some(Boolean));
  const axis = dated[0]?.caller?.history;
  if (!axis) return html`<p class="muted">No dated calls to deprecated APIs are known.</p>`;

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
  const summary = `${count(sum(totals), 'request')} from ${count(dated.length, 'caller')}; at most ${peak.toLocaleString('en')} per ${period}`;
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
  const width = 0.8 * Math.min(1, steps / FEWEST_COLUMNS);
  const [x, y] = [percent(step + (1 - width) / 2, steps), percent(peak - part.offset - part.amount, peak)];
  const [across, up] = [percent(width, steps), percent(part.amount, peak)];
  return html`<rect class="${part.tone}" x="${x}" y="${y}" width="${across}" height="${up}" />`;
}
