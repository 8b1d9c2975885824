import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { stringify } from 'yaml';
import type { Finding, Report } from '../../src/api/report.js';
import { toolPath } from './binaries.js';
import { reportOf } from './cli.js';
import type { ControlPlane } from './control-plane.js';
import { output } from './processes.js';

/** `apiaudit scan` as the administrator. Later flags override the kubeconfig. */
export function scan(plane: ControlPlane, ...flags: string[]): Promise<Report> {
  return reportOf(['scan', `--kubeconfig=${plane.kubeconfig}`, ...flags]);
}

export function yamlFile(plane: ControlPlane, document: object): string {
  const file = join(plane.folder, `${randomUUID()}.yaml`);
  writeFileSync(file, stringify(document));
  return file;
}

export function policyFlag(plane: ControlPlane, spec: object): string {
  return `--policy=${yamlFile(plane, { apiVersion: 'apiaudit.dev/v1', kind: 'ApiAuditPolicy', spec })}`;
}

export function findingsOf(report: Partial<Report>, rule: string): Finding[] {
  return (report.findings ?? []).filter((finding) => finding.rule === rule);
}

/** The severities of a rule's findings, by the name of their object or caller. */
export function severities(report: Partial<Report>, rule: string): Record<string, string> {
  return Object.fromEntries(
    findingsOf(report, rule).map(({ object, caller, severity }) => [object?.name ?? caller?.username ?? '', severity]),
  );
}

/** Pastes the commands of a fix into a shell. */
export async function followFix(plane: ControlPlane, { fix }: Finding): Promise<void> {
  const [, ...commands] = fix.split('\n');
  if (commands.length === 0) throw new Error(`this fix has no command: ${fix}`);
  const env = {
    PATH: `${dirname(toolPath('kubectl'))}${delimiter}${process.env.PATH}`,
    KUBECONFIG: plane.kubeconfig,
    KUBECACHEDIR: join(plane.folder, randomUUID()),
  };
  for (const command of commands) await output('sh', ['-c', command], { env });
}
