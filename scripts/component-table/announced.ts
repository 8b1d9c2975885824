import {
  CLUSTER_PROGRAMS,
  type Change,
  type ChangeSource,
  type Program,
} from '../../src/catalog/components/settings.js';
import type { Release } from '../../src/catalog/release.js';
import type { ChangeRow } from './rows.js';

// Changes in the releases that conda-forge has no binaries of. A number is a pull request in kubernetes/kubernetes,
// as the release notes cite it.

const words = (names: string) => names.trim().split(/\s+/);
const flags = (release: Release, program: Program, source: ChangeSource, names: string) =>
  words(names).map((name): ChangeRow => [release, program, 'flag', name, 'removed', source]);
/** From the list of gates in each release's source: the release notes leave many out. */
const gates = (release: Release, change: Change, names: string) =>
  words(names).map((name): ChangeRow => [release, '*', 'gate', name, change, 'history']);

const KLOG_FLAGS = `add-dir-header alsologtostderr log-backtrace-at log-dir log-file log-file-max-size logtostderr
  one-output skip-headers skip-log-headers stderrthreshold`;
const CADVISOR_FLAGS = `application-metrics-count-limit boot-id-file container-hints containerd containerd-namespace
  enable-load-reader event-storage-age-limit event-storage-event-limit global-housekeeping-interval log-cadvisor-usage
  machine-id-file storage-driver-buffer-duration storage-driver-db storage-driver-host storage-driver-password
  storage-driver-secure storage-driver-table storage-driver-user`;
const schedulerConfig = (version: string) => `kubescheduler.config.k8s.io/${version} KubeSchedulerConfiguration`;

