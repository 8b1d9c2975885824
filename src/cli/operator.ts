import { Command, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../errors.js';
import type { DefaultPolicy } from '../operator/default-policy.js';
import type { Address } from '../operator/endpoints.js';
import type { LogLevel } from '../operator/log.js';
import type { ReceiverOptions } from '../calls/ingest/receiver.js';
import { parseJson } from '../text/json.js';
import { callSourcesOf, clusterAccessOf, withSourceOptions, type SourceFlags } from './cluster-options.js';
import { tuneGarbageCollector } from './heap.js';

interface OperatorFlags extends SourceFlags {
  readonly namespace?: string;
  readonly listen: Address;
  readonly leaderElection: boolean;
  readonly namespaceReports: boolean;
  readonly logLevel: LogLevel;
  readonly defaultPolicy?: string;
  readonly defaultPolicySpec?: string;
  readonly receiverListen?: Address;
  readonly receiverTokenFile?: string;
  readonly receiverTlsCert?: string;
  readonly receiverTlsKey?: string;
}

export function operatorCommand(): Command {
  const listen = new Option('--listen <host:port>', 'where to serve /metrics, /healthz and /readyz')
    .argParser(parseAddress)
    .default({ host: '127.0.0.1', port: 8080 }, '127.0.0.1:8080');
  const logLevel = new Option('--log-level <level>', 'the least that is logged; debug explains a slow or failed audit')
    .choices(['warn', 'info', 'debug'] satisfies LogLevel[])
    .default('info');
  const command = new Command('operator')
    .description('keep auditing, and publish each ApiAuditPolicy as status and metrics')
    .option('--namespace <name>', "namespace of the Lease; by default the pod's or the context's")
    .addOption(listen)
    .addOption(logLevel)
    .option('--no-leader-election', 'lead without a Lease; only for a single operator')
    .option('--no-namespace-reports', 'write no ApiAuditReport, and no Event on the object of a Blocker')
    .option('--default-policy <name>', 'an ApiAuditPolicy to create whenever it is missing')
    .option('--default-policy-spec <json>', 'its spec; fields that differ from the last start are written to it')
    .option('--receiver-listen <host:port>', 'where to take audit events, at POST /audit', parseAddress)
    .option('--receiver-token-file <file>', 'bearer token that senders must present')
    .option('--receiver-tls-cert <file>', 'certificate of the receiver')
    .option('--receiver-tls-key <file>', 'its private key');
  return withSourceOptions(command).action(run);
}

async function run(flags: OperatorFlags): Promise<void> {
  const callSources = { ...(await callSourcesOf(flags)), receiver: receiverOf(flags) };
  const defaultPolicy = await defaultPolicyOf(flags);
  const stop = new AbortController();
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => stop.abort());

  const [{ connect }, { Operator }] = await Promise.all([
    import('../kube/connect.js'),
    import('../operator/operator.js'),
  ]);
  const connection = await connect(flags, { unattended: true });
  const leaseNamespace = flags.leaderElection ? (flags.namespace ?? connection.namespace ?? 'default') : undefined;
  tuneGarbageCollector(20);
  const { listen, logLevel, namespaceReports } = flags;
  const access = clusterAccessOf(flags, connection);
  const options = { access, callSources, listen, logLevel, leaseNamespace, defaultPolicy, namespaceReports };
  await new Operator(options).run(stop.signal);
}

async function defaultPolicyOf(flags: OperatorFlags): Promise<DefaultPolicy | undefined> {
  const { defaultPolicy: name, defaultPolicySpec } = flags;
  if (name === undefined) {
    if (defaultPolicySpec !== undefined) throw new InputError('--default-policy-spec needs --default-policy');
    return undefined;
  }
  const spec = parseJson(defaultPolicySpec ?? '{}');
  if (typeof spec !== 'object' || spec === null) throw new InputError('--default-policy-spec must be a JSON object');
  const { parseSettings } = await import('../api/settings.js');
  parseSettings(spec, '--default-policy-spec');
  return { name, spec: { ...spec } };
}

function receiverOf(flags: OperatorFlags): ReceiverOptions | undefined {
  const { receiverListen, receiverTokenFile: tokenFile } = flags;
  const { receiverTlsCert: tlsCertFile, receiverTlsKey: tlsKeyFile } = flags;
  if ((receiverListen ?? tokenFile ?? tlsCertFile ?? tlsKeyFile) === undefined) return undefined;
  if (receiverListen === undefined || tokenFile === undefined) {
    throw new InputError('the receiver needs both --receiver-listen and --receiver-token-file');
  }
  if ((tlsCertFile === undefined) !== (tlsKeyFile === undefined)) {
    throw new InputError('--receiver-tls-cert and --receiver-tls-key go together');
  }
  return { ...receiverListen, tokenFile, tlsCertFile, tlsKeyFile };
}

function parseAddress(text: string): Address {
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (host === undefined || Number(port) > 65535)
    throw new InvalidArgumentError('Use HOST:PORT, such as 127.0.0.1:8080.');
  // As in Go, an empty host means every address.
  return { host, port: Number(port) };
}
