import type { Release } from '../release.js';

/** The programs that run in a cluster. All five take the same feature gates. */
export const CLUSTER_PROGRAMS = [
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kube-proxy',
  'kubelet',
] as const;
export type Program = (typeof CLUSTER_PROGRAMS)[number] | 'kubeadm';

/**
 * - `flag`: named without its dashes.
 * - `gate` and `kubeadmGate`: a feature gate of Kubernetes, or one of kubeadm's own.
 * - `plugin`: an admission plugin, whether it is enabled or disabled.
 * - `runtimeConfig`: a group version in `--runtime-config`.
 * - `configKind`: a configuration file, named `APIVERSION KIND`, or for kubeadm's by the apiVersion alone.
 */
export type SettingType = 'flag' | 'gate' | 'kubeadmGate' | 'plugin' | 'runtimeConfig' | 'configKind';

export interface Setting {
  readonly program: Program;
  readonly type: SettingType;
  readonly name: string;
  /** Of a gate, a plugin or a `--runtime-config` entry. */
  readonly enabled?: boolean;
}

export type Change = 'deprecated' | 'removed' | 'lockedOn' | 'lockedOff';

/**
 * `binary` when that release's own program was asked. Otherwise upstream's `history` of gates, its command line
 * `reference`, or the pull request that a release note cites.
 */
export type ChangeSource = 'binary' | 'history' | 'reference' | `#${number}`;

/** The settings to which one release did the same. */
export type ChangeGroup = readonly [
  release: Release,
  program: Program | '*',
  type: SettingType,
  change: Change,
  source: ChangeSource,
  names: readonly string[],
];

/** What one release did to one setting. */
export interface SettingChange {
  readonly release: Release;
  /** `*` for a feature gate, unless one program keeps it longer than the rest. */
  readonly program: Program | '*';
  readonly type: SettingType;
  readonly name: string;
  readonly change: Change;
  readonly source: ChangeSource;
}

export function isAbout(
  row: Pick<SettingChange, 'program' | 'type' | 'name'>,
  { program, type, name }: Setting,
): boolean {
  if (row.type !== type || (row.program !== '*' && row.program !== program)) return false;
  // An entry of --runtime-config may go on to name one resource.
  return row.name === name || (type === 'runtimeConfig' && name.startsWith(`${row.name}/`));
}

/** What became of a setting, in the order of the changes. A program's own row outranks the one for all. */
export function historyOf(setting: Setting, changes: readonly SettingChange[]): SettingChange[] {
  const rows = changes.filter((row) => isAbout(row, setting));
  return rows.filter(
    (row) => row.program !== '*' || !rows.some((own) => own.program !== '*' && own.change === row.change),
  );
}

/** Whether the program exits on this setting, from that change on. */
export function refuses({ change }: SettingChange, { enabled }: Setting): boolean {
  return change === 'removed' || change === (enabled ? 'lockedOff' : 'lockedOn');
}

/** `the flag --cloud-provider`. */
export function describeSetting({ type, name }: Pick<Setting, 'type' | 'name'>): string {
  return {
    flag: `the flag --${name}`,
    gate: `the feature gate ${name}`,
    kubeadmGate: `the kubeadm feature gate ${name}`,
    plugin: `the admission plugin ${name}`,
    runtimeConfig: `${name} in --runtime-config`,
    configKind: `the configuration kind ${name}`,
  }[type];
}
