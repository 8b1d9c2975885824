import type { Checked } from './checked.js';
import type { Release } from './release.js';

export const FIELDS_CHECKED: Checked = { through: 38, on: '2026-12-29', preReleaseOnly: [38] };

export interface DeprecatedField {
  readonly what: string;
  /**
   * Releases that break it. Where there are several, the first turns it off by default and the others take away the
   * ways to turn it back on. Empty when nothing is scheduled.
   */
  readonly stops: readonly Release[];
  /** With this CSI driver installed, it keeps working. */
  readonly csiDriver?: string;
  readonly instead: string;
}

/** In-tree volume plugins: the field of a volume, the provisioner of a StorageClass, and what becomes of them. */
// prettier-ignore
const VOLUME_PLUGINS: readonly (readonly [field: string, provisioner: string | null, stops: Release[], csiDriver?: string])[] = [
  ['photonPersistentDisk', 'photon-pd', [16]],
  ['scaleIO', 'scaleio', [22]],
  ['flocker', 'flocker', [25]],
  ['quobyte', 'quobyte', [25]],
  ['storageos', 'storageos', [25]],
  ['glusterfs', 'glusterfs', [26]],
  ['cephfs', null, [31]],
  ['rbd', 'rbd', [31]],
  ['flexVolume', null, []],
  ['cinder', 'cinder', [21, 26], 'cinder.csi.openstack.org'],
  ['awsElasticBlockStore', 'aws-ebs', [23, 27], 'ebs.csi.aws.com'],
  ['azureDisk', 'azure-disk', [23, 27], 'disk.csi.azure.com'],
  ['gcePersistentDisk', 'gce-pd', [23, 28], 'pd.csi.storage.gke.io'],
  ['azureFile', 'azure-file', [24, 30], 'file.csi.azure.com'],
  ['vsphereVolume', 'vsphere-volume', [25, 29], 'csi.vsphere.vmware.com'],
  ['portworxVolume', 'portworx-volume', [31, 33, 36], 'pxd.portworx.com'],
];

const NODE_LABELS = {
  'beta.kubernetes.io/os': 'kubernetes.io/os',
  'beta.kubernetes.io/arch': 'kubernetes.io/arch',
  'beta.kubernetes.io/instance-type': 'node.kubernetes.io/instance-type',
  'failure-domain.beta.kubernetes.io/region': 'topology.kubernetes.io/region',
  'failure-domain.beta.kubernetes.io/zone': 'topology.kubernetes.io/zone',
  'node-role.kubernetes.io/master': 'node-role.kubernetes.io/control-plane',
};

const OTHER_FIELDS: Record<string, DeprecatedField> = {
  'volume:gitRepo': {
    what: 'a gitRepo volume',
    stops: [33, 36],
    instead: 'Clone into an emptyDir from an init container.',
  },
  seccomp: {
    what: 'a seccomp annotation with no matching field',
    stops: [27],
    instead: 'Set securityContext.seccompProfile.',
  },
  appArmor: {
    what: 'an AppArmor annotation with no matching field',
    stops: [],
    instead: 'Set securityContext.appArmorProfile, which exists from 1.30.',
  },
  // These two are schedules, from the Kubernetes blog's posts on externalIPs and on the 1.37 release.
  externalIPs: { what: 'spec.externalIPs', stops: [40, 43], instead: 'Use a LoadBalancer Service or a Gateway.' },
  ipvs: {
    what: "kube-proxy's ipvs mode",
    stops: [40, 43],
    instead: 'Set the mode to nftables, which is stable from 1.33 and needs Linux 5.13, or to iptables.',
  },
  kmsV1: {
    what: 'a KMS v1 encryption provider',
    stops: [],
    instead: 'Move to a KMS v2 plugin. Until then, kube-apiserver needs --feature-gates=KMSv1=true from 1.29.',
  },
};

/** By `volume:FIELD`, `label:KEY`, or a name of its own. */
export const DEPRECATED_FIELDS: ReadonlyMap<string, DeprecatedField> = new Map<string, DeprecatedField>([
  ...VOLUME_PLUGINS.map(([field, , stops, csiDriver]): [string, DeprecatedField] => [
    `volume:${field}`,
    {
      what: `the in-tree ${field} volume plugin${csiDriver ? ` without the CSI driver ${csiDriver}` : ''}`,
      stops,
      csiDriver,
      instead: csiDriver ? `Install the CSI driver ${csiDriver}.` : 'Move the data to a volume with a CSI driver.',
    },
  ]),
  ...Object.entries(NODE_LABELS).map(([label, successor]): [string, DeprecatedField] => [
    `label:${label}`,
    { what: `the node label ${label}`, stops: [], instead: `Select nodes by ${successor}.` },
  ]),
  ...Object.entries(OTHER_FIELDS),
]);

export const FIELD_OF_PROVISIONER: ReadonlyMap<string, string> = new Map(
  VOLUME_PLUGINS.flatMap(([field, name]) => (name === null ? [] : [[`kubernetes.io/${name}`, `volume:${field}`]])),
);
