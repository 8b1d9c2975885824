import * as z from 'zod';
import { reducer } from './reducer.js';
import { arrayOf, lenient, optional, scalarText } from './schema.js';

const probe = lenient({ exec: optional(z.object({})), timeoutSeconds: scalarText });
const containers = arrayOf(z.object({ livenessProbe: probe, readinessProbe: probe, startupProbe: probe }));
const template = optional(z.object({ spec: optional(z.object({ containers, initContainers: containers })) }));

/** Finds an exec probe that has the default time-out of one second, which is the sign that nobody chose one. */
export const reduceExecProbes = reducer(z.object({ spec: optional(z.object({ template })) }), ({ spec }, intake) => {
  const pod = spec?.template?.spec;
  const probes = [...(pod?.containers ?? []), ...(pod?.initContainers ?? [])].flatMap((one) => Object.values(one));
  if (probes.some((one) => one?.exec && Number(one.timeoutSeconds ?? 1) <= 1)) {
    intake.facts.behaviourSigns.push({ subject: intake.subject, behaviour: 'gke-exec-probes' });
  }
});
