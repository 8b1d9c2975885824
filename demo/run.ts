// Audits a real 1.21 control plane, really upgrades it to 1.22, and checks each prediction.
import { once } from 'node:events';
import { parseArgs, styleText } from 'node:util';
import { reportSchema } from '../src/api/report.js';
import { renderTable } from '../src/output/table.js';
import { terminalOf } from '../src/output/terminal.js';
import { MissingBinaryError, serverPath, toolPath } from '../test/support/binaries.js';
import { apiaudit, ROOT } from '../test/support/cli.js';
import { ControlPlane } from '../test/support/control-plane.js';
import { applyPolicy, installCrds, startOperator, statusOf } from '../test/support/operator.js';
import { failureOf, isAbout } from '../test/support/trials.js';
import { plantScene, TRIALS } from './scene.js';

const { keep } = parseArgs({ options: { keep: { type: 'boolean' } } }).values;

function step(title: string): void {
  console.log(`\n${styleText('bold', `== ${title}`)}\n`);
}

async function auditSampleLog(reason: string): Promise<void> {
  console.log(`Cannot start a real control plane: ${reason}.`);
  step('Auditing a sample audit log instead: apiaudit usage demo/sample-audit.log --target 1.22');
  const { stdout, stderr } = await apiaudit(['usage', `${ROOT}demo/sample-audit.log`, '--target=1.22']);
  console.log(stdout + stderr);
}

async function auditAndUpgrade(plane: ControlPlane): Promise<void> {
  step('Planting a few things that 1.22 breaks, and a few that it does not');
  await plantScene(plane);
  for (const { name, story } of TRIALS) console.log(`  ${name.padEnd(16)}${story}`);

  step('Running the operator, with a policy for the next release');
  await installCrds(plane);
  const operator = await startOperator(plane, [`--audit-log=${plane.auditLog}`, '--cluster-name=demo']);
  await applyPolicy(plane, 'next', { teamLabel: 'team' });
  const report = reportSchema.parse(await statusOf(plane, 'next'));
  console.log(`$ kubectl get aap\n${await plane.kubectl(['get', 'aap'])}`);
  console.log(renderTable(report, terminalOf(process.stdout)));
  console.log(
    `$ curl ${operator.url}/metrics\n${(await operator.metrics()).match(/^apiaudit_(verdict|findings)\{.*/gm)?.join('\n')}`,
  );

  step('Upgrading to 1.22, and trying each of them');
  await plane.restart('1.22');
  for (const trial of TRIALS) {
    const predicted = report.findings.some((finding) => finding.severity === 'Blocker' && isAbout(trial, finding));
    const failure = await failureOf(trial, plane);
    const right = predicted === (failure !== undefined);
    const cause = /no matches for kind.*?version "[^"]+"|404|the write went.*/.exec(failure ?? '')?.[0] ?? failure;
    const mark = right ? styleText('green', 'as predicted') : styleText('red', 'NOT PREDICTED');
    console.log(`  ${trial.name.padEnd(16)}${mark}, ${failure === undefined ? 'works' : `breaks: ${cause}`}`);
    if (!right) process.exitCode = 1;
  }

  if (keep) {
    step('The cluster and the operator stay up until you press Ctrl-C');
    console.log(`export KUBECONFIG=${plane.kubeconfig}`);
    console.log(`${toolPath('kubectl')} get aap,apiusages`);
    console.log(`node dist/cli/main.js scan --audit-log ${plane.auditLog}`);
    await once(operator.child, 'close');
  }
  await operator.stop('SIGTERM');
}

try {
  step('Starting etcd and kube-apiserver 1.21 on loopback');
  // Installed up front, so that a missing one does not end the demo half-way.
  for (const tool of ['kubectl', 'helm3'] as const) toolPath(tool);
  serverPath('kube-apiserver', '1.22');
  const plane = await ControlPlane.start({ release: '1.21' });
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => plane.stop().then(() => process.exit()));
  await auditAndUpgrade(plane).finally(() => plane.stop());
} catch (error) {
  if (!(error instanceof MissingBinaryError)) throw error;
  await auditSampleLog(error.message);
}
