import { parseAllDocuments } from 'yaml';
import { toolPath } from './binaries.js';
import { ROOT } from './cli.js';
import { output } from './processes.js';

export const CHART = `${ROOT}charts/apiaudit`;
export const IMAGE = { repository: 'registry.example.com/apiaudit' };

/** `helm template`, which needs no cluster. */
export function renderChart(values: object = {}, ...flags: string[]): Promise<string> {
  const args = ['template', 'apiaudit', CHART, '--namespace=apiaudit', '--values=-', ...flags];
  return output(toolPath('helm3'), args, { input: JSON.stringify({ image: IMAGE, ...values }) });
}

export async function chartObjects(values?: object, ...flags: string[]) {
  return parseAllDocuments(await renderChart(values, ...flags)).map((document) => document.toJS());
}

export async function chartObject(kind: string, values?: object, ...flags: string[]) {
  return (await chartObjects(values, ...flags)).find((object) => object.kind === kind);
}
