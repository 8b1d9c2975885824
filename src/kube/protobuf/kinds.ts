import type { Message } from './message.js';
import { OBJECT_META } from './meta.js';
import { POD, POD_TEMPLATE } from './pod.js';

// What rules read of each kind. The numbers are those of `generated.proto` in `core/v1`, `apps/v1` and `batch/v1`
// of k8s.io/api.

const objectWith = (spec: Message): Message => ({ metadata: [1, OBJECT_META], spec: [2, spec] });

const REPLICATED: Message = { replicas: [1, 'int32'], template: [3, POD_TEMPLATE] };

const CLAIM_SPEC: Message = {
  accessModes: [1, 'string', 'repeated'],
  resources: [2, { requests: [2, 'Quantity', 'map'] }],
  storageClassName: [5, 'string'],
  volumeMode: [6, 'string'],
};

const STATEFUL_SET = objectWith({
  ...REPLICATED,
  selector: [2, {}],
  volumeClaimTemplates: [4, { metadata: [1, { name: OBJECT_META.name }], spec: [2, CLAIM_SPEC] }, 'repeated'],
  serviceName: [5, 'string'],
});

const CRON_JOB = objectWith({
  schedule: [1, 'string'],
  jobTemplate: [5, { spec: [2, { template: [6, POD_TEMPLATE] }] }],
});

/** Only those that hold Helm releases are read, one at a time. */
export const SECRET: Message = { data: [2, 'bytes', 'map'] };

/** The kinds that are listed as protobuf, by `apiVersion kind`. They are those that a cluster has many of. */
export const PROTOBUF_KINDS: ReadonlyMap<string, Message> = new Map([
  ['meta.k8s.io/v1 PartialObjectMetadata', { metadata: [1, OBJECT_META] }],
  ['v1 Pod', POD],
  ['apps/v1 Deployment', objectWith(REPLICATED)],
  ['apps/v1 StatefulSet', STATEFUL_SET],
  ['apps/v1 DaemonSet', objectWith({ template: [2, POD_TEMPLATE] })],
  ['batch/v1 Job', objectWith({ template: [6, POD_TEMPLATE], suspend: [10, 'bool'] })],
  ['batch/v1 CronJob', CRON_JOB],
]);
