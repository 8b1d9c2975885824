import * as z from 'zod';

const text = z.string().nullish();
const texts = z.array(z.string()).nullish();
const flag = z.boolean().nullish();

const execSchema = z.object({
  apiVersion: text,
  command: z.string(),
  args: texts,
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: text,
});

export const clusterSchema = z.object({
  server: z.string(),
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': flag,
  'tls-server-name': text,
  'proxy-url': text,
  'disable-compression': flag,
  extensions: z.array(z.object({ name: text, extension: z.unknown().optional() })).nullish(),
});

/** Unquoted digits, which release 0.1 took for a token or a password. */
const secret = z.union([z.string(), z.number().transform(String)]).nullish();

export const userSchema = z.object({
  token: secret,
  tokenFile: text,
  /** Not kubectl's, but the spelling of the JavaScript client. */
  'token-file': text,
  username: secret,
  password: secret,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  as: text,
  'as-uid': text,
  'as-groups': texts,
  'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
  'auth-provider': z.looseObject({}).nullish(),
  exec: execSchema.nullish(),
});

/** An entry is looked into only when it is used, so that a half-written one harms no other. */
const entries = z.array(z.looseObject({ name: text })).nullish();

export const contextSchema = z.object({ cluster: z.string(), user: text, namespace: text });
export const kubeconfigSchema = z.object({
  'current-context': text,
  contexts: entries,
  clusters: entries,
  users: entries,
});

export type ClusterConfig = z.infer<typeof clusterSchema>;
export type UserConfig = z.infer<typeof userSchema>;
export type ExecConfig = z.infer<typeof execSchema>;
