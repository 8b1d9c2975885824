import * as z from 'zod';
import { GROUP, type ResourceDefinition } from './crd.js';
import { amount, text } from './fields.js';
import { policySpecSchema } from './policy-spec.js';
import { reportSchema } from './report.js';
import { memorySchema } from './memory.js';

export const AUDIT_NOW_ANNOTATION = `${GROUP}/audit-now`;

const conditionSchema = z.object({
  type: text('Audited, UpgradeReady, RollHealthy or Stalled.'),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether it holds.'),
  reason: text('The cause, as one word.'),
  message: text('The cause, for people.'),
  lastTransitionTime: text('When the status last changed.'),
  observedGeneration: amount('Generation of the spec that it describes.').optional(),
});

export const policyStatusSchema = reportSchema
  .omit({ fixed: true, team: true, files: true, namespace: true, baselineCluster: true })
  .partial()
  .extend({
    observedGeneration: amount('Generation of the spec that was last handled.').optional(),
    lastHandledAuditNow: text(`Value of the ${AUDIT_NOW_ANNOTATION} annotation last acted on.`).optional(),
    leaseNamespace: text("Namespace of the operator's Lease, `apiaudit`, which shows whether it is alive.").optional(),
    memory: memorySchema
      .describe('What the operator remembers in order to follow a roll. It is not for scripts.')
      .optional(),
    conditions: z
      .array(conditionSchema)
      .describe(
        'Audited: the last audit ran. UpgradeReady: the verdict. RollHealthy: a roll may go on. Stalled: the policy is invalid.',
      )
      .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] })
      .optional(),
  });

/** A stored policy. Its spec is checked apart, so that an invalid one can still be told why. */
export const policyObjectSchema = z.object({
  metadata: z.object({
    name: z.string(),
    uid: z.string(),
    resourceVersion: z.string(),
    generation: z.number(),
    annotations: z.record(z.string(), z.string()).optional(),
  }),
  spec: z.unknown().optional(),
  status: policyStatusSchema.optional().catch(undefined),
});

export const POLICY_RESOURCE: ResourceDefinition = {
  kind: 'ApiAuditPolicy',
  plural: 'apiauditpolicies',
  shortNames: ['aap'],
  statusSubresource: true,
  schema: z
    .object({
      spec: policySpecSchema.describe('What to audit for. An empty spec audits for the next release.').optional(),
      status: policyStatusSchema.describe('The latest report.').optional(),
    })
    .describe('Asks whether this cluster survives an upgrade, and holds the answer.'),
  columns: [
    { name: 'Target', type: 'string', jsonPath: '.status.targetVersion' },
    { name: 'Verdict', type: 'string', jsonPath: '.status.verdict' },
    { name: 'Blockers', type: 'integer', jsonPath: '.status.summary.blockers' },
    { name: 'Warnings', type: 'integer', jsonPath: '.status.summary.warnings' },
    { name: 'Last audit', type: 'date', jsonPath: '.status.generatedAt' },
    { name: 'Status', type: 'string', jsonPath: '.status.conditions[?(@.type=="Audited")].reason' },
    { name: 'Safe through', type: 'string', jsonPath: '.status.safeThrough' },
    { name: 'Upgrade', type: 'string', jsonPath: '.status.upgrade.phase' },
    { name: 'Roll', type: 'string', jsonPath: '.status.roll.phase' },
    { name: 'Roll health', type: 'string', jsonPath: '.status.rollHealth.health' },
    { name: 'Message', type: 'string', jsonPath: '.status.conditions[?(@.type=="UpgradeReady")].message', priority: 1 },
  ],
};

export type PolicyStatus = z.infer<typeof policyStatusSchema>;
export type PolicyObject = z.infer<typeof policyObjectSchema>;
export type Condition = z.infer<typeof conditionSchema>;
