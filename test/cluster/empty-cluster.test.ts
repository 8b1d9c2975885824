import { expect } from 'chai';
import type { Report } from '../../src/api/report.js';
import { renderTable } from '../../src/output/table.js';
import type { ControlPlane } from '../support/control-plane.js';
import { connectsWhereKubectlDoes } from '../support/kubeconfigs.js';
import { scan } from '../support/scan.js';
import { withControlPlane } from '../support/suite.js';

for (const [release, threeOn] of [
  ['1.21', '1.24'],
  ['1.24', '1.27'],
  ['1.31', '1.34'],
  ['1.34', '1.37'],
] as const) {
  describe(`an empty ${release} cluster with its controllers running`, () => {
    let plane: ControlPlane;
    withControlPlane({ release, controllerManager: true }, (started) => (plane = started));
    if (release === '1.34') connectsWhereKubectlDoes(() => plane);

    for (const target of ['next', threeOn]) {
      it(`is Ready for ${target}, with and without an audit log`, async () => {
        const reports = await Promise.all([
          scan(plane, `--target=${target}`),
          scan(plane, `--target=${target}`, `--audit-log=${plane.auditLog}`),
        ]);
        for (const report of reports) {
          expect(report.findings.filter(({ severity }) => severity === 'Blocker')).to.deep.equal([]);
          expect(report).to.include({ verdict: 'Ready', clusterVersion: release, safeThrough: report.targetVersion });
        }
        expect(reports[1].findings.filter(({ severity }) => severity !== 'Info')).to.deep.equal([]);
        const table = renderTable(reports[1], { colour: false, width: 120 });
        expect(table.trimEnd().split('\n'), table).to.have.length.at.most(15);
      });
    }
  });
}

describe('a scan that has to list through a deprecated API', () => {
  let plane: ControlPlane;
  withControlPlane({ release: '1.24' }, (started) => (plane = started));
  const aboutPolicies = ({ findings }: Report) => findings.filter(({ api }) => api?.kind === 'PodSecurityPolicy');
  const isCounted = async () =>
    /requested_deprecated_apis\{[^}]*podsecuritypolicies/.test((await plane.request('GET', '/metrics')).text);

  it('does so only when the target removes it, and is not reported by the next scan', async () => {
    await scan(plane, '--target=1.24');
    expect(await isCounted()).to.equal(false);
    await scan(plane, '--target=1.25');
    expect(await isCounted()).to.equal(true);
    expect(aboutPolicies(await scan(plane))).to.deep.equal([]);
    expect(aboutPolicies(await scan(plane, `--audit-log=${plane.auditLog}`))).to.deep.equal([]);
  });
});
