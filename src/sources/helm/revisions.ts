import { groupBy } from '../../collections/group-by.js';

export interface StoredRevision {
  readonly namespace: string;
  /** Of the Secret or ConfigMap. */
  readonly objectName: string;
  readonly release: string;
  readonly revision: number;
  readonly status: string;
}

/** For each release, the revision that `helm upgrade` starts from: the newest deployed one, else the newest. */
export function revisionsToUpgradeFrom<Revision extends StoredRevision>(stored: readonly Revision[]): Revision[] {
  return [...groupBy(stored, ({ namespace, release }) => `${namespace}/${release}`).values()].flatMap((history) => {
    const [newest] = history.sort((left, right) => right.revision - left.revision);
    // Kept by `helm uninstall --keep-history`. Installing again starts from nothing.
    if (newest.status === 'uninstalled') return [];
    return history.find(({ status }) => status === 'deployed') ?? newest;
  });
}
