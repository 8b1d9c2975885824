import { KUBEADM_DEFAULTS, KUBELET_NEEDS_ITS_OWN_SERVER } from '../../catalog/components/kubeadm.js';
import { describeSetting, type Setting } from '../../catalog/components/settings.js';
import { isBuiltIn } from '../../catalog/kinds.js';
import { formatRelease } from '../../catalog/release.js';
import type { ComponentConfig } from '../../evidence/components.js';
import { listOf } from '../../text/prose.js';
import type { Draft, RuleInput } from '../rule.js';
import { isControlPlane } from './installer.js';

/** What goes wrong in `kubeadm upgrade` itself, though every program accepts its settings. */
export function* kubeadmFindings({ evidence, policy: { target } }: RuleInput): Generator<Draft> {
  const { cluster, components, nodeStates } = evidence;
  const config = components.find(({ program, followsCluster }) => program === 'kubeadm' && followsCluster);
  if (!cluster || !config || target === cluster.release) return;
  const staticPods = components.filter(
    ({ subject, program }) => isBuiltIn(subject, 'Pod') && KUBEADM_DEFAULTS.some((own) => own.program === program),
  );
  for (const pod of staticPods)
    yield* droppedSettings(pod, [...KUBEADM_DEFAULTS, ...config.settings], cluster.release + 1);

  const serverPods = staticPods.filter(({ program }) => program === 'kube-apiserver').length;
  const servers = Math.max(serverPods, nodeStates.filter(isControlPlane).length);
  const release = KUBELET_NEEDS_ITS_OWN_SERVER;
  if (!config.hasSharedEndpoint || servers < 2 || cluster.release >= release || target < release) return;
  yield {
    severity: 'Warning',
    subject: config.subject,
    key: 'kubelets last',
    breaksIn: release,
    sources: ['components'],
    message: `Kubelets reach several API servers through one endpoint. A ${formatRelease(release)} kubelet that gets a ${formatRelease(release - 1)} server starts no Pods.`,
    fix: `In the upgrade to ${formatRelease(release)}, run kubeadm upgrade on every control plane node before you upgrade the kubelet on any of them.`,
    fixBefore: 'none',
  };
}

function* droppedSettings(
  { subject, settings }: ComponentConfig,
  supplied: readonly Setting[],
  next: number,
): Generator<Draft> {
  const keyOf = ({ program, type, name, enabled }: Setting): string => JSON.stringify([program, type, name, enabled]);
  const kept = new Set(supplied.map(keyOf));
  const dropped = settings.filter((setting) => !kept.has(keyOf(setting)));
  if (dropped.length === 0) return;
  yield {
    severity: 'Warning',
    subject,
    key: 'dropped by kubeadm',
    breaksIn: next,
    message: `Has ${listOf(dropped.map(describeSetting), 8)}, which kubeadm-config does not. kubeadm upgrade writes this static Pod anew, and drops that.`,
    fix: 'Add it to extraArgs in the ConfigMap kube-system/kubeadm-config, with any volume that it needs. If you pass kubeadm a patch that sets it, waive this.',
  };
}
