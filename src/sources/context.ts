import type { TrackedApi } from '../evidence/calls.js';
import type { Cluster } from '../evidence/cluster.js';
import type { ComponentConfig } from '../evidence/components.js';
import type { KubeClient } from '../kube/client.js';
import type { Round } from '../kube/mirror.js';
import type { PlanInput } from './objects/plan.js';

/** What every source of a live cluster is given. */
export interface SourceContext extends Round {
  readonly client: KubeClient;
  readonly cluster: Cluster;
  /** The catalog, the CRD versions on their way out, and whatever the policies retire. */
  readonly tracked: readonly TrackedApi[];
  /** The longest lookback of any policy, in milliseconds. */
  readonly lookback: number;
}

/** What a scan has learnt of the cluster. */
export interface Scanned extends PlanInput, Pick<SourceContext, 'client' | 'signal'> {
  readonly teamLabels: readonly string[];
  readonly components: readonly ComponentConfig[];
}
