import { expect } from 'chai';
import { apiName } from '../../src/catalog/api-id.js';
import { API_LIFECYCLES, findApi, isServedIn } from '../../src/catalog/apis.js';
import { connect } from '../../src/kube/connect.js';
import { discover } from '../../src/sources/discovery.js';
import type { ControlPlane } from '../support/control-plane.js';
import { itReadsProtobufAsJson } from '../support/protobuf.js';
import { withControlPlane } from '../support/suite.js';

async function clusterOf({ kubeconfig }: ControlPlane) {
  const { client } = await connect({ kubeconfig });
  return (await discover(client, 'local', new AbortController().signal)).cluster;
}

const EVERYTHING_ON = ['--runtime-config=api/all=true', '--feature-gates=AllAlpha=true,AllBeta=true'];

for (const release of ['1.21', '1.22', '1.24', '1.25', '1.31', '1.32', '1.34'] as const) {
  describe(`the catalog and a real ${release} server with every API on`, () => {
    let plane: ControlPlane;
    withControlPlane({ release, flags: EVERYTHING_ON }, (started) => (plane = started));

    it('agree on what is served, under which kind, and on the stable successors', async () => {
      const cluster = await clusterOf(plane);
      const served = [...cluster.served.values()].filter(({ version }) => /alpha|beta/.test(version));
      const unknown = served.filter((api) => {
        const row = findApi(api);
        return row?.kind !== api.kind || !isServedIn(row, cluster.release);
      });
      const missing = [...API_LIFECYCLES, ...API_LIFECYCLES.flatMap(({ successors }) => successors)]
        .filter((api) => !api.version.includes('alpha') && !api.resource.includes('/'))
        .filter((api) => isServedIn(api, cluster.release) !== cluster.served.has(apiName(api)));
      expect(served).to.have.length.above(1);
      expect([...unknown, ...missing].map(apiName)).to.deep.equal([]);
    });

    describe('protobuf', () => itReadsProtobufAsJson(() => plane, { hasEveryField: release === '1.34' }));
  });
}

describe('a server that emulates an older release', () => {
  let plane: ControlPlane;
  withControlPlane({ release: '1.34', flags: ['--emulated-version=1.31'] }, (started) => (plane = started));

  it('counts as that release', async () => {
    expect((await clusterOf(plane)).release).to.equal(31);
  });
});
