import { expect } from 'chai';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Fleet } from '../../src/api/fleet.js';
import type { Finding, Report } from '../../src/api/report.js';
import { apiaudit } from '../support/cli.js';
import { finding, report } from '../support/reports.js';

const job = finding(1, { team: 'web' });
const common = finding(2, { team: 'data' });
const addOn = (version: string, severity: Finding['severity'] = 'Blocker') =>
  finding(3, { rule: 'add-on-support', cause: 'keda', team: 'platform', severity, message: `keda ${version} is old.` });

describe('a fleet of saved reports', () => {
  let folder: string;
  before(() => (folder = mkdtempSync(join(tmpdir(), 'apiaudit-fleet-'))));
  after(() => rmSync(folder, { recursive: true }));

  function fleet(clusters: Record<string, Finding[] | Partial<Report>>, ...flags: string[]) {
    const files = Object.entries(clusters).map(([cluster, content]) => {
      const findings = Array.isArray(content) ? content : [];
      const blockers = findings.filter(({ severity }) => severity === 'Blocker').length;
      const saved = report(findings, {
        cluster,
        generatedAt: new Date().toISOString(),
        verdict: blockers > 0 ? 'Blocked' : 'Ready',
        summary: { blockers, warnings: findings.length - blockers, info: 0, waived: 0 },
        notChecked: [{ area: 'running kubelets', reason: '', fix: '' }],
        ...(Array.isArray(content) ? {} : content),
      });
      writeFileSync(join(folder, `${cluster}.json`), JSON.stringify(saved));
      return `${cluster}.json`;
    });
    return apiaudit(['fleet', ...files, ...flags], { cwd: folder });
  }
  const asJson = async (...args: Parameters<typeof fleet>): Promise<Fleet> =>
    JSON.parse((await fleet(...args, '-o', 'json')).stdout);
  const CLUSTERS = { a: [job], b: [common, addOn('2.14')], c: [common, addOn('2.15')], d: [addOn('2.17', 'Warning')] };

  it('leads with what is the last Blocker of most clusters, and has one item for an add-on', async () => {
    const { work } = await asJson(CLUSTERS);
    expect(
      work.map(({ team, clusters, lastBlockerOf, variants }) => [
        team,
        clusters.join(''),
        lastBlockerOf,
        variants?.length,
      ]),
    ).to.deep.equal([
      ['web', 'a', ['a'], undefined],
      ['platform', 'bcd', undefined, 3],
      ['data', 'bc', undefined, undefined],
    ]);
  });

  it('puts first the cause that frees most clusters, whatever its objects, and the Ready clusters last', async () => {
    const gitRepo = (index: number) =>
      finding(index, { rule: 'deprecated-field', cause: 'gitRepo', message: `Uses ${index}.` });
    const { stdout } = await fleet({ a: [], b: [job], c: [gitRepo(1), gitRepo(2)], d: [gitRepo(3)] });
    expect(stdout.match(/^\w(?= +1.24)/gm)).to.deep.equal(['b', 'c', 'd', 'a']);
    expect(stdout.match(/last Blocker of .*/g)).to.deep.equal([
      'last Blocker of 2: c and d',
      'last Blocker of 1: b (team web)',
    ]);
  });

  it("does not pass one object's advice off as that of all", async () => {
    const from = (index: number, chart: string) =>
      finding(index, { cause: 'gitRepo', message: 'Old.', fix: `Change ${chart}.` });
    const saved = (...findings: Finding[]) => ({ findings: [...findings, job], auditedBy: '0.4.0' });
    const { stdout } = await fleet({ a: saved(from(1, 'web'), from(2, 'db')), b: saved(from(3, 'db')) });
    expect(stdout.match(/Change .*/g)).to.deep.equal([
      "Change web. That is for the first; each cluster's report has the fix for the others.",
    ]);
    expect(stdout).to.contain('and 1 more block 2 clusters').and.not.contain('last Blocker');
  });

  it('lists a cause once, though the reports of 0.3 name none', async () => {
    const api = { group: 'batch', version: 'v1beta1', resource: 'cronjobs', kind: 'CronJob' };
    const saved = (auditedBy: string, causes: (string | undefined)[]) => ({
      auditedBy,
      findings: [
        finding(1, { api, cause: causes[0], message: `Written for ${auditedBy}.` }),
        finding(2, { rule: 'deprecated-field', cause: causes[1], message: 'Uses a gitRepo volume.' }),
        finding(3, { rule: 'chart-image-skew', cause: causes[2], message: `Runs ${auditedBy}.` }),
        finding(4, { rule: 'deprecated-field', cause: causes[3], message: `Uses what ${auditedBy} alone has.` }),
      ],
    });
    const { work } = await asJson({
      a: saved('0.3.0', []),
      b: saved('0.4.0', ['cronjobs.v1beta1.batch', 'volume:gitRepo', 'chart-image-skew', 'seccomp']),
    });
    expect(work.map(({ rule, clusters }) => `${rule} ${clusters.join('')}`)).to.deep.equal([
      'deprecated-api-object ab',
      'deprecated-field ab',
      'chart-image-skew ab',
      'deprecated-field a',
      'deprecated-field b',
    ]);
  });

  it('gives no deadline that every cluster has passed', async () => {
    const [due, late] = [
      { ...job, breaksIn: '1.25' },
      { ...job, breaksIn: '1.25', overdue: true },
    ];
    const [some, all] = [await fleet({ a: [late], b: [due] }), await fleet({ a: [late], b: [late] })];
    expect(some.stdout).to.contain('2 clusters before 1.25');
    expect(all.stdout).to.contain('2 clusters (overdue since 1.25)');
  });

  it('gives each team one ticket, with nothing but its work', async () => {
    const { stdout } = await fleet(CLUSTERS, '--group-by=team', '-o', 'markdown');
    const [, data, platform, web] = stdout.split(/^## /m);
    expect(data)
      .to.match(/^Team data\n/)
      .and.contain('- [ ] `b`\n- [ ] `c`');
    expect(platform).to.contain('keda blocks 2 clusters and needs attention in 1 more');
    expect(web).to.contain('is the last Blocker of 1: a');
    expect(stdout).not.to.contain('kubelets');
  });

  it('calls work fixed only in clusters that were checked again', async () => {
    writeFileSync(join(folder, 'before'), JSON.stringify(await asJson({ ...CLUSTERS, e: [job] })));
    const blind = { verdict: 'Unknown' as const, unknownBecause: ['A gap.'] };
    const { work, fixed, unverified } = await asJson(
      { a: [finding(9)], b: [common], c: [addOn('2.16')], d: blind },
      '--baseline=before',
    );
    const where = (items: Fleet['work'] = []) => items.map(({ team, clusters }) => `${team} ${clusters.join('')}`);
    expect(work.map(({ team, change, fixedIn }) => [team, change, fixedIn])).to.have.deep.members([
      [undefined, 'new', undefined],
      ['data', 'open', ['c']],
      ['platform', 'open', ['b']],
    ]);
    expect([where(fixed), where(unverified)]).to.deep.equal([['web a'], ['web e', 'platform d']]);
    expect((await fleet({ a: [] }, '--baseline=a.json')).stderr).to.contain('a.json is not what fleet -o json prints');
  });

  it('shows the date of an old report, and does not call it Ready', async () => {
    const old = { a: { generatedAt: '2026-03-01T00:00:00Z' } };
    const { code, stdout } = await fleet(old);
    expect(code).to.equal(3);
    expect(stdout).to.match(/^a .*Unknown .*2026-03-01$/m);
    expect(await fleet(old, '--max-age=99999d')).to.include({ code: 0 });
  });
});
