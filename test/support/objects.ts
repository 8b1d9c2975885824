// The smallest valid objects, with room for what tests vary.

const IMAGE = 'registry.example.com/app:1.0.0';

export function podSpec(extra: object = {}) {
  return { containers: [{ name: 'app', image: IMAGE }], ...extra };
}

export function namespace(name: string, labels?: object) {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } };
}

export function cronJob(name: string, apiVersion = 'batch/v1', metadata: object = {}, pod: object = {}) {
  const jobTemplate = { spec: { template: { spec: podSpec({ restartPolicy: 'Never', ...pod }) } } };
  return { apiVersion, kind: 'CronJob', metadata: { name, ...metadata }, spec: { schedule: '0 3 1 1 *', jobTemplate } };
}

export function deployment(name: string, metadata: object = {}, pod: object = {}, replicas = 1) {
  const template = { metadata: { labels: { app: name } }, spec: podSpec(pod) };
  const spec = { replicas, selector: { matchLabels: { app: name } }, template };
  return { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name, ...metadata }, spec };
}

export function pod(name: string, metadata: object = {}, spec: object = {}) {
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name, ...metadata }, spec: podSpec(spec) };
}

export function role(name: string, version: string) {
  const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
  return { apiVersion: `rbac.authorization.k8s.io/${version}`, kind: 'Role', metadata: { name }, rules };
}

export function flowSchema(name: string, version: string) {
  const spec = { priorityLevelConfiguration: { name: 'global-default' } };
  return { apiVersion: `flowcontrol.apiserver.k8s.io/${version}`, kind: 'FlowSchema', metadata: { name }, spec };
}

export function webhookConfiguration(name: string, webhook: object, kind = 'Validating', version = 'v1') {
  const required = version === 'v1' ? { sideEffects: 'None', admissionReviewVersions: ['v1'] } : {};
  const unreachable = { clientConfig: { url: 'https://127.0.0.1:1/' }, failurePolicy: 'Ignore' };
  return {
    apiVersion: `admissionregistration.k8s.io/${version}`,
    kind: `${kind}WebhookConfiguration`,
    metadata: { name },
    webhooks: [{ name: `${name}.example.com`, ...required, ...unreachable, ...webhook }],
  };
}

export function admissionRule(group: string, versions: string[], resource: string) {
  return { apiGroups: [group], apiVersions: versions, resources: [resource], operations: ['CREATE'] };
}

/** The first version is the storage version, unless one says otherwise. */
export function crd(group: string, kind: string, versions: ({ name: string } & Record<string, unknown>)[]) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: versions.map((version, index) => ({ served: true, storage: index === 0, schema, ...version })),
    },
  };
}
