import type { PolicyAddOn } from '../../api/policy-spec.js';
import type { Policy } from '../../api/settings.js';
import { isAtLeast, parseVersion, recogniserOf } from '../../catalog/add-ons/add-on.js';
import type { AddOn, SupportRow, Version } from '../../catalog/add-ons/add-on.js';
import { addOnOfChart } from '../../catalog/add-ons/charts.js';
import { ADD_ONS } from '../../catalog/add-ons/support-table.js';
import { isBuiltIn } from '../../catalog/kinds.js';
import { parseRelease } from '../../catalog/release.js';
import { groupBy } from '../../collections/group-by.js';
import type { Evidence } from '../../evidence/evidence.js';
import type { RemoteChart } from '../../evidence/files.js';
import type { Workload } from '../../evidence/objects.js';
import { clusterProvider, usesKubeadm } from '../platform/installer.js';

/** One version of one add-on in one namespace, however many workloads it has there. */
export interface Installation {
  readonly addOn: AddOn;
  readonly version?: Version;
  readonly image?: string;
  /** In place of an image, when a file pins a chart: its name and version as written. */
  readonly chart?: string;
  /** For a chart, the object that pins it stands in. */
  readonly workload: Workload;
  /** The provider or installer that upgrades it along with the cluster. */
  readonly upgradedBy?: string;
}

export function installationsOf(evidence: Evidence, policy: Policy): Installation[] {
  const recognise = recogniserOf([...policy.addOns.map(addOnOf), ...ADD_ONS]);
  return [
    ...ofImages(evidence.workloads, recognise).map((found) => ({ ...found, upgradedBy: upgraderOf(found, evidence) })),
    ...evidence.remoteCharts.flatMap((chart) => ofChart(chart, recognise)),
  ];
}

function upgraderOf({ addOn, workload, image = '' }: Installation, evidence: Evidence): string | undefined {
  if (workload.providerManaged) return clusterProvider(evidence) ?? 'the provider';
  const { namespace, managedBy } = workload.subject;
  if (!evidence.cluster || !['kube-system', 'calico-system'].includes(namespace ?? '')) return undefined;
  // k3s and RKE2 install theirs from Rancher's images, and kubeadm without Helm.
  const isRanchers = (mark: string): boolean =>
    image.includes('rancher/') && evidence.nodes.some(({ kubeletVersion }) => kubeletVersion.includes(mark));
  const installed = {
    kubeadm: usesKubeadm(evidence) && managedBy?.helmRelease === undefined,
    k3s: isRanchers('+k3s'),
    RKE2: isRanchers('+rke2'),
  };
  return addOn.bundledBy?.find((bundler) => installed[bundler]);
}

type Recogniser = ReturnType<typeof recogniserOf>;

function ofChart(pinned: RemoteChart, recognise: Recogniser): Installation[] {
  const { subject, name, version = '', repository, setsImageTag, workarounds } = pinned;
  const carried = addOnOfChart(name, version, repository);
  // By way of its image, so that a policy's rows take the place of the built-in ones here too.
  const addOn = recognise(ADD_ONS.find((known) => known.name === carried?.name)?.images[0] ?? '')?.addOn;
  if (!addOn) return [];
  const workload = { subject, serviceAccount: 'default', images: [], workarounds };
  return [
    { addOn, version: setsImageTag ? undefined : carried?.version, chart: `${name} ${version}`.trim(), workload },
  ];
}

function ofImages(workloads: readonly Workload[], recognise: Recogniser): Installation[] {
  const running = workloads.filter(({ subject }) => !isBuiltIn(subject, 'Job', 'CronJob'));
  // Grouped so that each image is recognised once. Workloads that share a name keep the order of these groups.
  const allUses = running.flatMap((workload) => workload.images.map((image) => ({ workload, image })));
  const uses = groupBy(allUses, ({ image }) => image);
  const found = [...uses]
    .flatMap(([image, all]) => {
      const recognised = recognise(image);
      return recognised ? all.map((use) => ({ ...recognised, ...use })) : [];
    })
    .sort((left, right) => (left.workload.subject.name < right.workload.subject.name ? -1 : 1));

  return [...groupBy(found, ({ addOn }) => addOn).values()].flatMap((all) => {
    // An operator may run its own image in the workloads that it creates. It upgrades those itself, so leave them out.
    const own = all.filter(({ workload }) => !workload.controller);
    const places = groupBy(own.length > 0 ? own : all, ({ version, workload: { subject, providerManaged = false } }) =>
      JSON.stringify([version, subject.namespace, subject.location?.file, providerManaged]),
    );
    return [...places.values()].map(([first]) => first);
  });
}

function addOnOf({ name, images, versions, retired }: PolicyAddOn): AddOn {
  const rows = versions.map(({ version, minKubernetes = '', maxKubernetes = '' }): SupportRow => [
    version,
    parseRelease(minKubernetes) ?? null,
    parseRelease(maxKubernetes),
  ]);
  rows.sort(([left], [right]) => (isAtLeast(parseVersion(`${left}.0`) ?? [0, 0], right) ? 1 : -1));
  return { name, images, claim: 'supported', versions: rows, retired };
}
