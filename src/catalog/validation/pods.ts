import { itemsOf, textOf, valueAt } from './field-pattern.js';
import { isAmbiguousAddress, isBadLabelValue, isText } from './formats.js';
import type { Tightening } from './tightening.js';

const CONTAINERS = 'spec.containers|initContainers.*';
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';
const NETWORK_SYSCTL = /^net[./]/;
const IPC_SYSCTL = /^(kernel[./](sem$|shm|msg)|fs[./]mqueue[./])/;

const AFFINITY_TERMS = [
  `spec.affinity.podAffinity|podAntiAffinity.${REQUIRED}.*`,
  `spec.affinity.podAffinity|podAntiAffinity.${PREFERRED}.*.podAffinityTerm`,
];
/** Labels that controllers add to a template's own when they create its Pods. */
const REVISION_LABELS = ['pod-template-hash', 'controller-revision-hash'];

const isOneOf = (value: unknown, ...allowed: string[]): boolean => allowed.includes(textOf(value) ?? '');
const sharesWithHost = (pod: unknown, field: string): boolean => valueAt(pod, 'spec', field) === true;
const hasOwnUsers = (pod: unknown): boolean => valueAt(pod, 'spec', 'hostUsers') === false;

/** What releases newly refuse in Pods, and in the Pod templates of workloads. */
export const POD_TIGHTENINGS: Record<string, Omit<Tightening, 'name' | 'kinds'>> = {
  'host-sysctl': {
    release: 29,
    fields: ['spec.securityContext.sysctls.*.name'],
    refuses: (name, pod) =>
      (sharesWithHost(pod, 'hostNetwork') && NETWORK_SYSCTL.test(textOf(name) ?? '')) ||
      (sharesWithHost(pod, 'hostIPC') && IPC_SYSCTL.test(textOf(name) ?? '')),
    fails: 'pods',
    what: 'a network sysctl with hostNetwork, or an IPC sysctl with hostIPC',
    instead: 'Remove the sysctl, and set it on the node if it is needed.',
    pullRequest: 118705,
    proof: 'server',
  },
  'apparmor-profile-type': {
    release: 30,
    fields: ['spec.securityContext.appArmorProfile', `${CONTAINERS}.securityContext.appArmorProfile`],
    refuses: (profile) => !isOneOf(valueAt(profile, 'type'), 'RuntimeDefault', 'Localhost', 'Unconfined'),
    fails: 'update',
    onlyInManifest: true,
    what: 'an appArmorProfile with no type, or an unknown one such as runtime/default',
    instead: 'Set the type to RuntimeDefault, Localhost or Unconfined. Older releases ignore the field.',
    pullRequest: 123435,
    proof: 'server',
  },
  'recursive-read-only': {
    release: 31,
    fields: [`${CONTAINERS}.volumeMounts.*`],
    hint: 'recursiveReadOnly',
    refuses(mount) {
      const mode = valueAt(mount, 'recursiveReadOnly') ?? 'Disabled';
      return mode !== 'Disabled' && !(isOneOf(mode, 'Enabled', 'IfPossible') && valueAt(mount, 'readOnly') === true);
    },
    fails: 'update',
    onlyInManifest: true,
    what: 'recursiveReadOnly without readOnly: true, or with an unknown value',
    instead:
      'Set readOnly: true, with Enabled or IfPossible; or remove the field, which older releases ignore by default.',
    pullRequest: 125475,
    proof: 'server',
  },
  'affinity-keys-without-selector': {
    release: 31,
    fields: AFFINITY_TERMS,
    hint: 'matchLabelKeys',
    refuses: (term) =>
      itemsOf(valueAt(term, 'matchLabelKeys')).length > 0 && valueAt(term, 'labelSelector') === undefined,
    fails: 'update',
    onlyInManifest: true,
    what: 'a pod affinity term with matchLabelKeys and no labelSelector',
    instead: 'Add a labelSelector, or remove matchLabelKeys, which older releases ignore by default.',
    pullRequest: 123638,
    proof: 'server',
  },
  'affinity-match-label-keys': {
    release: 31,
    fields: AFFINITY_TERMS,
    hint: 'matchLabelKeys',
    refuses: (term, pod) =>
      itemsOf(valueAt(term, 'matchLabelKeys')).some(
        (key) =>
          valueAt(term, 'labelSelector', 'matchLabels', textOf(key) ?? '') !== undefined &&
          valueAt(pod, 'metadata', 'labels', textOf(key) ?? '') !== undefined,
      ),
    fails: 'pods',
    onlyInManifest: true,
    what: 'a pod affinity term with one key in both matchLabelKeys and labelSelector',
    instead: 'Take the key out of matchLabelKeys.',
    pullRequest: 123638,
    proof: 'server',
  },
  'node-affinity-value': {
    release: 33,
    fields: [`spec.affinity.nodeAffinity.${REQUIRED}.nodeSelectorTerms.*.matchExpressions.*.values.*`],
    refuses: isBadLabelValue,
    fails: 'pods',
    what: 'a required node affinity with a value that is not a valid label value',
    instead: 'Correct or remove the value: no node can have it.',
    pullRequest: 128212,
    proof: 'server',
  },
  'unmasked-proc-mount': {
    release: 33,
    fields: [`${CONTAINERS}.securityContext.procMount`],
    refuses: (type, pod) => type === 'Unmasked' && !hasOwnUsers(pod),
    fails: 'update',
    onlyInManifest: true,
    what: 'procMount: Unmasked without hostUsers: false',
    instead: 'Remove procMount, which older releases ignore by default, or set hostUsers: false.',
    pullRequest: 130798,
    proof: 'server',
  },
  'user-namespace-with-host': {
    release: 33,
    fields: ['spec.hostUsers'],
    reportedAt: /^host(Network|PID|IPC)$/i,
    refuses: (_, pod) =>
      hasOwnUsers(pod) && ['hostNetwork', 'hostPID', 'hostIPC'].some((field) => sharesWithHost(pod, field)),
    fails: 'update',
    onlyInManifest: true,
    what: 'hostUsers: false beside hostNetwork, hostPID or hostIPC',
    instead: 'Remove hostUsers, which older releases ignore by default.',
    pullRequest: 130138,
    proof: 'server',
  },
  'resize-policy': {
    release: 33,
    fields: [`${CONTAINERS}.resizePolicy.*`],
    refuses: (policy) =>
      !isOneOf(valueAt(policy, 'resourceName'), 'cpu', 'memory') ||
      !isOneOf(valueAt(policy, 'restartPolicy'), 'NotRequired', 'RestartContainer'),
    fails: 'update',
    onlyInManifest: true,
    what: 'a resizePolicy that is not for cpu or memory, or has no valid restartPolicy',
    instead: 'Name cpu or memory, with NotRequired or RestartContainer. Older releases ignore the field by default.',
    pullRequest: 130905,
    proof: 'server',
  },
  'spread-repeated-label-key': {
    release: 34,
    fields: ['spec.topologySpreadConstraints.*.matchLabelKeys'],
    refuses: (keys, pod) =>
      itemsOf(keys).some(
        (key, index, all) =>
          all.indexOf(key) < index &&
          (isOneOf(key, ...REVISION_LABELS) || valueAt(pod, 'metadata', 'labels', textOf(key) ?? '') !== undefined),
      ),
    fails: 'pods',
    onlyInManifest: true,
    what: 'a topology spread constraint with one key twice in matchLabelKeys',
    instead: 'List the key once.',
    pullRequest: 129874,
    proof: 'server',
  },
  'user-namespace-with-devices': {
    release: 34,
    fields: [`${CONTAINERS}.volumeDevices.*`],
    refuses: (_, pod) => hasOwnUsers(pod),
    fails: 'pods',
    onlyInManifest: true,
    what: 'hostUsers: false beside volumeDevices',
    instead: 'Remove hostUsers, or mount the volume as a file system.',
    pullRequest: 132868,
    proof: 'server',
  },
  'windows-pod-resources': {
    release: 34,
    fields: ['spec.os.name'],
    reportedAt: /^resources$/,
    refuses: (os, pod) => os === 'windows' && valueAt(pod, 'spec', 'resources') !== undefined,
    hint: 'windows',
    fails: 'update',
    onlyInManifest: true,
    what: 'pod-level resources on Windows',
    instead: "Move the pod's spec.resources, which older releases ignore by default, to its containers.",
    pullRequest: 133046,
    proof: 'server',
  },
  'probe-host': {
    release: 34,
    fields: [
      `${CONTAINERS}.livenessProbe|readinessProbe|startupProbe.httpGet|tcpSocket.host`,
      `${CONTAINERS}.lifecycle.postStart|preStop.httpGet|tcpSocket.host`,
    ],
    hint: /\bhost["']?\s*:/,
    // Baseline has always refused the host's network, so such a pod runs only where it is not enforced.
    refuses: (host, pod) => isText(host) && !sharesWithHost(pod, 'hostNetwork'),
    fails: 'pods',
    podSecurity: true,
    what: 'a probe or lifecycle hook with a host, against the Pod Security level of its namespace',
    instead:
      "Remove the host, so that the pod's own address is used. To gain time, label the namespace " +
      'pod-security.kubernetes.io/enforce-version=v1.33.',
    pullRequest: 125271,
    proof: 'server',
  },
  'pod-ip-address': {
    release: 36,
    fields: ['spec.hostAliases.*.ip', 'spec.dnsConfig.nameservers.*'],
    refuses: isAmbiguousAddress,
    fails: 'pods',
    what: 'a host alias or name server with leading zeros, or as IPv4 inside IPv6',
    instead: 'Write the address plainly, as in 10.0.0.5.',
    pullRequest: 137053,
    proof: 'feature gate',
  },
  'init-container-resize': {
    release: 36,
    fields: ['spec.initContainers.*'],
    hint: 'RestartContainer',
    refuses: (container) =>
      valueAt(container, 'restartPolicy') !== 'Always' &&
      itemsOf(valueAt(container, 'resizePolicy')).some((one) => valueAt(one, 'restartPolicy') === 'RestartContainer'),
    fails: 'pods',
    onlyInManifest: true,
    what: 'the resize policy RestartContainer on an init container that is no sidecar',
    instead: 'Remove its resizePolicy.',
    pullRequest: 137458,
    proof: 'release notes',
  },
  'image-volume-reference': {
    release: 37,
    fields: ['spec.volumes.*.image'],
    hint: /pullPolicy|reference|image["']?\s*:\s*\{/,
    refuses: (source) => !isText(valueAt(source, 'reference')),
    fails: 'create',
    what: 'an image volume with no reference',
    instead: 'Name the image, or remove the volume.',
    pullRequest: 135989,
    proof: 'release notes',
  },
};
