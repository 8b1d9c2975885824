import { apiVersionOf } from '../../catalog/api-id.js';
import type { CatalogApi } from '../../catalog/apis.js';
import type { Conversion } from '../conversion.js';
import { convertAccessReview } from './access-review.js';
import { convertAutoscaler } from './autoscaler.js';
import { convertCrd } from './crd.js';
import { convertCronJob } from './cron-job.js';
import { convertClaim, convertResourceSlice } from './device.js';
import { convertDisruptionBudget } from './disruption-budget.js';
import { convertEndpointSlice } from './endpoint-slice.js';
import { convertEvent } from './event.js';
import { convertPriorityLevel } from './flow-control.js';
import { convertIngress } from './ingress.js';
import { convertSigningRequest } from './signing-request.js';
import { convertWebhooks } from './webhook.js';
import { convertWorkload } from './workload.js';

const sameFields: Conversion = () => undefined;

/** Even kinds whose fields did not change are listed, so that a kind new to the catalog is not converted blindly. */
const UNCHANGED_KINDS = `APIService ClusterRole ClusterRoleBinding ControllerRevision CSIDriver CSINode
  CSIStorageCapacity DeviceClass Eviction FlowSchema IngressClass IPAddress Lease NetworkPolicy PodSecurityPolicy
  PriorityClass Role RoleBinding RuntimeClass SelfSubjectAccessReview SelfSubjectReview SelfSubjectRulesReview
  ServiceCIDR StorageClass TokenReview ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding VolumeAttachment
  VolumeAttributesClass`.split(/\s+/);

const CONVERSIONS = new Map<string, Conversion>(
  Object.entries({
    CertificateSigningRequest: convertSigningRequest,
    CronJob: convertCronJob,
    CustomResourceDefinition: convertCrd,
    DaemonSet: convertWorkload,
    Deployment: convertWorkload,
    EndpointSlice: convertEndpointSlice,
    Event: convertEvent,
    HorizontalPodAutoscaler: convertAutoscaler,
    Ingress: convertIngress,
    LocalSubjectAccessReview: convertAccessReview,
    MutatingWebhookConfiguration: convertWebhooks,
    PodDisruptionBudget: convertDisruptionBudget,
    PriorityLevelConfiguration: convertPriorityLevel,
    ReplicaSet: convertWorkload,
    ResourceClaim: convertClaim,
    ResourceClaimTemplate: convertClaim,
    ResourceSlice: convertResourceSlice,
    StatefulSet: convertWorkload,
    SubjectAccessReview: convertAccessReview,
    ValidatingWebhookConfiguration: convertWebhooks,
  }),
);

/** Alphas change freely from one release to the next. This one had the fields of its beta. */
const CONVERTIBLE_ALPHA = 'batch/v2alpha1';

export function conversionOf(api: CatalogApi): Conversion | undefined {
  if (api.version.includes('alpha') && apiVersionOf(api) !== CONVERTIBLE_ALPHA) return undefined;
  return UNCHANGED_KINDS.includes(api.kind) ? sameFields : CONVERSIONS.get(api.kind);
}
