import { itemsOf, textOf, valueAt } from './field-pattern.js';
import { isAmbiguousAddress, isBadDnsLabel, isBadDnsSubdomain, isBadLabelValue, isText } from './formats.js';
import type { Tightening } from './tightening.js';

const ACCESS_MODES = new Set<unknown>(['ReadWriteOnce', 'ReadOnlyMany', 'ReadWriteMany', 'ReadWriteOncePod']);
const VOLUME_MODES = new Set<unknown>(['Filesystem', 'Block']);
// Any text with a PEM header in it, in each of the three ways that base64 can spell "BEGIN CERT".
const ENCODED_CERTIFICATE = /QkVHSU4gQ0VS|JFR0lOIENFUl|CRUdJTiBDRVJU/;

/** A Kustomize patch leaves out the selector, and much else that only seems to be missing. */
const isWhole = (statefulSet: unknown): boolean => valueAt(statefulSet, 'spec', 'selector') !== undefined;

function isBadClaim(claim: unknown): boolean {
  const modes = itemsOf(valueAt(claim, 'spec', 'accessModes'));
  return (
    modes.length === 0 ||
    !modes.every((mode) => ACCESS_MODES.has(mode)) ||
    !(Number.parseFloat(textOf(valueAt(claim, 'spec', 'resources', 'requests', 'storage')) ?? '') > 0) ||
    isBadDnsSubdomain(valueAt(claim, 'spec', 'storageClassName')) ||
    !VOLUME_MODES.has(valueAt(claim, 'spec', 'volumeMode') ?? 'Filesystem') ||
    !isText(valueAt(claim, 'metadata', 'name')) ||
    isBadDnsLabel(valueAt(claim, 'metadata', 'name'))
  );
}

function volumeNamesOf(statefulSet: unknown): unknown[] {
  return [
    ...itemsOf(valueAt(statefulSet, 'spec', 'template', 'spec', 'volumes')).map((volume) => valueAt(volume, 'name')),
    ...itemsOf(valueAt(statefulSet, 'spec', 'volumeClaimTemplates')).map((claim) => valueAt(claim, 'metadata', 'name')),
  ];
}

function lacksGroup(target: unknown, autoscaler: unknown): boolean {
  // An autoscaler with no maxReplicas is a Kustomize patch, whose missing fields come from its base.
  if (valueAt(autoscaler, 'spec', 'maxReplicas') === undefined) return false;
  const [kind, apiVersion = ''] = [valueAt(target, 'kind'), valueAt(target, 'apiVersion')];
  return isText(kind) && kind !== 'ReplicationController' && !/^[^/]+\/[^/]*$/.test(textOf(apiVersion) ?? '');
}

const STRICT_ADDRESSES = {
  release: 36,
  refuses: isAmbiguousAddress,
  fails: 'create',
  what: 'an IP address or CIDR with leading zeros, with bits set past its prefix, or as IPv4 inside IPv6',
  instead: 'Write it plainly: 10.0.0.5 for 010.0.0.5, and 10.0.0.0/24 or 10.0.0.5/32 for 10.0.0.5/24.',
  pullRequest: 137053,
  proof: 'feature gate',
} as const;

