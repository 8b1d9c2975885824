import { expect } from 'chai';
import fc from 'fast-check';
import { namespaceOf } from '../../src/api/finding.js';
import { parseSettings } from '../../src/api/settings.js';
import { cutFairly } from '../../src/audit/fair-cut.js';
import { judgeWith } from '../../src/audit/judge.js';
import { namespaceReportsOf } from '../../src/audit/namespace-reports.js';
import { splitApiVersion } from '../../src/catalog/api-id.js';
import { REDUCERS } from '../../src/evidence/collect/kinds.js';
import { mergeFacts, mergeReadings } from '../../src/evidence/evidence.js';
import { seriesOf } from '../../src/operator/series.js';
import { LabelIndex } from '../../src/rules/label-index.js';
import { couldNotList } from '../../src/rules/roll/history.js';
import { selects } from '../../src/rules/selectors.js';
import { factReducer } from '../../src/sources/mirrors.js';
import { MINUTE } from '../../src/text/duration.js';
import { clusterAt, NOW, reportOn } from '../support/evidence.js';
import { FULL_STATUSES, FULL_WORKLOADS } from '../support/full-workloads.js';
import { cronJob, deployment, pod } from '../support/objects.js';
import { budget, nested, wide } from '../support/tenants.js';

const CRITERIA = { isOutdated: (apiVersion: string) => apiVersion.includes('beta'), teamLabels: ['app'] };
const SETTINGS = parseSettings({}, 'spec');
const TENANT = { namespace: 'tenant' };
const OLD_WRITE = { manager: 'kubectl', apiVersion: 'batch/v1beta1', operation: 'Update', fieldsV1: { 'f:spec': {} } };

function reduce(object) {
  const { kind, apiVersion } = object;
  const listing = { ...splitApiVersion(apiVersion), kind, resource: `${kind.toLowerCase()}s`, ending: false };
  return factReducer(listing, CRITERIA)(object);
}
const factsOf = (...objects: object[]) => mergeFacts(objects.map(reduce));
const reportOf = (objects: object[], spec = {}) => {
  const { coverage, ...facts } = factsOf(...objects);
  return reportOn(facts, spec);
};
const times = <Item>(length: number, make: (index: number) => Item) => Array.from({ length }, (_, at) => make(at));

