import { Command, Option } from 'commander';
import { formatRelease, resolveTarget } from '../catalog/release.js';
import { InputError } from '../errors.js';
import type { KubeconfigChoice } from '../kube/kubeconfig.js';
import { parseDuration } from '../text/duration.js';
import { printable } from '../text/escape.js';
import { withClusterOptions } from './cluster-options.js';
import { EXIT_CODES, parseTargetAloud, targetOption } from './report-options.js';

const DEFAULT_WAIT = '15m';

interface GateFlags extends KubeconfigChoice {
  readonly target?: string;
  readonly maxAge: string;
  readonly roll?: boolean;
  readonly wait?: string;
  readonly soak?: string;
}

export function gateCommand(): Command {
  const command = new Command('gate')
    .description("exit with the operator's verdict on any release up to the policy's target; Unknown if it is stale")
    .argument('<policy>', 'name of an ApiAuditPolicy')
    .addOption(targetOption())
    .option('--max-age <duration>', 'how far the operator may lag behind the cluster', '15m')
    .addOption(
      new Option(
        '--roll',
        'ask instead whether the next node may be drained: 0 Healthy, 1 Failing, 3 not known in time',
      ).conflicts('maxAge'),
    )
    .option(
      '--wait <duration>',
      `with --roll, how long to wait for moved Pods to settle, and for --soak (default: "${DEFAULT_WAIT}")`,
    )
    .option(
      '--soak <duration>',
      'with --roll, pass only once the last roll has been Done this long with nothing Failing; with --target, on that release',
    );
  return withClusterOptions(command).action((name: string, flags: GateFlags) =>
    (flags.roll ? runForRoll : run)(name, flags),
  );
}

async function runForRoll(name: string, flags: GateFlags): Promise<void> {
  const target = flags.target === undefined ? undefined : parseTargetAloud(flags.target);
  if (target !== undefined && flags.soak === undefined) throw new InputError('with --roll, --target needs --soak');
  if (target === 'next') throw new InputError('with --soak, --target must name the release that was rolled out');
  const terms = {
    wait: parseDuration(flags.wait ?? DEFAULT_WAIT),
    soak: flags.soak === undefined ? undefined : parseDuration(flags.soak),
    release: target === undefined ? undefined : formatRelease(target),
    onWaiting: (reason: string) => console.error(printable(`${name}: ${reason}`)),
  };
  const [{ connect }, { RollGate }] = await Promise.all([import('../kube/connect.js'), import('./gate-roll.js')]);
  const { health, reason } = await new RollGate((await connect(flags)).client, name, terms).answer();
  process.stdout.write(`${health}  ${printable(`${name}: ${reason}`)}\n`);
  process.exitCode = EXIT_CODES[health === 'Healthy' ? 'Ready' : health === 'Failing' ? 'Blocked' : 'Unknown'];
}

async function run(name: string, flags: GateFlags): Promise<void> {
  if ((flags.wait ?? flags.soak) !== undefined) throw new InputError('--wait and --soak need --roll');
  const target = flags.target === undefined ? undefined : parseTargetAloud(flags.target);
  const maxAge = parseDuration(flags.maxAge);
  const [{ gateAnswerOf }, { standingOf }, { connect }, { readCircumstances }, { readPolicy }] = await Promise.all([
    import('../audit/answer.js'),
    import('../audit/freshness.js'),
    import('../kube/connect.js'),
    import('./stored-report.js'),
    import('../sources/stored.js'),
  ]);
  const { client } = await connect(flags);
  const policy = await readPolicy(client, name);
  const circumstances = await readCircumstances(client, policy, maxAge);
  const { clusterRelease, leader } = circumstances;
  const release = target === undefined ? undefined : formatRelease(resolveTarget(target, clusterRelease));
  const { verdict, reason } = gateAnswerOf(standingOf(policy, circumstances), release);
  if (leader.state === 'unseen' && policy.status)
    console.error(printable(`apiaudit: ${leader.reason}, so any audit within --max-age (${flags.maxAge}) counts`));
  process.stdout.write(`${verdict}  ${printable(`${name}: ${reason}`)}\n`);
  process.exitCode = EXIT_CODES[verdict];
}
