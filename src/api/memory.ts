import * as z from 'zod';
import { SEVERITIES } from './enums.js';
import { amount, flag, list, text } from './fields.js';

const buildSchema = z.object({
  pool: text("The pool that the node's labels name.").optional(),
  variant: text('Its architecture and family of image. Builds are compared within a pool and variant.'),
  kubelet: text('Version of the kubelet.').optional(),
  osImage: text('Name of the operating system.').optional(),
  kernel: text('Version of the kernel.').optional(),
  runtime: text('Version of the container runtime.').optional(),
  nodeImage: text("The provider's name for the image.").optional(),
});

const knownBuildSchema = buildSchema.extend({
  role: z.enum(['old', 'new']).describe('Its part in the latest roll.').optional(),
  candidateSince: text('When it appeared with no roll. One begins if a drain moves Pods to it.').optional(),
});

const controlPlaneSchema = z.object({
  from: text('The version that the API servers had.'),
  to: text('The version that they are moving to.'),
  after: text('The change came after this time.'),
  by: text('When the last API server changed, as far as is known.'),
  mixedAt: text('When servers of both versions last answered.').optional(),
  revertedAt: text('Since when only servers of the old version have answered.').optional(),
});

const templateSchema = z.object({
  revision: text("Its controller's name for it.").optional(),
  restartedAt: text('When it was last restarted.').optional(),
  image: text('Its main image.').optional(),
});

const moveSchema = z.object({
  workload: text('The workload, as `Kind namespace/name`.'),
  since: text('When the first of its Pods was displaced.'),
  latest: text('When the latest was.'),
  node: text('The node that it was on. Missing if that went between two leaders.').optional(),
  build: text("That node's build."),
  drained: flag('The node was seen cordoned.').optional(),
  ready: amount('How many ready Pods the workload has to have again.'),
  templates: list(templateSchema, 'What its ready Pods were made from.'),
});

const drainSchema = z.object({
  node: text('Its name.'),
  since: text('When it was cordoned. Missing if that was before the operator came.').optional(),
  heldSince: text('Since when none of the Pods left on it may be evicted.').optional(),
  uncordonedAt: text('When it was uncordoned.').optional(),
});

const unhealthySchema = z.object({
  object: text('The workload, node or APIService, as `Kind namespace/name`.'),
  since: text('When its trouble began.'),
  lacksPods: flag('Its only trouble is too few Pods, with no reason given.').optional(),
  afterUpgradeTo: text('Set if its trouble belongs to a roll: the release that the cluster had then.').optional(),
  afterDrain: flag('Its trouble belongs to a drain outside any roll.').optional(),
  context: text('Where and after what it began, in words.').optional(),
  node: text('The node on which it fails.').optional(),
  reason: text('How it fails, in words.').optional(),
  otherFailing: amount('How many of its Pods were failing for some other cause.').optional(),
  severity: z.enum(SEVERITIES).describe('Set once it has been reported.').optional(),
  healthySince: text('Since when it has been healthy again.').optional(),
});

const omittedSchema = z.object({
  rule: text('Their rule.'),
  severity: z.enum(SEVERITIES).describe('Their severity.'),
  breaksIn: text('Their deadline.').optional(),
  namespace: text('Their namespace.').optional(),
  team: text('Their team.').optional(),
  firstSeen: text('When they were first found.').optional(),
  brokenNow: flag('Whether they are broken now.').optional(),
  waived: flag('Whether they are waived.').optional(),
  ids: text('Their ids, with spaces between.'),
});

const OF_0_3 = 'Stored by 0.3, and dropped at the next audit.';
const storedBy03 = {
  kubelets: z.record(z.string(), z.number().int()).describe(OF_0_3).optional(),
  cordoned: list(z.string(), OF_0_3).optional(),
  lastAuditBefore: text(OF_0_3).optional(),
  serversDifferedAt: text(OF_0_3).optional(),
  rolledBackSince: text(OF_0_3).optional(),
  oldestKubelet: text(OF_0_3).optional(),
  roll: z
    .object({ since: text(OF_0_3), until: text(OF_0_3) })
    .describe(OF_0_3)
    .optional(),
  drain: z
    .object({ pods: amount(OF_0_3), since: text(OF_0_3) })
    .describe(OF_0_3)
    .optional(),
};

/** What the next audit needs to know of earlier ones. It is in the status so that it survives a restart. */
export const memorySchema = z.object({
  builds: list(knownBuildSchema, 'The builds that each pool has had lately.').optional(),
  servers: list(z.string(), 'The versions of the API servers before the latest roll changed them.').optional(),
  controlPlane: controlPlaneSchema.describe('What the latest roll does to the API servers.').optional(),
  movedAt: text('When the latest roll last moved.').optional(),
  changedNodes: z.record(z.string(), z.string()).describe('When nodes got a new build in place.').optional(),
  drains: list(drainSchema, 'The nodes that are cordoned, or were within settleTime.').optional(),
  moves: list(moveSchema, 'The workloads whose displaced Pods have yet to settle.').optional(),
  unhealthy: list(unhealthySchema, 'What is in trouble, or was a moment ago.').optional(),
  omittedUnhealthy: amount('How many of those did not fit.').optional(),
  omitted: list(
    omittedSchema,
    'What the metrics and `firstSeen` need of the findings that neither this status nor an ApiAuditReport lists.',
  ).optional(),
  ...storedBy03,
});

export type Memory = z.infer<typeof memorySchema>;
export type Build = z.infer<typeof buildSchema>;
export type KnownBuild = z.infer<typeof knownBuildSchema>;
export type ControlPlaneChange = z.infer<typeof controlPlaneSchema>;
export type Template = z.infer<typeof templateSchema>;
export type Move = z.infer<typeof moveSchema>;
export type Drain = z.infer<typeof drainSchema>;
export type Omitted = z.infer<typeof omittedSchema>;
export type Unhealthy = z.infer<typeof unhealthySchema>;
