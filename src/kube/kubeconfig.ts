import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import type * as z from 'zod';
import { failWith, InputError, validate } from '../errors.js';
import { KUBECONFIG_YAML } from '../yaml/dialect.js';
import { YamlStream } from '../yaml/stream.js';
import { clusterSchema, contextSchema, kubeconfigSchema, userSchema } from './kubeconfig-schema.js';
import type { ClusterConfig, UserConfig } from './kubeconfig-schema.js';
import { proxyFromEnvironment } from './proxy.js';

export interface KubeconfigChoice {
  readonly kubeconfig?: string;
  readonly context?: string;
}

/** The one context that was chosen, with its file paths made absolute and its proxy worked out. */
export interface KubeContext {
  readonly name: string;
  /** True for a pod's own credentials, which no kubeconfig holds. */
  readonly isInPod?: boolean;
  readonly namespace?: string;
  readonly cluster: ClusterConfig;
  readonly user: UserConfig;
}

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const PATH_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];

/** Chooses as kubectl does, except that it never falls back to localhost:8080. */
export async function loadContext(choice: KubeconfigChoice): Promise<KubeContext> {
  const files = kubeconfigFiles(choice);
  if (files.length > 0) return contextFromFiles(files, choice.context);
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  if (KUBECONFIG) throw new InputError(`no cluster: KUBECONFIG names no file that exists (${KUBECONFIG})`);
  if (!host || choice.context !== undefined || !existsSync(`${SERVICE_ACCOUNT}/token`)) {
    throw new InputError('no cluster: pass --kubeconfig, set KUBECONFIG, create ~/.kube/config or run in a pod');
  }
  return {
    name: 'in-cluster',
    isInPod: true,
    namespace: (await readFile(`${SERVICE_ACCOUNT}/namespace`, 'utf8')).trim(),
    cluster: {
      server: `https://${host.includes(':') ? `[${host}]` : host}:${port}`,
      'certificate-authority': `${SERVICE_ACCOUNT}/ca.crt`,
    },
    user: { tokenFile: `${SERVICE_ACCOUNT}/token` },
  };
}

export async function contextNames(choice: KubeconfigChoice): Promise<string[]> {
  const files = kubeconfigFiles(choice);
  if (files.length === 0)
    throw new InputError('no kubeconfig: pass --kubeconfig, set KUBECONFIG or create ~/.kube/config');
  const configs = await Promise.all(files.map(readKubeconfig));
  return [...new Set(configs.flatMap(({ contexts }) => contexts?.flatMap(({ name }) => name ?? []) ?? []))];
}

function kubeconfigFiles({ kubeconfig }: KubeconfigChoice): string[] {
  if (kubeconfig !== undefined) return [kubeconfig];
  const candidates = process.env.KUBECONFIG ? process.env.KUBECONFIG.split(delimiter) : homeKubeconfig();
  return candidates.filter((file) => existsSync(file));
}

function homeKubeconfig(): string[] {
  try {
    return [join(homedir(), '.kube', 'config')];
  } catch {
    // A container may run as a user id that has no account, and so no home.
    return [];
  }
}

async function contextFromFiles(files: string[], chosen: string | undefined): Promise<KubeContext> {
  const configs = await Promise.all(files.map(readKubeconfig));
  const subject = `kubeconfig ${files.join(delimiter)}`;
  const name = chosen ?? configs.find((config) => config['current-context'])?.['current-context'];
  if (!name) throw new InputError(`${subject} has no current context: pass --context`);

  const first = <Schema extends z.ZodObject>(
    what: 'context' | 'cluster' | 'user',
    wanted: string,
    schema: Schema,
  ): z.output<Schema> => {
    for (const { file, [`${what}s` as const]: entries } of configs) {
      const entry = entries?.find((candidate) => candidate.name === wanted);
      if (!entry) continue;
      const section = validate(schema, entry[what] ?? {}, `kubeconfig ${file}: ${what} "${wanted}"`);
      return withPathsFrom(dirname(file), section);
    }
    throw new InputError(`${subject} has no ${what} "${wanted}"`);
  };
  const context = first('context', name, contextSchema);
  const cluster = first('cluster', context.cluster, clusterSchema);
  return {
    name,
    namespace: context.namespace ?? undefined,
    cluster: { ...cluster, 'proxy-url': cluster['proxy-url'] || proxyFromEnvironment(cluster.server) },
    user: context.user ? first('user', context.user, userSchema) : {},
  };
}

async function readKubeconfig(file: string): Promise<z.infer<typeof kubeconfigSchema> & { file: string }> {
  const text = await readFile(file, 'utf8').catch(failWith(`cannot read kubeconfig ${file}`));
  const stream = new YamlStream(file, text, { dialect: KUBECONFIG_YAML });
  const content = stream.firstValue();
  if (stream.errors[0] !== undefined) throw new InputError(`the kubeconfig is not valid YAML: ${stream.errors[0]}`);
  return { ...validate(kubeconfigSchema, content ?? {}, `kubeconfig ${file}`), file };
}

function withPathsFrom<Section extends Record<string, unknown>>(folder: string, section: Section): Section {
  const paths = PATH_FIELDS.flatMap((field): [string, string][] => {
    const path = section[field];
    return typeof path === 'string' && path !== '' ? [[field, resolve(folder, path)]] : [];
  });
  const exec = section.exec as UserConfig['exec'];
  return {
    ...section,
    ...Object.fromEntries(paths),
    ...(exec && { exec: { ...exec, command: commandFrom(folder, exec.command) } }),
  };
}

/** A bare name is looked up on the PATH. A path starts from the kubeconfig or, if nothing is there, from where we run. */
function commandFrom(folder: string, command: string): string {
  return basename(command) !== command && existsSync(resolve(folder, command)) ? resolve(folder, command) : command;
}
