import * as z from 'zod';
import type { AdmissionRule } from '../objects.js';
import { reducer } from './reducer.js';
import { arrayOf, labelSelector, optional, text, texts } from './schema.js';

const rules = arrayOf(
  z.object({ apiGroups: texts, apiVersions: texts, resources: texts, operations: texts, scope: text }),
);
const webhookSchema = z.object({
  name: text,
  rules,
  sideEffects: text,
  failurePolicy: text,
  namespaceSelector: labelSelector.catch(undefined),
  objectSelector: labelSelector.catch(undefined),
  matchConditions: arrayOf(z.object({})),
  admissionReviewVersions: texts,
  clientConfig: optional(z.object({ service: optional(z.object({ namespace: text, name: text })) })),
});
const configurationSchema = z.object({ webhooks: arrayOf(webhookSchema) });
const matchSchema = optional(z.object({ resourceRules: rules, excludeResourceRules: rules }));

export const reduceWebhooks = reducer(configurationSchema, ({ webhooks }, { subject, facts }) => {
  for (const [index, { name = `number ${index + 1}`, clientConfig, ...webhook }] of webhooks.entries()) {
    const target = clientConfig?.service;
    facts.webhooks.push({
      subject,
      name,
      sideEffects: webhook.sideEffects,
      reviewVersions: webhook.admissionReviewVersions,
      failsClosed: webhook.failurePolicy === 'Fail',
      service: target && { namespace: target.namespace ?? '', name: target.name ?? '' },
      namespaceSelector: webhook.namespaceSelector,
      objectSelector: webhook.objectSelector,
      hasConditions: webhook.matchConditions.length > 0,
    });
    facts.admissionMatches.push({ subject, webhook: name, rules: at(`/webhooks/${index}/rules`, webhook.rules) });
  }
});

/** Policies have `matchConstraints`, and their bindings `matchResources`. */
export const reduceAdmissionPolicy = reducer(
  z.object({ spec: optional(z.object({ matchConstraints: matchSchema, matchResources: matchSchema })) }),
  ({ spec }, { subject, facts }) => {
    for (const [field, match] of Object.entries(spec ?? {})) {
      if (!match) continue;
      facts.admissionMatches.push(
        { subject, rules: at(`/spec/${field}/resourceRules`, match.resourceRules) },
        { subject, rules: at(`/spec/${field}/excludeResourceRules`, match.excludeResourceRules), exempts: true },
      );
    }
  },
);

function at(path: string, list: z.output<typeof rules>): AdmissionRule[] {
  return list.map((rule, index) => ({ ...rule, path: `${path}/${index}` }));
}
