import { expect } from 'chai';
import fc from 'fast-check';
import { findKind } from '../../src/catalog/apis.js';
import { describeProblem } from '../../src/manifests/validation/problem.js';
import { problemsOf } from '../../src/manifests/validation/validate.js';
import { migrateFile } from '../../src/migrate/migrate-file.js';
import type { ControlPlane } from '../support/control-plane.js';
import { documentsOf, fixture } from '../support/manifests.js';
import { eventually } from '../support/processes.js';
import { withControlPlane } from '../support/suite.js';

type Manifest = ReturnType<typeof documentsOf>[number];

const WITH_BETAS = { auditLog: false, flags: ['--runtime-config=api/beta=true'] };
const STRICT = '?fieldValidation=Strict';

interface Pair {
  readonly old: Manifest;
  readonly fixed: Manifest;
  readonly title: string;
  /** Where each version is created. */
  readonly oldPath: string;
  readonly newPath: string;
}

function pairsOf(file: string): Pair[] {
  const text = fixture(`migrate/${file}`);
  const converted = documentsOf(migrateFile({ name: file, text }, 40).text);
  return documentsOf(text).map((old, index) => {
    const fixed = converted[index];
    const { name = '', namespace } = old.metadata ?? {};
    const tail = `${namespace ? `namespaces/${namespace}/` : ''}${findKind(old.apiVersion, old.kind)?.resource}`;
    const title = `${old.apiVersion} ${old.kind} ${name}`;
    return {
      old,
      fixed,
      title,
      oldPath: `/apis/${old.apiVersion}/${tail}`,
      newPath: `/apis/${fixed.apiVersion}/${tail}`,
    };
  });
}

function contentOf({ metadata, status, ...content }: Manifest): Manifest {
  return { ...content, labels: metadata.labels };
}

/** The differences that docs/check-and-fix.md lists. Each is checked, then set aside. */
const DIFFERENCES: Record<string, (before: Manifest, after: Manifest) => void> = {
  'CustomResourceDefinition ponds.example.com'(before, after) {
    expect(before.spec.preserveUnknownFields).to.equal(true);
    delete before.spec.preserveUnknownFields;
    for (const version of [...before.spec.versions, ...after.spec.versions]) delete version.schema;
  },
  'PodDisruptionBudget none'(before) {
    expect(before.spec.selector.matchExpressions[0].key).to.contain('v1beta1-empty-selector-match');
    delete before.spec.selector;
  },
  'EndpointSlice web'(before, after) {
    const [endpoint] = before.endpoints;
    expect(after.endpoints[0].nodeName).to.equal(endpoint.deprecatedTopology['kubernetes.io/hostname']);
    delete endpoint.deprecatedTopology;
    delete after.endpoints[0].nodeName;
  },
};

/** Replaces the object that was created through the old version by its conversion, and compares the two. */
async function expectSameAfterFix(plane: ControlPlane, { old, fixed, newPath }: Pair): Promise<void> {
  const item = `${newPath}/${old.metadata.name}`;
  const before = contentOf(await plane.json('GET', item));
  await plane.json('DELETE', item);
  await plane.request('PATCH', item, { body: { metadata: { finalizers: null } } });
  await eventually(() => plane.json('POST', newPath + STRICT, { body: fixed }));
  const after = contentOf(await plane.json('GET', item));
  DIFFERENCES[`${old.kind} ${old.metadata.name}`]?.(before, after);
  expect(after).to.deep.equal(before);
}

function itKeepsTheMeaningOf(file: string, plane: () => ControlPlane): void {
  for (const pair of pairsOf(file)) {
    it(`keeps the meaning of ${pair.title}`, async () => {
      expect(pair.fixed.apiVersion).not.to.contain('beta');
      const created = await plane().json('POST', pair.oldPath, { body: pair.old });
      if (!pair.old.kind.endsWith('Review')) return expectSameAfterFix(plane(), pair);
      const { status } = await plane().json('POST', pair.newPath + STRICT, { body: pair.fixed });
      expect(status.allowed ?? Object.keys(status)).to.deep.equal(
        created.status.allowed ?? Object.keys(created.status),
      );
    });
  }
}

describe('fix, on a 1.21 server', () => {
  let plane: ControlPlane;
  withControlPlane({ release: '1.21', auditLog: false }, (started) => (plane = started));
  itKeepsTheMeaningOf('1.21.yaml', () => plane);

  it('gives a CRD a schema that prunes nothing and validates as before', async () => {
    const [{ fixed, newPath }] = pairsOf('1.21.yaml');
    const group = 'own.example.com';
    await plane.json('POST', newPath, {
      body: { ...fixed, metadata: { name: `ponds.${group}` }, spec: { ...fixed.spec, group } },
    });
    const ponds = `/apis/${group}/v1/namespaces/default/ponds`;
    const deep = { a: { b: [{ c: 1 }] } };
    const spec = {
      port: 'web',
      anything: null,
      fish: [deep, null, 1],
      banks: [deep],
      open: deep,
      named: deep,
      ...deep,
    };
    const body = { apiVersion: `${group}/v1`, kind: 'Pond', metadata: { name: 'mill' }, spec, extra: deep };
    await eventually(() => plane.json('GET', ponds));
    expect(await plane.json('POST', ponds, { body })).to.deep.include({ spec, extra: deep });
    const shallow = await plane.request('POST', ponds, { body: { ...body, spec: { depth: 0 } } });
    expect(shallow.text).to.contain('spec.depth in body should be greater than or equal to 1');
  });
});

