import type { AddOn } from './add-on.js';

/** What a provider or a distribution puts in nearly every cluster, and the like. Few of them list every version. */
// prettier-ignore
export const CORE_ADD_ONS: Record<string, Omit<AddOn, 'name'>> = {
  'amazon-vpc-cni': {
    images: ['amazon-k8s-cni'],
    claim: 'supported',
    source: 'aws/amazon-vpc-cni-k8s:README.md',
    andLater: true,
    tableEnds: 33,
    // The oldest version that is recommended for each release. The last row is from the EKS user guide.
    versions: [
      ['1.13.4', null, 28], ['1.14.1', null, 29], ['1.16', null, 30], ['1.16.4', null, 31], ['1.17.1', null, 33],
      ['1.23.2', null, 37],
    ],
  },
  'aws-ebs-csi-driver': {
    images: ['aws-ebs-csi-driver'],
    claim: 'supported',
    // Its README had a table up to 1.14. Since then the only bound that it states is the same one, in its chart.
    source: 'kubernetes-sigs/aws-ebs-csi-driver:charts/aws-ebs-csi-driver/Chart.yaml',
    maintainedFrom: '1.63',
    recentFrom: '1.38',
    andLater: true,
    versions: [['0.9', 17], ['1.63', 17]],
  },
  'aws-load-balancer-controller': {
    images: ['aws-load-balancer-controller'],
    alsoNamed: ['aws-alb-ingress-controller'],
    claim: 'supported',
    source: 'kubernetes-sigs/aws-load-balancer-controller:docs/deploy/installation.md',
    maintainedFrom: '3.5',
    recentFrom: '2.11',
    andLater: true,
    versions: [['2.0', 15, 21], ['2.2', 16, 21], ['2.4', 19], ['2.5', 22], ['3.5', 22]],
  },
  coredns: {
    images: ['coredns'],
    claim: 'shipped',
    source: 'coredns/deployment:kubernetes/CoreDNS-k8s_version.md',
    bundledBy: ['kubeadm', 'k3s', 'RKE2'],
    // That table ends at 1.32. The rest is what Kubernetes' release notes say that kubeadm installs, and for the
    // floors of 1.13 and 1.14 what the EKS user guide lists.
    versions: [
      ['1.8', 21, 24], ['1.9', 25, 26], ['1.10', 27, 28], ['1.11', 29, 32], ['1.12', 33, 34], ['1.13', 33, 35],
      ['1.14', 35, 38],
    ],
  },
  'ingress-nginx': {
    images: ['ingress-nginx/controller', 'ingress-nginx/controller-chroot'],
    alsoNamed: ['nginx-ingress-controller'],
    claim: 'tested',
    source: 'kubernetes/ingress-nginx:README.md',
    bundledBy: ['RKE2'],
    retired: 'It has had no fixes, even for security, since March 2026. Move to a Gateway API controller, or to another Ingress controller.',
    breaks: [
      {
        versions: ['0.0', '1.0'],
        release: 22,
        symptom: 'it reads Ingresses through a beta API that is no longer served',
        source: 'https://kubernetes.io/blog/2021/07/26/update-with-ingress-nginx/',
      },
    ],
    versions: [
      ['1.3.1', 20, 24], ['1.4', 22, 25],
      ['1.5', 23, 25], ['1.6', 23, 26], ['1.7', 24, 27], ['1.8', 24, 27], ['1.9', 25, 28], ['1.9.6', 25, 29],
      ['1.10', 26, 29], ['1.10.1', 26, 30], ['1.11', 26, 30], ['1.12', 28, 32], ['1.13', 29, 33], ['1.14', 30, 34],
      ['1.15', 31, 35],
    ],
  },
  'metrics-server': {
    images: ['metrics-server/metrics-server'],
    alsoNamed: ['metrics-server', 'mirrored-metrics-server', 'hardened-k8s-metrics-server'],
    claim: 'supported',
    source: 'kubernetes-sigs/metrics-server:README.md',
    bundledBy: ['k3s', 'RKE2'],
    maintainedFrom: '0.8',
    recentFrom: '0.7',
    versions: [
      ['0.3', 8, 21], ['0.4', 8], ['0.5', 8], ['0.6', 25], ['0.7', 27], ['0.8', 31], ['0.9', 34],
    ],
  },
  'prometheus-operator': {
    images: ['prometheus-operator'],
    claim: 'supported',
    source: 'prometheus-operator/prometheus-operator:Documentation/getting-started/compatibility.md',
    maintainedFrom: '0.92',
    recentFrom: '0.79',
    andLater: true,
    versions: [['0.39', 16], ['0.79', 16], ['0.84', 25], ['0.92', 25]],
  },
  rancher: {
    images: ['rancher/rancher'],
    claim: 'supported',
    // The kubeVersion of the chart at each release's tag, which has no floor.
    source: 'rancher/rancher:chart/Chart.yaml',
    maintainedFrom: '2.12',
    versions: [
      ['2.6', null, 21], ['2.6.3', null, 22], ['2.6.4', null, 23], ['2.6.7', null, 24], ['2.7', null, 24],
      ['2.7.2', null, 25], ['2.7.5', null, 26], ['2.7.11', null, 27], ['2.8', null, 27], ['2.8.3', null, 28],
      ['2.9', null, 30], ['2.10', null, 31], ['2.11', null, 32], ['2.12', null, 33], ['2.13', null, 34],
      ['2.14', null, 35], ['2.15', null, 36],
    ],
  },
  traefik: {
    images: ['traefik'],
    claim: 'supported',
    // Its manual promises the three newest releases, and has no table. These are the floors of its chart.
    source: 'traefik/traefik-helm-chart:traefik/Chart.yaml',
    maintainedFrom: '3.7',
    recentFrom: '2.11',
    bundledBy: ['k3s', 'RKE2'],
    andLater: true,
    versions: [['2.9', 16], ['2.11', 16], ['3.0', 22], ['3.7', 25]],
  },
};
