import type { ControlPlane } from '../test/support/control-plane.js';
import { deployment, namespace, role, webhookConfiguration } from '../test/support/objects.js';
import { calling, deployed, guarding, released } from '../test/support/trials.js';

const WEBHOOKS = '/apis/admissionregistration.k8s.io/v1beta1/mutatingwebhookconfigurations';
const ROLES = '/apis/rbac.authorization.k8s.io/v1/namespaces/default/roles';

export const TRIALS = [
  // No manifest shows this call: the Spark operator registers its webhook when it starts.
  calling(
    'spark',
    'spark-operator',
    'POST',
    WEBHOOKS,
    webhookConfiguration('spark-operator', {}, 'Mutating', 'v1beta1'),
  ),
  deployed('kubectl apply', role('pod-reader', 'v1beta1')),
  deployed('server-side apply', role('job-runner', 'v1beta1')),
  released('storefront', [role('storefront', 'v1beta1')], role('storefront', 'v1')),
  guarding('role-policy', ['v1beta1'], ROLES, (name) => role(name, 'v1')),
  deployed('kubectl apply', role('already-fixed', 'v1beta1'), role('already-fixed', 'v1')),
  calling('backup', 'modern-client', 'GET', ROLES),
];

export async function plantScene(plane: ControlPlane): Promise<void> {
  const metadata = { namespace: 'spark', annotations: { 'meta.helm.sh/release-name': 'spark' } };
  const containers = [{ name: 'spark-operator', image: 'registry.example.com/spark-operator:v1.1.0' }];
  await plane.apply(
    namespace('spark', { team: 'data' }),
    deployment('spark-operator', metadata, { serviceAccountName: 'spark-operator', containers }),
  );
  for (const trial of TRIALS) await trial.plant(plane);
}