describe('an object that is too large', () => {
  const large = deployment('large', TENANT, { nodeSelector: wide(9000) });

  it('is a gap for itself alone', () => {
    const facts = factsOf(large, deployment('small', TENANT));
    expect(facts.workloads.map(({ subject }) => subject.name)).to.deep.equal(['small']);
    const evidence = mergeReadings([{ source: 'objects', state: 'Ok', message: '', facts }], undefined);
    expect(couldNotList(evidence, 'deployments.apps')).to.equal(false);
    const { verdict, findings } = reportOf([large]);
    expect([verdict, findings[0].object?.name]).to.deep.equal(['Unknown', 'large']);
    expect(findings[0].message).to.contain('limit of 256 KiB');
  });

  it('is no gap, and fails no source, where the policy leaves its namespace out', () => {
    const objects = { source: 'objects', state: 'Ok', message: '', facts: factsOf(large) } as const;
    const { verdict, sources } = reportOn({}, { namespaces: { exclude: ['tenant'] } }, 24, [objects]);
    expect([verdict, ...sources.map(({ state }) => state)]).to.deep.equal(['Ready', 'Ok', 'Ok']);
  });

  it('is still there for the Pods that need it', () => {
    const annotations = { 'meta.helm.sh/release-name': 'x'.repeat(130_000) };
    const metadata = { ...TENANT, name: 'settings', annotations, managedFields: [OLD_WRITE] };
    const { gaps, present } = factsOf({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
    expect([gaps.length, present.length]).to.deep.equal([1, 1]);
  });

  it('is judged if only its managed fields are deep', () => {
    const managedFields = [{ ...OLD_WRITE, fieldsV1: nested(50_000) }];
    const { findings } = reportOf([cronJob('deep', 'batch/v1', { ...TENANT, managedFields })]);
    expect(findings.map(({ rule }) => rule)).to.deep.equal(['deprecated-api-object']);
  });

  it('cannot crowd another namespace out of a status, however many there are', () => {
    const own = times(20, (at) => cronJob(`job-${at}`, 'batch/v1', { namespace: 'shop', managedFields: [OLD_WRITE] }));
    const broken = times(500, (at) => ({ ...deployment(`broken-${at}`, TENANT), spec: 1 }));
    const kept = cutFairly(reportOf([...own, ...broken]).findings, { room: 64 * 1024 });
    expect(kept.filter((finding) => namespaceOf(finding) === 'shop')).to.have.length(20);
  });
});

describe('a claim about another namespace', () => {
  const annotations = { 'meta.helm.sh/release-name': 'forged', 'meta.helm.sh/release-namespace': 'victim' };

  it('is reported where it was made', () => {
    const report = reportOf([cronJob('job', 'batch/v1', { ...TENANT, annotations })]);
    expect(report.verdict).to.equal('Unknown');
    expect([...namespaceReportsOf(report, SETTINGS).keys()]).to.deep.equal(['tenant']);
    expect(JSON.stringify(seriesOf(report, SETTINGS))).not.to.contain('victim');
  });

  it("does not change that namespace's verdict by a Flux label", () => {
    const labels = { 'kustomize.toolkit.fluxcd.io/name': 'apps', 'kustomize.toolkit.fluxcd.io/namespace': 'victim' };
    const forged = cronJob('job', 'batch/v1', { ...TENANT, labels, managedFields: [OLD_WRITE] });
    const reports = namespaceReportsOf(reportOf([forged, pod('bare', { namespace: 'victim' })]), SETTINGS);
    expect([reports.get('tenant')?.verdict, reports.get('victim')?.verdict]).to.deep.equal(['Blocked', 'Ready']);
  });

  it("counts, in a release's manifest, only if an object there names the release", () => {
    const subject = { kind: 'HelmRelease', namespace: 'victim', name: 'forged' };
    const document = {
      part: 'manifest',
      apiVersion: 'batch/v1beta1',
      kind: 'CronJob',
      ...TENANT,
      name: 'job',
    } as const;
    const helmReleases = [{ subject, revision: 1, documents: [document], hookJobs: [], refusals: [] }];
    const { helmOwnedKinds } = factsOf(cronJob('job', 'batch/v1', { ...TENANT, annotations }));
    const objectOf = (facts: object) => reportOn({ helmReleases, helmScopes: [{}], ...facts }).findings[0].object;
    expect(objectOf({})).to.include({ namespace: 'victim', name: 'job (in tenant)' });
    expect(objectOf({ helmOwnedKinds })).to.include({ namespace: 'tenant', name: 'job' });
  });

  it("is left out with the release's namespace, though its object has none", () => {
    const subject = { kind: 'HelmRelease', ...TENANT, name: 'forged' };
    const document = {
      part: 'manifest',
      apiVersion: 'policy/v1beta1',
      kind: 'PodSecurityPolicy',
      name: 'any',
    } as const;
    const helmReleases = [{ subject, revision: 1, documents: [document], hookJobs: [], refusals: [] }];
    const without = (namespace: string) =>
      reportOn({ helmReleases, helmScopes: [{}] }, { namespaces: { exclude: [namespace] } });
    expect(without('tenant')).to.include({ verdict: 'Ready', blockersOutOfScope: 1 });
    expect(without('other').verdict).to.equal('Blocked');
  });
});

describe('many selectors', () => {
  const pods = times(300, (at) => pod(`pod-${at}`, { ...TENANT, labels: { id: `${at}` } }));
  const overlapping = ({ findings }) => findings.filter(({ rule }) => rule === 'drain-blocked').length;

  it('are all judged if they are alike', () => {
    const report = reportOf([...pods, ...times(300, (at) => budget(`all-${at}`, {}, TENANT))]);
    expect([overlapping(report), report.unknownBecause]).to.deep.equal([300, undefined]);
  });

  it('are a gap for their namespace past the limit, if each differs and fits every Pod', () => {
    const lacking = (key: string) => ({ matchExpressions: [{ key, operator: 'DoesNotExist' }] });
    const report = reportOf([...pods, ...times(300, (at) => budget(`all-${at}`, lacking(`key-${at}`), TENANT))]);
    expect(overlapping(report)).to.equal(200);
    expect(report.findings.filter(({ rule }) => rule === 'source-gap').map(namespaceOf)).to.deep.equal(['tenant']);
  });

  it('of Services are no gap in the budgets, whichever policy is judged first', () => {
    const service = (key: string) => ({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { ...TENANT, name: key },
      spec: { selector: { [key]: 'value' } },
    });
    const labels = wide(300);
    const facts = factsOf(
      pod('web', { ...TENANT, labels }),
      budget('web', {}, TENANT),
      ...Object.keys(labels).map(service),
    );
    const read = {
      readings: [{ source: 'objects', state: 'Ok', message: '', facts }] as const,
      cluster: clusterAt(33),
    };
    const [first, second] = times(2, () => judgeWith(undefined, read, { settings: SETTINGS, now: NOW }).report);
    expect(second).to.deep.equal(first);
    expect(second.findings.map(({ rule }) => rule)).not.to.include('source-gap');
  });

  it('select through the index what they select one by one', () => {
    const word = fc.constantFrom('a', 'b', 'c');
    const labels = fc.dictionary(word, word);
    const operator = fc.constantFrom('In', 'NotIn', 'Exists', 'DoesNotExist');
    const matchExpressions = fc.array(fc.record({ key: word, operator, values: fc.array(word) }), { maxLength: 2 });
    const property = fc.property(
      fc.array(labels),
      fc.record({ matchLabels: labels, matchExpressions }),
      (all, selector) => {
        expect(new LabelIndex(all, (one) => one).select(selector)).to.have.members(
          all.filter((one) => selects(selector, one)),
        );
      },
    );
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe('any object with oversized or deeply nested parts', () => {
  const METADATA = {
    ...TENANT,
    name: 'full',
    labels: { app: 'full', 'helm.toolkit.fluxcd.io/name': 'full', 'helm.toolkit.fluxcd.io/namespace': 'tenant' },
    annotations: {
      'meta.helm.sh/release-name': 'full',
      'meta.helm.sh/release-namespace': 'tenant',
      'argocd.argoproj.io/tracking-id': 'full:',
      'kubectl.kubernetes.io/last-applied-configuration': '{"apiVersion":"batch/v1beta1"}',
    },
    ownerReferences: [{ apiVersion: 'batch/v1beta1', kind: 'CronJob', name: 'full', controller: true }],
    managedFields: [OLD_WRITE],
  };

  /** An object with every field that a schema reads. */
  function sampleOf(schema) {
    const { type, shape, element, innerType, options, in: input } = schema._zod.def;
    if (type === 'object') return Object.fromEntries(Object.entries(shape).map(([key, one]) => [key, sampleOf(one)]));
    if (type === 'array') return [sampleOf(element)];
    const inner = innerType ?? input ?? options?.[0];
    if (inner) return sampleOf(inner);
    const fitting = { string: 'full', number: 1, boolean: true, custom: { app: 'full' }, unknown: '1' };
    return fitting[type];
  }

  const samples = [...REDUCERS].flatMap(([type, reducers]) => {
    const [kind, ...group] = type.split('.');
    const apiVersion = [group.join('.'), 'v1'].filter(Boolean).join('/');
    const full = FULL_WORKLOADS.find((one) => one.kind === kind);
    const bodies = reducers.map(({ schema }) => sampleOf(schema));
    if (full) bodies.push({ spec: full.spec, status: FULL_STATUSES[kind] });
    return bodies.map((body) => ({ ...body, apiVersion, kind, metadata: METADATA }));
  });

  const pathsIn = (value): string[][] =>
    Object.entries(typeof value === 'object' ? (value ?? {}) : {}).flatMap(([key, inner]) => [
      [key],
      ...pathsIn(inner).map((path) => [key, ...path]),
    ]);
  const replaced = (value, [key, ...rest]: string[], change) =>
    Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
      [key]: rest.length > 0 ? replaced(value[key], rest, change) : change(value[key]),
    });
  const [deep, broad] = [nested(20_000), wide(6000)];
  const CHANGES = {
    deep: () => deep,
    huge: (value) =>
      Array.isArray(value)
        ? Array(300).fill(value[0])
        : typeof value === 'object'
          ? { ...value, ...broad }
          : '<'.repeat(130_000),
    long: () => 'x'.repeat(4000),
  };
  const longestIn = (value): number =>
    typeof value === 'string' ? value.length : Math.max(0, ...Object.values(value ?? {}).map(longestIn));

  it('starts from samples that the reducers take', () => {
    expect(factsOf(...samples).gaps).to.deep.equal([]);
  });

  it('leaves bounded facts or a gap by name, which every rule judges into bounded findings', function () {
    this.timeout(MINUTE);
    const variants = samples.map((sample) => {
      const paths = pathsIn(sample).filter((path) => !/^(apiVersion|kind|metadata(,name(space)?)?)$/.test(path.join()));
      return fc.tuple(fc.constantFrom(...paths), fc.constantFrom(...Object.keys(CHANGES)));
    });
    const property = fc.property(fc.tuple(...variants), (changes) => {
      const parts = changes.map(([path, change], at) => {
        const metadata = { ...METADATA, name: `full-${at}` };
        const facts = reduce(replaced({ ...samples[at], metadata }, path, CHANGES[change]));
        expect(longestIn(facts)).to.be.at.most(4096);
        for (const { object, api } of facts?.gaps ?? [])
          expect([object?.name, api]).to.deep.equal([metadata.name, undefined]);
        return facts;
      });
      const readings = [{ source: 'objects', state: 'Ok', message: '', facts: mergeFacts(parts) } as const];
      let history: Parameters<typeof judgeWith>[0] = { policyName: 'main' };
      for (const [at, release] of [24, 25, 25].entries()) {
        const audit = { readings, cluster: clusterAt(release), settings: SETTINGS, now: NOW + at * 20 * MINUTE };
        const { report, sighting } = judgeWith(history, audit, audit);
        history = { policyName: 'main', last: report, previous: sighting };
        for (const { message, fix, commands, ...rest } of report.findings) {
          expect(message.length).to.be.at.most(2000);
          expect(fix.length).to.be.at.most(10_000);
          expect(commands?.flat().join(' ').length ?? 0).to.be.at.most(8000);
          expect(longestIn(rest), rest.rule).to.be.at.most(512);
        }
      }
    });
    fc.assert(property, { seed: 1, numRuns: 20, endOnFailure: true });
  });
});
