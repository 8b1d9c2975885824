import { formatOpenShiftRelease, NEWEST_RELEASE, parseOpenShiftRelease, parseRelease } from '../../catalog/release.js';
import type { Release } from '../../catalog/release.js';
import type { Bundle } from '../../evidence/files.js';
import { groupBy } from '../../collections/group-by.js';
import { listOf, truncate } from '../../text/prose.js';
import type { Draft, Rule } from '../rule.js';
import { describeApi, type ApiStatus, type ApiStatuses } from '../apis/api-status.js';
import { atMostWarning } from '../severity.js';

const RANGE = 'com.redhat.openshift.versions';
const MAXIMUM = 'olm.maxOpenShiftVersion';

export const olmBundleRange: Rule = {
  name: 'olm-bundle-range',
  finds: 'An OLM bundle or package manifest that is offered to OpenShift releases that lack its APIs.',
  why:
    `${RANGE} decides which catalogs carry a bundle, and ${MAXIMUM} stops a cluster that runs it from upgrading. ` +
    'Without them it fails to install, or breaks in the upgrade.',
  severity: [
    'Blocker when the target removes the API. Warning when a later release does.',
    '- Warning when one of the two limits is right and the other is missing.',
    '- Warning when the range cannot be read.',
  ].join('\n'),
  fix: 'Migrate its manifests, or end both limits at the last release that serves its APIs.',

  *check({ evidence, apiStatuses }) {
    const operators = groupBy(
      evidence.olmOperators,
      ({ subject }) => `${subject.location?.file ?? ''} ${subject.name}`,
    );
    for (const bundle of evidence.bundles) {
      const { subject, range } = bundle;
      if (range && lastOffered(range.text) === undefined) {
        const message = `Its ${RANGE}, "${truncate(range.text, 40)}", cannot be read.`;
        const fix = 'Write v4.12 for that release and later, =v4.12 for it alone, or v4.12-v4.16.';
        yield { severity: 'Warning', subject, location: range.location, key: 'unreadable', message, fix };
      }
      const declared = operators.get(`${subject.location?.file ?? ''} ${subject.name}`) ?? [];
      const maximum = declared.flatMap(({ maxVersions }) => maxVersions ?? [])[0];
      const loss = firstLoss(bundle, apiStatuses);
      if (loss) yield* overreach(bundle, maximum, loss);
    }
  },
};

interface Loss {
  readonly status: ApiStatus;
  readonly release: Release;
}

function firstLoss({ kinds }: Bundle, apiStatuses: ApiStatuses): Loss | undefined {
  return kinds
    .flatMap(({ apiVersion, kind }) => apiStatuses.ofKind(apiVersion, kind) ?? [])
    .map((status) => ({ status, release: parseRelease(status.finding.removedIn ?? '') ?? Infinity }))
    .filter(({ release }) => release <= NEWEST_RELEASE)
    .sort((left, right) => left.release - right.release)[0];
}

function* overreach(
  { subject, range }: Bundle,
  maximum: string | undefined,
  { status, release }: Loss,
): Generator<Draft> {
  const limits = [
    { name: RANGE, text: range?.text, last: lastOffered(range?.text ?? '') },
    { name: MAXIMUM, text: maximum, last: parseOpenShiftRelease(maximum ?? '') },
  ];
  const wrong = limits.filter(({ last }) => (last ?? Infinity) >= release);
  if (wrong.length === 0) return;
  const isHalfDeclared = wrong.length === 1 && wrong[0]?.text === undefined;
  const faults = wrong.map(({ name, text }) =>
    text === undefined ? `has no ${name}` : `has ${name} ${truncate(text, 40)}`,
  );
  const { severity } = status.finding;
  yield {
    ...status.finding,
    severity: isHalfDeclared ? atMostWarning(severity) : severity,
    subject,
    message: `Needs ${describeApi(status)} (OpenShift ${formatOpenShiftRelease(release)}), but ${listOf(faults)}.`,
    fix: `Migrate the bundle's manifests, or end ${listOf(wrong.map(({ name }) => name))} at ${formatOpenShiftRelease(release - 1)}.`,
  };
}

/** The last release whose catalog carries the bundle. The one comma form in use means "and later". */
function lastOffered(range: string): Release | undefined {
  const text = range.replace(/[\s"']/g, '');
  if (/^v?\d+\.\d+(,v?\d+\.\d+)*$/.test(text)) return Infinity;
  const last = /^(?:=|v?\d+\.\d+-)(v?\d+\.\d+)$/.exec(text)?.[1];
  return last === undefined ? undefined : parseOpenShiftRelease(last);
}
