import type { Checked } from '../checked.js';
import { NEWEST_RELEASE } from '../release.js';
import type { AddOn, SupportRow } from './add-on.js';
import { CORE_ADD_ONS } from './core-table.js';

/** For all tables of this folder. Most sources were written before 1.37, which may simply be missing from their lists. */
export const ADD_ONS_CHECKED: Checked = { through: 36, on: '2026-12-31' };

/** Each minor of the cluster autoscaler is made for the Kubernetes release of the same number. */
const IN_STEP = Array.from({ length: NEWEST_RELEASE - 11 }, (_, index): SupportRow => [
  `1.${index + 12}`,
  index + 12,
  index + 12,
]);

// prettier-ignore
const BY_NAME: Record<string, Omit<AddOn, 'name'>> = {
  ...CORE_ADD_ONS,
  'argo-cd': {
    images: ['argoproj/argocd'],
    alsoNamed: ['argocd', 'argo-cd'],
    claim: 'tested',
    source: 'argoproj/argo-cd:docs/operator-manual/tested-kubernetes-versions.md',
    maintainedFrom: '3.3',
    versions: [
      ['2.10', 25, 28], ['2.11', 25, 29], ['2.12', 26, 29], ['2.13', 27, 30], ['2.14', 28, 31], ['3.0', 29, 32],
      ['3.1', 31, 34], ['3.2', 31, 34], ['3.3', 32, 35], ['3.4', 32, 35], ['3.5', 33, 36],
    ],
  },
  calico: {
    images: ['calico/node'],
    alsoNamed: ['hardened-calico'],
    claim: 'tested',
    source: 'tigera/docs:calico_versioned_docs',
    bundledBy: ['RKE2'],
    maintainedFrom: '3.31',
    // The ceilings of 3.29 to 3.31 were raised after release: see discussion 11717 of projectcalico.
    versions: [
      ['3.26', 24, 28], ['3.28', 27, 30], ['3.29', 29, 32], ['3.30', 31, 35], ['3.31', 32, 35], ['3.32', 34, 36],
      ['3.33', 35, 37],
    ],
  },
  'cert-manager': {
    images: ['cert-manager-controller'],
    claim: 'supported',
    source: 'cert-manager/website:content/docs/releases/README.md',
    maintainedFrom: '1.20',
    versions: [
      ['1.10', 20, 26], ['1.11', 21, 27], ['1.12', 22, 32], ['1.13', 21, 27], ['1.14', 24, 31], ['1.15', 25, 32],
      ['1.16', 25, 32], ['1.17', 29, 33], ['1.18', 29, 33], ['1.19', 31, 35], ['1.20', 32, 35], ['1.21', 33, 36],
    ],
  },
  cilium: {
    images: ['cilium/cilium'],
    claim: 'tested',
    source: 'cilium/cilium:Documentation/network/kubernetes/compatibility.rst',
    bundledBy: ['RKE2'],
    maintainedFrom: '1.18',
    versions: [
      ['1.18', 30, 33], ['1.19', 32, 35], ['1.20', 33, 36],
    ],
  },
  'cloudnative-pg': {
    images: ['cloudnative-pg/cloudnative-pg'],
    claim: 'supported',
    source: 'cloudnative-pg/cloudnative-pg:docs/src/supported_releases.md',
    versions: [
      ['1.18', 23, 27], ['1.19', 23, 26], ['1.20', 24, 27], ['1.21', 25, 28], ['1.22', 26, 28], ['1.23', 27, 29],
      ['1.24', 28, 31], ['1.25', 29, 32], ['1.26', 30, 33], ['1.27', 31, 33], ['1.28', 32, 35], ['1.29', 33, 35],
      ['1.30', 34, 36],
    ],
  },
  'cluster-autoscaler': {
    images: ['autoscaling/cluster-autoscaler'],
    alsoNamed: ['cluster-autoscaler'],
    claim: 'tested',
    source: 'kubernetes/autoscaler:cluster-autoscaler/README.md',
    versions: IN_STEP,
  },
  'envoy-gateway': {
    images: ['envoyproxy/gateway'],
    claim: 'supported',
    source: 'envoyproxy/gateway:site/content/en/news/releases/matrix.md',
    versions: [
      ['0.3', 24, 26], ['0.4', 25, 27], ['0.5', 25, 27], ['0.6', 26, 28], ['1.0', 26, 29], ['1.1', 27, 30],
      ['1.2', 28, 31], ['1.3', 29, 32], ['1.4', 30, 33], ['1.5', 30, 33], ['1.6', 30, 33], ['1.7', 32, 35],
      ['1.8', 32, 35], ['1.9', 33, 36],
    ],
  },
  'external-dns': {
    images: ['external-dns/external-dns'],
    alsoNamed: ['external-dns'],
    claim: 'supported',
    source: 'kubernetes-sigs/external-dns:README.md',
    maintainedFrom: '0.21',
    versions: [
      ['0.10', 19, 32], ['0.11', 19, 32], ['0.12', 19, 32], ['0.13', 19, 32], ['0.14', 19, 32], ['0.15', 19, 32],
      ['0.16', 19, 32], ['0.17', 19, 32], ['0.18', 21], ['0.19', 21], ['0.20', 21], ['0.21', 21],
      ['0.22', 21],
    ],
  },
  'external-secrets': {
    images: ['external-secrets/external-secrets'],
    alsoNamed: ['external-secrets'],
    claim: 'tested',
    source: 'external-secrets/external-secrets:docs/introduction/stability-support.md',
    // From 0.14 it lists only the releases that its CI runs, which are no floor.
    versions: [
      ['0.7', 19, 26], ['0.8', 19, 28], ['0.9', 19, 30], ['0.10', 19, 31], ['0.11', 19, 31], ['0.12', 19, 31],
      ['0.13', 19, 31], ['0.14', null, 32], ['0.15', null, 32], ['0.16', null, 32], ['0.17', null, 33], ['0.18', null, 33],
      ['0.19', null, 33], ['0.20', null, 34], ['1.0', null, 34], ['1.1', null, 34], ['1.2', null, 34], ['1.3', null, 34],
      ['2.0', null, 35], ['2.1', null, 35], ['2.2', null, 35], ['2.3', null, 35], ['2.4', null, 35], ['2.5', null, 35],
      ['2.6', null, 35], ['2.7', null, 35], ['2.8', null, 36], ['2.9', null, 36],
    ],
  },
  flux: {
    images: ['fluxcd/source-controller', 'fluxcd/kustomize-controller'],
    claim: 'supported',
    source: 'fluxcd/website:content/en/blog',
    maintainedFrom: '2.7',
    // Flux 2.N ships its controllers as 1.N.
    majorOfTag: { 1: 2 },
    // Up to 2.2 it states only a floor. Those are taken to reach no further than 2.3.
    versions: [
      ['2.0', 24, 30], ['2.1', 25, 30], ['2.2', 26, 30], ['2.3', 28, 30], ['2.4', 29, 31], ['2.5', 30, 32],
      ['2.6', 31, 33], ['2.7', 32, 34], ['2.8', 33, 35], ['2.9', 34, 36],
    ],
  },
  istio: {
    images: ['istio/pilot', 'istio-release/pilot', 'registry.istio.io/release/pilot', 'asm/pilot'],
    claim: 'supported',
    source: 'endoflife-date/endoflife.date:products/istio.md',
    maintainedFrom: '1.31',
    // 1.31 and 1.32 are from their announcements on istio.io.
    versions: [
      ['1.16', 22, 25], ['1.17', 23, 26], ['1.18', 24, 27], ['1.19', 25, 28], ['1.20', 25, 29], ['1.21', 26, 29],
      ['1.22', 27, 30], ['1.23', 27, 30], ['1.24', 28, 31], ['1.25', 29, 32], ['1.26', 29, 33], ['1.27', 29, 33],
      ['1.28', 30, 34], ['1.29', 31, 35], ['1.30', 32, 36], ['1.31', 32, 36], ['1.32', 33, 37],
    ],
  },
  karpenter: {
    images: ['karpenter/controller'],
    claim: 'supported',
    source: 'aws/karpenter-provider-aws:hack/docs/compatibilitymatrix_gen/compatibility.yaml',
    breaks: [
      {
        versions: ['1.1', '1.1.2'],
        release: 32,
        symptom: 'the controller panics at start-up',
        source: 'https://github.com/aws/karpenter-provider-aws/issues/7629',
      },
    ],
    versions: [
      ['0.22', 21, 24], ['0.23', 21, 24], ['0.24', 21, 24], ['0.25', 21, 25], ['0.26', 21, 25], ['0.27', 21, 25],
      ['0.28', 23, 27], ['0.29', 23, 27], ['0.30', 23, 27], ['0.31', 23, 28], ['0.32', 23, 28], ['0.33', 23, 28],
      ['0.34', 23, 29], ['0.35', 23, 29], ['0.36', 23, 29], ['0.37', 23, 30], ['1.0', 25, 30], ['1.0.5', 25, 31],
      ['1.1', 25, 31], ['1.2', 25, 32], ['1.3', 25, 32], ['1.4', 25, 32], ['1.5', 26, 33], ['1.6', 26, 34],
      ['1.7', 26, 34], ['1.8', 26, 34], ['1.9', 26, 35], ['1.10', 26, 35], ['1.11', 26, 35], ['1.12', 26, 35],
      ['1.13', 26, 36], ['1.14', 26, 36], ['1.15', 31, 37],
    ],
  },
  keda: {
    images: ['kedacore/keda'],
    alsoNamed: ['keda'],
    claim: 'tested',
    source: 'kedacore/keda-docs:content/docs/2.22/operate/cluster.md',
    maintainedFrom: '2.19',
    versions: [
      ['2.9', 23, 25], ['2.10', 24, 26], ['2.11', 25, 27], ['2.12', 26, 28], ['2.13', 27, 29], ['2.14', 27, 29],
      ['2.15', 28, 30], ['2.16', 29, 31], ['2.17', 30, 32], ['2.18', 31, 33], ['2.19', 32, 34], ['2.20', 33, 35],
      ['2.21', 34, 36],
    ],
  },
  kubevirt: {
    images: ['kubevirt/virt-operator'],
    claim: 'supported',
    source: 'kubevirt/sig-release:releases/k8s-support-matrix.md',
    versions: [
      ['1.0', 25, 27], ['1.1', 26, 28], ['1.2', 27, 29], ['1.3', 28, 30], ['1.4', 29, 31], ['1.5', 30, 32],
      ['1.6', 31, 33], ['1.7', 32, 34], ['1.8', 33, 35], ['1.9', 34, 36],
    ],
  },
  kyverno: {
    images: ['kyverno/kyverno'],
    alsoNamed: ['kyverno'],
    claim: 'supported',
    source: 'endoflife-date/endoflife.date:products/kyverno.md',
    maintainedFrom: '1.16',
    versions: [
      ['1.9', 24, 26], ['1.10', 24, 26], ['1.11', 25, 28], ['1.12', 26, 29], ['1.13', 28, 31], ['1.14', 29, 32],
      ['1.15', 30, 33], ['1.16', 31, 34], ['1.17', 32, 35], ['1.18', 33, 35],
    ],
  },
  linkerd: {
    images: ['linkerd/controller'],
    claim: 'supported',
    source: 'linkerd/website:linkerd.io/content/2-edge/reference/k8s-versions.md',
    versions: [
      ['2.12', 21, 24], ['2.13', 21, 28], ['2.14', 21, 28], ['2.15', 22, 29], ['2.16', 22, 29], ['2.17', 22, 31],
      ['2.18', 22, 32], ['2.19', 22, 35], ['2.20', 31, 35],
    ],
  },
  longhorn: {
    images: ['longhornio/longhorn-manager'],
    alsoNamed: ['longhorn-manager'],
    claim: 'tested',
    source: 'longhorn/website:content/docs',
    maintainedFrom: '1.10',
    recentFrom: '1.7',
    versions: [
      ['1.4', 21], ['1.5', 21], ['1.6', 21], ['1.7', 21], ['1.8', 25], ['1.9', 25],
      ['1.10', 25], ['1.11', 25], ['1.12', 25],
    ],
  },
  rook: {
    images: ['rook/ceph'],
    claim: 'supported',
    source: 'rook/rook:Documentation/Getting-Started/Prerequisites/prerequisites.md',
    // Up to 1.12 it states only a floor. Those are taken to reach no further than 1.13.
    versions: [
      ['1.11', 21, 29], ['1.12', 22, 29], ['1.13', 23, 29], ['1.14', 25, 30], ['1.15', 26, 31], ['1.16', 27, 32],
      ['1.17', 28, 33], ['1.18', 29, 34], ['1.19', 30, 35], ['1.20', 31, 36],
    ],
  },
  strimzi: {
    images: ['strimzi/operator'],
    claim: 'supported',
    source: 'strimzi/strimzi-kafka-operator:documentation/shared/attributes.adoc',
    maintainedFrom: '1.1',
    recentFrom: '0.45',
    breaks: [
      {
        versions: ['0.0', '0.45.1'],
        release: 33,
        symptom: 'the operator keeps crashing, as it cannot parse the answer of /version',
        unlessEnv: 'STRIMZI_KUBERNETES_VERSION',
        source: 'https://github.com/strimzi/strimzi-kafka-operator/issues/11386',
      },
    ],
    versions: [
      ['0.33', 19], ['0.34', 19], ['0.35', 19], ['0.36', 21], ['0.37', 21], ['0.38', 21],
      ['0.39', 21], ['0.40', 23], ['0.41', 23], ['0.42', 23], ['0.43', 23], ['0.44', 25],
      ['0.45', 25], ['0.46', 25], ['0.47', 25], ['0.48', 27], ['0.49', 27], ['0.50', 27],
      ['0.51', 30], ['1.0', 30], ['1.1', 30], ['1.2', 30],
    ],
  },
  velero: {
    images: ['velero/velero'],
    alsoNamed: ['velero'],
    claim: 'tested',
    source: 'vmware-tanzu/velero:README.md',
    maintainedFrom: '1.17',
    recentFrom: '1.15',
    versions: [
      ['1.10', 18], ['1.11', 18], ['1.12', 18], ['1.13', 18], ['1.14', 18], ['1.15', 18],
      ['1.16', 18], ['1.17', 18], ['1.18', 18],
    ],
  },
};

export const ADD_ONS: readonly AddOn[] = Object.entries(BY_NAME).map(([name, addOn]) => ({ name, ...addOn }));
