import { fieldsAt, isEmpty, isSet, textAt, type Fields } from '../../manifests/fields.js';
import { ensure, remove, setDefaults, type Conversion } from '../conversion.js';

/** How Kubernetes spells "no limit" in these fields. */
const UNLIMITED = 2 ** 31 - 1;

export const convertWorkload: Conversion = (workload, draft) => {
  const spec = ensure(workload, 'spec');
  const labels = fieldsAt(spec, 'template', 'metadata', 'labels');
  // apps/v1beta2 has the defaults of v1.
  const hasOldDefaults = draft.from !== 'apps/v1beta2';
  if (hasOldDefaults && !isEmpty(labels)) {
    setDefaults(spec, { selector: { matchLabels: { ...labels } } });
    const metadata = ensure(workload, 'metadata');
    if (isEmpty(metadata.labels)) metadata.labels = { ...labels };
  }
  if (isEmpty(spec.selector)) draft.needs.push('add spec.selector, and the labels that it matches to the pod template');
  if (isSet(spec.rollbackTo)) draft.needs.push('remove spec.rollbackTo, and use kubectl rollout undo in its place');
  remove(spec, 'rollbackTo', 'templateGeneration');
  if (!hasOldDefaults) return;

  if (draft.to.resource === 'deployments') {
    if (draft.from === 'apps/v1beta1') setDefaults(spec, { revisionHistoryLimit: 2 });
    else keepExtensionsRollout(spec);
  } else if (draft.to.resource !== 'replicasets' && textAt(spec, 'updateStrategy', 'type') === undefined) {
    ensure(spec, 'updateStrategy').type = 'OnDelete';
    draft.notes.push('updateStrategy is OnDelete, as it was by default: pods are replaced only when deleted');
  }
};

function keepExtensionsRollout(spec: Fields): void {
  setDefaults(spec, { revisionHistoryLimit: UNLIMITED, progressDeadlineSeconds: UNLIMITED });
  if (textAt(spec, 'strategy', 'type') === 'Recreate') return;
  setDefaults(ensure(ensure(spec, 'strategy'), 'rollingUpdate'), { maxSurge: 1, maxUnavailable: 1 });
}