describe('fix, on a 1.24 server that is upgraded to 1.31', () => {
  let plane: ControlPlane;
  withControlPlane({ release: '1.24', ...WITH_BETAS }, (started) => (plane = started));
  itKeepsTheMeaningOf('1.24.yaml', () => plane);

  describe('after the upgrade', () => {
    const pairs = pairsOf('flow-control.yaml');
    before(async () => {
      for (const { old, oldPath } of pairs) await plane.json('POST', oldPath, { body: old });
      await plane.restart('1.31');
    });

    it('keeps the meaning of the early flow control betas', async () => {
      for (const pair of pairs) await expectSameAfterFix(plane, pair);
    });

    itKeepsTheMeaningOf('1.31.yaml', () => plane);
  });
});

describe('manifests, on a 1.34 server', () => {
  let plane: ControlPlane;
  withControlPlane({ release: '1.34', ...WITH_BETAS }, (started) => (plane = started));
  itKeepsTheMeaningOf('1.34.yaml', () => plane);

  it('accepts every conversion under strict field validation', async () => {
    for (const { fixed, newPath } of ['workloads.yaml', '1.21.yaml', '1.24.yaml', '1.31.yaml'].flatMap(pairsOf)) {
      await plane.json('POST', `${newPath}${STRICT}&dryRun=All`, { body: fixed });
    }
  });

  it('reads YAML as kubectl does', async () => {
    const text = `apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: dialect}
revision: 1
data:
  base: &base {a: 1, b: 2}
  merged: {a: 0, <<: [*base, {a: 3, c: 4}], b: 5}
  repeated: {a: 1, a: 2}
  unindented: [
"two
lines", {a:
1}
]
  quoted: '{
"a": 1
}'
  keys: {on: 1, 010: 2}
  scalars: [on, No, y, ~, 0644, 0o17, 08, 0x1F, 1_000, 1e3, .5, 1.30, e2, ., 12:30, 2020-01-02, "on", 1.2.3]
`;
    const read = await plane.kubectl(['create', '--dry-run=client', '--validate=false', '-o', 'json', '-f', '-'], text);
    expect(documentsOf(text)[0].data).to.deep.equal(JSON.parse(read).data);
  });

  for (const [index, base] of documentsOf(fixture('valid.yaml')).entries()) {
    it(`calls a changed ${base.kind} invalid exactly when the dry run fails`, async () => {
      const path = `/apis/${base.apiVersion}/${base.kind.toLowerCase()}s${STRICT}&dryRun=All`;
      const verdicts = new Set<boolean>();
      const agrees = async (mistakes: Mistake[]) => {
        const fields = structuredClone(base);
        for (const mistake of mistakes) commit(fields, mistake);
        const problems = problemsOf({ ...base, fields }).map(describeProblem);
        const { code, text } = await plane.request('POST', path, { body: fields });
        verdicts.add(code === 201);
        expect(problems.length === 0, `${problems.join('; ')} / ${text.slice(0, 600)}`).to.equal(code === 201);
      };
      const mistakes = mistakesIn(base);
      await fc.assert(fc.asyncProperty(fc.array(fc.constantFrom(...mistakes), { maxLength: 3 }), agrees), {
        seed: index,
        numRuns: mistakes.length + 100,
        examples: mistakes.map((mistake): [Mistake[]] => [[mistake]]),
      });
      expect(verdicts.size).to.equal(2);
    });
  }
});

interface Mistake {
  readonly path: string[];
  /** Without either, the field is left out. */
  readonly rename?: string;
  readonly value?: unknown;
}

const OTHER_VALUES: Record<string, unknown[]> = {
  'api-approved.kubernetes.io': ['https://example.com/pull/1', 'yes'],
  admissionReviewVersions: [['v1beta'], ['v1beta', 'v1'], ['v1', 'v1'], [], 'v1'],
  conversionReviewVersions: [['v1beta'], ['v1beta', 'v1'], []],
  sideEffects: ['Unknown', 'Some', 'NoneOnDryRun', 'none'],
  failurePolicy: ['fail', 'Ignore'],
  timeoutSeconds: [0, 30, 31, '5'],
  operations: [['create'], ['*'], ['*', 'CREATE']],
  strategy: ['None', 'webhook'],
  storage: [true, false, 'true'],
  scope: ['Cluster', 'namespaced'],
  type: ['array', 'int'],
  jsonPath: ['spec.depth'],
  url: ['http://127.0.0.1:1'],
  preserveUnknownFields: [true],
};

function mistakesIn(value: unknown, path: string[] = []): Mistake[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) => {
    const here = [...path, key];
    if (Array.isArray(value) || here.join() === 'metadata') return mistakesIn(child, here);
    if (['apiVersion', 'kind', 'metadata,name'].includes(here.join())) return [];
    const rename = path.join() === 'metadata' ? [] : [{ path: here, rename: `${key.slice(0, -1)}x` }];
    const values = (OTHER_VALUES[key] ?? []).map((other) => ({ path: here, value: other }));
    return [{ path: here }, ...rename, ...values, ...mistakesIn(child, here)];
  });
}

function commit(manifest: Manifest, { path, rename, value }: Mistake): void {
  const key = path[path.length - 1];
  const holder = path.slice(0, -1).reduce((fields, step) => fields?.[step], manifest);
  if (holder?.[key] === undefined) return;
  if (rename) holder[rename] = holder[key];
  if (value === undefined) delete holder[key];
  else holder[key] = value;
}
