import { SETTING_CHANGES } from '../../catalog/components/changes.js';
import { CONFIG_KINDS } from '../../catalog/components/config-kinds.js';
import { FORMER_KUBEADM_DEFAULTS } from '../../catalog/components/kubeadm.js';
import { describeSetting, historyOf, isAbout, refuses } from '../../catalog/components/settings.js';
import type { Setting, SettingChange } from '../../catalog/components/settings.js';
import { isBuiltIn } from '../../catalog/kinds.js';
import { formatRelease, type Release } from '../../catalog/release.js';
import type { ComponentConfig } from '../../evidence/components.js';
import { prefixed } from '../../text/prose.js';
import { fixFor } from '../remedies.js';
import type { Draft, Rule, RuleInput } from '../rule.js';
import { seenFailure } from '../roll/seen-failure.js';
import { clusterProvider, usesKubeadm } from './installer.js';
import { kubeadmFindings } from './kubeadm.js';
import { deniedStaticPods, unseenStaticPods } from './static-pods.js';
import { unseenConfiguration } from './unseen-configuration.js';

export const componentConfig: Rule = {
  name: 'component-config',
  finds:
    'A flag, feature gate, admission plugin, --runtime-config entry or configuration kind that a later release of ' +
    'kube-apiserver, the controller manager, the scheduler, kube-proxy, the kubelet or kubeadm refuses. In files, also a static Pod that refers to an API object. Also a flag of a static Pod that `kubeadm upgrade` would drop, and the order that 1.31 needs.',
  why:
    'These programs exit on a setting that they do not know, and on a locked gate that is set against its value. The ' +
    'upgrade then stops halfway, with a control plane or a node that does not come back.',
  severity: [
    "Blocker when the target's program refuses it.",
    '- Warning when it is only deprecated, or a release after the target refuses it. A gate at its final value is not reported until it is locked.',
    '- Warning when the program has a version of its own, as a second scheduler has.',
    '- Info when the provider or kubeadm rewrites it during the upgrade.',
  ].join('\n'),
  fix: 'Take the setting out before the upgrade, both where the finding shows it and in whatever writes that.',

  *check(input) {
    for (const config of input.evidence.components) {
      for (const setting of config.settings) {
        const history = historyOf(setting, SETTING_CHANGES);
        const change =
          history.find((one) => refuses(one, setting)) ??
          history.find((one) => one.change === 'deprecated' && one.release <= input.policy.target);
        if (change && !mayStillBeNeeded(setting, history, input.policy.target))
          yield draftOf(config, setting, change, input);
      }
    }
    yield* kubeadmFindings(input);
    yield* deniedStaticPods(input);
  },

  *notChecked(input) {
    yield* unseenConfiguration(input);
    yield* unseenStaticPods(input);
  },
};

/** A gate at the value to which a release after the target locks it. Taking it out sooner could turn its feature off. */
function mayStillBeNeeded(setting: Setting, history: readonly SettingChange[], target: Release): boolean {
  const lock = history.find(({ change }) => change === 'lockedOn' || change === 'lockedOff');
  return lock !== undefined && lock.release > target && !refuses(lock, setting);
}

function draftOf(config: ComponentConfig, setting: Setting, change: SettingChange, input: RuleInput): Draft {
  const { subject, from, followsCluster } = config;
  const { cluster } = input.evidence;
  const rewriter = rewriterOf(config, setting, change, input);
  const breaksIn = refuses(change, setting) && followsCluster && !rewriter ? change.release : undefined;
  const isFromComponents = !subject.location && from !== 'commandLine';
  return {
    severity: rewriter ? 'Info' : (breaksIn ?? Infinity) <= input.policy.target ? 'Blocker' : 'Warning',
    ...seenFailure(subject, breaksIn, ['Crashing'], input),
    subject,
    key: `${setting.program} ${setting.type} ${setting.name}`,
    breaksIn,
    removedIn: breaksIn === undefined ? undefined : formatRelease(breaksIn),
    alreadyRemoved: (breaksIn ?? Infinity) <= (cluster?.release ?? 0) || undefined,
    sources: isFromComponents ? ['components'] : undefined,
    message:
      messageOf(setting, change) + (followsCluster ? '' : ` This ${setting.program} does not move with the cluster.`),
    nothingToDo: Boolean(rewriter),
    fix: rewriter
      ? `Nothing: ${rewriter} rewrites this during the upgrade.`
      : timed(adviceFor(config, setting), config, setting, change),
  };
}

function messageOf(setting: Setting, { change, release }: SettingChange): string {
  const uses = `Gives ${setting.program} ${describeSetting(setting)}`;
  const from = formatRelease(release);
  if (change === 'deprecated') return `${uses}, which is deprecated.`;
  if (change === 'removed') return `${uses}, which it refuses from ${from}.`;
  return `${uses} as ${String(setting.enabled)}, which it refuses from ${from}: the gate is then locked to ${String(!setting.enabled)}.`;
}

/** A setting that breaks with the cluster has its deadline in `breaksIn`. The others need theirs spelt out. */
function timed(
  advice: string,
  { followsCluster }: ComponentConfig,
  { program }: Setting,
  change: SettingChange,
): string {
  if (change.change === 'deprecated') return prefixed('Before a release removes it', advice);
  return followsCluster ? advice : prefixed(`Before this ${program} moves to ${formatRelease(change.release)}`, advice);
}

function adviceFor({ subject, from }: ComponentConfig, setting: Setting): string {
  if (setting.type === 'configKind') {
    const current = CONFIG_KINDS.get(setting.name.split(' ')[1] ?? '')?.current;
    const how = current ? `to ${current}` : 'with `kubeadm config migrate`, using a kubeadm that still reads it';
    return fixFor(subject, `Convert the configuration ${how}.`).fix;
  }
  if (from === 'kubelet') return "Take it out of the kubelet configuration of this node's whole pool.";
  if (isBuiltIn(subject, 'Pod') && !subject.location) {
    return "Take it out of the static Pod's file on its node, usually in /etc/kubernetes/manifests, and out of whatever writes that file.";
  }
  return fixFor(subject, `Take it out of this ${subject.location ? 'file' : subject.kind}.`).fix;
}

/** Who takes the setting out unasked, if anyone does. */
function rewriterOf(
  { subject, program }: ComponentConfig,
  setting: Setting,
  change: SettingChange,
  { evidence }: RuleInput,
): string | undefined {
  const { cluster } = evidence;
  if (!cluster) return undefined;
  const provider = clusterProvider(evidence);
  const isOfNode = isBuiltIn(subject, 'Node') || (program === 'kube-proxy' && subject.namespace === 'kube-system');
  // On EKS, users can configure both the kubelet and kube-proxy, and their settings stay.
  if (isOfNode && provider !== undefined && provider !== 'EKS') return provider;
  if (provider === 'OpenShift' && subject.namespace?.startsWith('openshift-')) return provider;
  if (!usesKubeadm(evidence)) return undefined;
  if (isBuiltIn(subject, 'Pod') && FORMER_KUBEADM_DEFAULTS.some((own) => isAbout(own, setting))) {
    return 'kubeadm';
  }
  // Each upgrade stores the configuration in the newest version, as long as that kubeadm can still read it.
  const isReadByNext = change.change === 'deprecated' || change.release > cluster.release + 1;
  return setting.type === 'configKind' && program === 'kubeadm' && isReadByNext ? 'kubeadm' : undefined;
}
