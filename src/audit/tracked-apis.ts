import type { RetiredApi } from '../api/policy-spec.js';
import { apiName } from '../catalog/api-id.js';
import { API_LIFECYCLES } from '../catalog/apis.js';
import type { TrackedApi } from '../evidence/calls.js';
import type { Cluster } from '../evidence/cluster.js';
import { customApis } from '../evidence/custom-apis.js';
import type { Crd } from '../evidence/objects.js';

/** Every API whose use some policy could have a finding about. */
export function trackedApis(crds: readonly Crd[], retired: readonly RetiredApi[], cluster?: Cluster): TrackedApi[] {
  const custom = customApis(crds, retired, cluster);
  const retiredNames = new Set(custom.map(apiName));
  const builtIn = API_LIFECYCLES.filter(({ deprecated, removed }) => (deprecated ?? removed) !== undefined).map(
    (api) => ({ ...api, cannotBlock: api.removed === undefined && !retiredNames.has(apiName(api)) }),
  );
  const all = [...custom, ...builtIn];
  return [...new Map(all.map((api) => [apiName(api), api])).values()];
}