// prettier-ignore
export const ANNOUNCED: readonly ChangeRow[] = [
  ...CLUSTER_PROGRAMS.flatMap((program) => flags(26, program, '#112120', KLOG_FLAGS)),
  ...flags(26, 'kube-apiserver', 'reference', 'identity-lease-duration-seconds identity-lease-renew-interval-seconds'),
  ...flags(26, 'kube-proxy', 'reference', 'udp-timeout'),
  [26, '*', 'gate', 'ServerSideApply', 'lockedOn', '#112748'],
  [26, 'kubeadm', 'kubeadmGate', 'UnversionedKubeletConfigMap', 'removed', '#113448'],

  ...flags(27, 'kube-apiserver', '#114446', 'master-service-namespace'),
  ...flags(27, 'kube-controller-manager', '#115840', 'enable-taint-manager pod-eviction-timeout'),
  ...flags(27, 'kubelet', '#114017', 'container-runtime'),
  ...flags(27, 'kubelet', '#116015', 'master-service-namespace'),
  [27, 'kube-controller-manager', 'gate', 'IPv6DualStack', 'removed', '#116255'],
  [27, 'kube-controller-manager', 'gate', 'ControllerManagerLeaderMigration', 'removed', 'history'],
  [27, 'kubeadm', 'configKind', 'kubeadm.k8s.io/v1beta2', 'removed', '#114540'],

  ...flags(28, 'kube-scheduler', '#119130', 'lock-object-name lock-object-namespace'),
  [28, 'kube-scheduler', 'configKind', schedulerConfig('v1beta2'), 'removed', '#117649'],
  [28, '*', 'gate', 'ExperimentalHostUserNamespaceDefaulting', 'lockedOff', '#116723'],

  // The binary of 1.29 refuses these. The rows say that 1.28 did not.
  [29, 'kube-apiserver', 'runtimeConfig', 'flowcontrol.apiserver.k8s.io/v1alpha1', 'removed', '#120259'],
  [29, 'kube-scheduler', 'configKind', schedulerConfig('v1beta3'), 'removed', '#119994'],

  ...flags(35, 'kubelet', '#133779', 'pod-infra-container-image'),
  [35, 'kube-apiserver', 'runtimeConfig', 'storagemigration.k8s.io/v1alpha1', 'removed', '#134784'],
  [35, 'kubeadm', 'kubeadmGate', 'WaitForAllControlPlaneComponents', 'removed', '#134781'],
  ...gates(35, 'removed', `AllowServiceLBStatusOnNonLB ComponentSLIs CronJobsScheduledAnnotation LoadBalancerIPMode
    PodIndexLabel ProbeHostPodSecurityStandards SizeMemoryBackedVolumes StatefulSetAutoDeletePVC
    StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks UserNamespacesPodSecurityStandards`),
  ...gates(35, 'lockedOn', `AggregatedDiscoveryRemoveBetaType DisableAllocatorDualWrite DynamicResourceAllocation
    ExecProbeTimeout ImageMaximumGCAge InPlacePodVerticalScaling JobManagedBy PodObservedGenerationTracking
    PreferSameTrafficDistribution SupplementalGroupsPolicy SystemdWatchdog`),
  // The history dates this lock to 1.32, but the binary of 1.34 has none. That of 1.35 is the first that can.
  ...gates(35, 'lockedOn', 'TopologyManagerPolicyOptions'),
  ...gates(35, 'lockedOff', 'AllowOverwriteTerminationGracePeriodSeconds'),

  [36, 'kube-apiserver', 'runtimeConfig', 'scheduling.k8s.io/v1alpha1', 'removed', '#136976'],
  [36, 'kube-apiserver', 'configKind', 'apiserver.config.k8s.io/v1alpha1 WebhookAdmission', 'removed', '#137379'],
  [36, 'kubeadm', 'kubeadmGate', 'ControlPlaneKubeletLocalMode', 'removed', '#135773'],
  ...gates(36, 'removed', `CSIMigrationPortworx HonorPVReclaimPolicy InPlacePodVerticalScalingAllocatedStatus
    InTreePluginPortworxUnregister MemoryManager ServiceTrafficDistribution StructuredAuthorizationConfiguration
    TopologyAwareHints WatchFromStorageWithoutResourceVersion`),
  ...gates(36, 'lockedOn', `CSIServiceAccountTokenSecrets DRAAdminAccess DeclarativeValidation DisableNodeKubeProxyVersion
    ExternalServiceAccountTokenSigner ImageVolume KubeletFineGrainedAuthz KubeletPSI KubeletPodResourcesDynamicResources
    KubeletPodResourcesGet MutableCSINodeAllocatableCount NodeLogQuery ProcMountType SELinuxChangePolicy
    SELinuxMountReadWriteOncePod UserNamespacesSupport VolumeAttributesClass`),
  ...gates(36, 'lockedOff', 'GitRepoVolumeDriver SeparateCacheWatchRPC'),

  ...flags(37, 'kube-controller-manager', '#138002', 'concurrent-service-syncs'),
  ...flags(37, 'kubelet', '#139870', CADVISOR_FLAGS),
  [37, 'kube-apiserver', 'plugin', 'PodGroupWorkloadExists', 'removed', '#139008'],
  [37, 'kube-apiserver', 'runtimeConfig', 'scheduling.k8s.io/v1alpha2', 'removed', '#138572'],
  [37, 'kubeadm', 'configKind', 'kubeadm.k8s.io/v1beta3', 'removed', '#136016'],
  [37, 'kubeadm', 'kubeadmGate', 'PublicKeysECDSA', 'removed', '#136016'],
  [37, 'kubeadm', 'kubeadmGate', 'NodeLocalCRISocket', 'removed', '#138645'],
  ...gates(37, 'removed', `APIServerTracing AnonymousAuthConfigurableEndpoints AnyVolumeDataSource
    AuthorizeNodeWithSelectors AuthorizeWithSelectors BtreeWatchCache ConsistentListFromCache GangScheduling
    JobBackoffLimitPerIndex JobPodReplacementPolicy JobSuccessPolicy LogarithmicScaleDown OrderedNamespaceDeletion
    PodLifecycleSleepAction PodLifecycleSleepActionAllowZero PreventStaticPodAPIReferences RelaxedDNSSearchValidation
    ResilientWatchCacheInitialization RetryGenerateName SchedulerQueueingHints SidecarContainers
    StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf StructuredAuthenticationConfiguration
    WorkloadAwarePreemption`),
  ...gates(37, 'lockedOn', `DRAExtendedResource DRAPrioritizedList DRAResourceClaimDeviceStatus
    DisableCPUQuotaWithExclusiveCPUs HPAConfigurableTolerance HostnameOverride InPlacePodVerticalScalingInitContainers
    NodeDeclaredFeatures PLEGOnDemandRelist PodReadyToStartContainersCondition RelaxedServiceNameValidation
    WatchCacheInitializationPostStartHook`),
  ...gates(37, 'lockedOff', 'DeclarativeValidationTakeover'),

  // From the notes of alpha.3, which is later than the list of gates that could be read.
  [38, '*', 'gate', 'AllowOverwriteTerminationGracePeriodSeconds', 'removed', '#143336'],
  [38, '*', 'gate', 'ExecProbeTimeout', 'removed', '#143335'],
  [38, '*', 'gate', 'SystemdWatchdog', 'removed', '#143337'],
  ...words(`AuthorizePodWebsocketUpgradeCreatePermission ExtendWebSocketsToKubelet PortForwardWebsockets
    TranslateStreamCloseWebsocketRequests`).map((name): ChangeRow => [38, '*', 'gate', name, 'lockedOn', '#142860']),
];
