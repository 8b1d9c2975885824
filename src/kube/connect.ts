import { KubeClient } from './client.js';
import { Credentials } from './credentials.js';
import { loadContext, type KubeconfigChoice } from './kubeconfig.js';

export interface Connection {
  readonly client: KubeClient;
  readonly contextName: string;
  readonly namespace?: string;
}

export async function connect(choice: KubeconfigChoice): Promise<Connection> {
  const context = await loadContext(choice);
  // Pinned by name, so that switching context in another shell cannot send these credentials elsewhere.
  const pinned = context.name === 'in-cluster' ? choice : { ...choice, context: context.name };
  const credentials = new Credentials(() => loadContext(pinned));
  return {
    client: new KubeClient(context.cluster.server, credentials),
    contextName: context.name,
    namespace: context.namespace,
  };
}