/** What releases newly refuse in objects other than Pods and their templates. */
export const OBJECT_TIGHTENINGS: Record<string, Omit<Tightening, 'name'>> = {
  'schedule-time-zone': {
    release: 29,
    kinds: ['CronJob.batch'],
    fields: ['spec.schedule'],
    hint: /TZ=/,
    refuses: (schedule) => (textOf(schedule) ?? '').includes('TZ='),
    fails: 'create',
    what: 'TZ or CRON_TZ in its schedule',
    instead: 'Move the zone to spec.timeZone.',
    pullRequest: 116252,
    proof: 'server',
  },
  'conversion-ca-bundle': {
    release: 31,
    kinds: ['CustomResourceDefinition.apiextensions.k8s.io'],
    fields: ['spec.conversion.webhook.clientConfig.caBundle'],
    hint: /caBundle["']?\s*:\s*["']?(?!LS0t)[\w+/]/,
    refuses: (bundle) =>
      isText(bundle) && /^[\w+/=\s]+$/.test(bundle) && !ENCODED_CERTIFICATE.test(bundle.replace(/\s/g, '')),
    fails: 'update',
    onlyInManifest: true,
    what: 'a placeholder, such as Cg==, for the caBundle of its conversion webhook',
    instead: 'Leave caBundle out, so that the injected one stays.',
    pullRequest: 124061,
    proof: 'server',
  },
  'volume-affinity-value': {
    release: 33,
    kinds: ['PersistentVolume.'],
    fields: ['spec.nodeAffinity.required.nodeSelectorTerms.*.matchExpressions.*.values.*'],
    refuses: isBadLabelValue,
    fails: 'create',
    what: 'a node affinity with a value that is not a valid label value',
    instead: 'Correct or remove the value: no node can have it.',
    pullRequest: 128212,
    proof: 'server',
  },
  'service-name': {
    release: 33,
    kinds: ['StatefulSet.apps'],
    fields: ['spec.serviceName'],
    refuses: isBadDnsLabel,
    fails: 'create',
    what: 'a serviceName that is not a DNS label, such as one with dots',
    instead: 'Give the bare name of the Service. The field is immutable, so recreate the StatefulSet.',
    pullRequest: 130233,
    proof: 'server',
  },
  'claim-template': {
    release: 34,
    kinds: ['StatefulSet.apps'],
    fields: ['spec.volumeClaimTemplates.*'],
    reportedAt: /^(volumeClaimTemplates|volumes\.(name|persistentVolumeClaim))/,
    refuses: (claim, statefulSet) => isWhole(statefulSet) && isBadClaim(claim),
    fails: 'create',
    what: 'a volume claim template that is not a valid claim',
    instead:
      'Give it access modes, a size above zero, a known volumeMode, and valid names for itself and its storage class. The field is ' +
      'immutable, so recreate the StatefulSet.',
    pullRequest: 131790,
    proof: 'server',
  },
  'undefined-volume': {
    release: 34,
    kinds: ['StatefulSet.apps'],
    fields: ['spec.template.spec.containers|initContainers.*.volumeMounts.*.name'],
    refuses: (name, statefulSet) => isWhole(statefulSet) && !volumeNamesOf(statefulSet).includes(name),
    fails: 'create',
    what: 'a mount of a volume that it does not define',
    instead: 'Define the volume, even if a webhook injects it, or remove the mount.',
    pullRequest: 131790,
    proof: 'server',
  },
  'container-without-image': {
    release: 34,
    kinds: ['StatefulSet.apps'],
    fields: ['spec.template.spec.containers|initContainers.*'],
    refuses: (container, statefulSet) => isWhole(statefulSet) && (valueAt(container, 'image') ?? '') === '',
    fails: 'create',
    what: 'a container with no image',
    instead: 'Name an image, even if a webhook or an image trigger replaces it.',
    pullRequest: 131790,
    proof: 'server',
  },
  'scale-target-group': {
    release: 34,
    kinds: ['HorizontalPodAutoscaler.autoscaling'],
    fields: ['spec.scaleTargetRef'],
    refuses: lacksGroup,
    fails: 'create',
    what: 'a scaleTargetRef with no API group',
    instead: 'Set its apiVersion to a group and version, such as apps/v1.',
    pullRequest: 132537,
    proof: 'server',
  },
  'metric-object-version': {
    release: 34,
    kinds: ['HorizontalPodAutoscaler.autoscaling'],
    fields: ['spec.metrics.*.object.describedObject.apiVersion'],
    refuses: (apiVersion) => (textOf(apiVersion) ?? '').split('/').length > 2,
    fails: 'create',
    what: 'a metric of an object whose apiVersion is malformed',
    instead: 'Write it as group/version.',
    pullRequest: 132537,
    proof: 'server',
  },
  'service-ip-address': {
    ...STRICT_ADDRESSES,
    kinds: ['Service.'],
    fields: ['spec.externalIPs|loadBalancerSourceRanges.*'],
  },
  'network-policy-cidr': {
    ...STRICT_ADDRESSES,
    // Upstream intends stored values to stay valid, but a real 1.34 with the gate on refuses every update of such a policy.
    fails: 'update',
    kinds: ['NetworkPolicy.networking.k8s.io'],
    fields: ['spec.ingress|egress.*.from|to.*.ipBlock.cidr', 'spec.ingress|egress.*.from|to.*.ipBlock.except.*'],
  },
  'endpoint-ip-address': {
    ...STRICT_ADDRESSES,
    kinds: ['Endpoints.', 'EndpointSlice.discovery.k8s.io'],
    fields: ['subsets.*.addresses|notReadyAddresses.*.ip', 'endpoints.*.addresses.*'],
  },
};
