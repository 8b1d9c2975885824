import type { OldTooling, SourceUse } from '../evidence/files.js';
import { occurrenceKeys } from './occurrences.js';
import type { Draft, Rule } from './rule.js';
import { describeReplacement, describeStanding, type Standing } from './standing.js';

const WORDING: Record<SourceUse['via'], string> = {
  import: 'Imports the package of',
  call: 'Calls',
  literal: 'Names',
  marker: 'Has a generator marker for',
};

export const deprecatedApiSource: Rule = {
  name: 'deprecated-api-source',
  finds: 'In Go: an import, client call or kubebuilder marker for an old API, or controller-runtime before 0.7.0.',
  why:
    'A program that creates objects at run time has no manifest to show it. The code may be a fallback for old ' +
    'clusters or never run, so only its calls, which `scan` and `usage` see, can prove a Blocker.',
  severity: 'Warning.',
  fix: 'Move to the package and client of the replacement, and regenerate the manifests.',

  *check({ evidence, standings }) {
    const keyOf = occurrenceKeys();
    for (const use of evidence.sourceUses) {
      for (const standing of standingsOf(use, standings.all)) {
        const replacement = describeReplacement(standing);
        yield {
          ...standing.finding,
          severity: 'Warning',
          location: use.location,
          key: keyOf(use.location.file, use.via, standing.api),
          message: `${WORDING[use.via]} ${describeStanding(standing)}.`,
          fix:
            replacement === undefined
              ? 'The kind has no successor: remove the code.'
              : `Move the code to ${replacement}.`,
        };
      }
    }
    for (const tooling of evidence.oldTooling) {
      const { location, what } = tooling;
      yield { severity: 'Warning', location, key: keyOf(location.file, what), ...describeTooling(tooling) };
    }
  },
};

/** The kinds that a use names. One that names none, such as an import for `AddToScheme`, stands for the first to go. */
function standingsOf({ groupLabel, version, names, via }: SourceUse, standings: readonly Standing[]): Standing[] {
  const candidates = standings.filter(({ api }) => api.version === version && api.group.split('.')[0] === groupLabel);
  const longestKindIn = (name: string): Standing | undefined =>
    candidates
      .filter(({ api }) => name === api.resource || name.replace(/^new/, '').startsWith(api.kind?.toLowerCase() ?? '-'))
      .sort((left, right) => (right.api.kind?.length ?? 0) - (left.api.kind?.length ?? 0))[0];
  const named = new Set(names.flatMap((name) => longestKindIn(name) ?? []));
  // Other projects' clients have groups of the same name, such as Istio's NetworkingV1beta1().VirtualServices().
  const namesAnotherKind = via !== 'import' && names.some((name) => name !== '*' && name !== 'restclient');
  if (named.size > 0 || namesAnotherKind) return [...named];
  const removal = ({ finding }: Standing): string => finding.removedIn ?? '2';
  return candidates.sort((left, right) => removal(left).localeCompare(removal(right))).slice(0, 1);
}

function describeTooling(tooling: OldTooling): Pick<Draft, 'message' | 'fix'> {
  if (tooling.what === 'controllerRuntime') {
    return {
      message: `Requires controller-runtime ${tooling.version}, whose webhooks cannot answer AdmissionReview v1.`,
      fix: 'Upgrade sigs.k8s.io/controller-runtime to 0.7.0 or later.',
    };
  }
  return {
    message: 'Has a webhook marker that lacks sideEffects, or v1 among its admissionReviewVersions.',
    fix: 'Add sideEffects=None or NoneOnDryRun, whichever is true, and admissionReviewVersions=v1 once it can answer that.',
  };
}
