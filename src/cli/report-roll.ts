import { InputError } from '../errors.js';
import { explained } from '../kube/api-error.js';
import { connect } from '../kube/connect.js';
import type { KubeconfigChoice } from '../kube/kubeconfig.js';
import { renderJson } from '../output/json.js';
import { renderRollMarkdown, renderRollTable } from '../output/roll-record.js';
import { terminalOf } from '../output/terminal.js';
import { renderYaml } from '../output/yaml.js';
import { readRolls } from '../sources/stored.js';
import { printable } from '../text/escape.js';
import { listOf } from '../text/prose.js';
import { namesFile } from './file-options.js';
import { EXIT_CODES, type ReportFlags } from './report-options.js';

/** A record is history, so printing one exits 0 whatever it says. */
export async function printRoll(
  policy: string,
  wanted: string | true,
  flags: ReportFlags & KubeconfigChoice,
): Promise<void> {
  const { output } = flags;
  if (namesFile(policy)) throw new InputError('--roll is for a policy, and not for a saved report');
  if (output === 'html' || output === 'sarif') throw new InputError('--roll prints a table, markdown, json or yaml');
  const records = await readRolls((await connect(flags)).client, policy).catch((error: unknown) => {
    throw explained('cannot list ApiAuditRolls', error);
  });
  const record = records.findLast(({ name }) => wanted === true || name === wanted);
  if (!record && wanted !== true) {
    const known = listOf(records.map(({ name }) => name).reverse()) || 'none';
    throw new InputError(`the policy ${policy} has no roll named "${wanted}". It has: ${known}`);
  }
  if (!record) {
    console.error(printable(`apiaudit: no roll is recorded for a policy named ${policy}`));
    process.exitCode = EXIT_CODES.Unknown;
    return;
  }
  const renderers = { table: renderRollTable, markdown: renderRollMarkdown, json: renderJson, yaml: renderYaml };
  process.stdout.write(renderers[output](record, terminalOf(process.stdout)));
}
