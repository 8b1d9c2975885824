/** One value of one series. */
export interface Sample {
  readonly name: string;
  readonly labels: Readonly<Record<string, string | undefined>>;
  readonly value: number;
}

const LABEL = /\s*(\w+)="((?:[^"\\]|\\.)*)"\s*,?/gy;
const LONGEST_LINE = 64 * 1024;

/** The samples of the wanted metrics in Prometheus's text format. Lines that are not samples are passed over. */
export function parseExposition(text: string, wanted: ReadonlySet<string>): Sample[] {
  const samples: Sample[] = [];
  for (const line of text.split('\n')) {
    const name = /^\w+/.exec(line)?.[0];
    if (name === undefined || !wanted.has(name) || line.length > LONGEST_LINE) continue;
    const [, labelText = '', valueText] = /^(?:\{(.*)\})? +(\S+)(?: +\d+)?\r?$/s.exec(line.slice(name.length)) ?? [];
    const value = Number(valueText);
    if (!Number.isFinite(value)) continue;
    const labels = [...labelText.matchAll(LABEL)].map(([, key = '', escaped = '']): [string, string] => [
      key,
      escaped.replace(/\\(.)/g, (_, character: string) => (character === 'n' ? '\n' : character)),
    ]);
    samples.push({ name, labels: Object.fromEntries(labels), value });
  }
  return samples;
}
