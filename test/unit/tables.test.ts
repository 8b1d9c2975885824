import { expect } from 'chai';
import { stringify } from 'yaml';
import { refreshGates, seenGates } from '../../scripts/refresh/gates.js';
import { refreshLifecycles } from '../../scripts/refresh/lifecycles.js';
import { readOwn } from '../../scripts/refresh/refresher.js';
import { refreshSupportDates } from '../../scripts/refresh/support-dates.js';
import { parseSettings } from '../../src/api/settings.js';
import { judge } from '../../src/audit/judge.js';
import { SETTING_CHANGES } from '../../src/catalog/components/changes.js';
import { formatRelease, NEWEST_RELEASE } from '../../src/catalog/release.js';
import { RELEASE_DATES, supportEndOf } from '../../src/catalog/support.js';
import { KUBERNETES_TABLES, NEXT_RELEASE_DUE, TABLES } from '../../src/catalog/tables.js';
import { Metrics } from '../../src/operator/metrics.js';
import { DAY } from '../../src/text/duration.js';
import { reportOn } from '../support/evidence.js';
import { withFolders } from '../support/manifests.js';

describe('the tables', () => {
  for (const [name, { through, on }] of Object.entries(KUBERNETES_TABLES)) {
    it(`have ${name} checked through the newest release, since it came out`, () => {
      expect([through, on >= RELEASE_DATES[NEWEST_RELEASE]]).to.deep.equal([NEWEST_RELEASE, true]);
    });
  }

  it('have add-ons checked through one of the last three releases', () => {
    expect(TABLES['add-ons'].through).to.be.within(NEWEST_RELEASE - 2, NEWEST_RELEASE);
  });

  it('have rows of the newest release where every release has some', () => {
    expect(seenGates().release).to.equal(NEWEST_RELEASE);
    expect(SETTING_CHANGES.map(({ release }) => release)).to.contain(NEWEST_RELEASE);
    expect(supportEndOf(NEWEST_RELEASE)).not.to.equal(undefined);
  });

  it('say where only a pre-release was read, if that release is on the way', () => {
    const areas = (today: number) =>
      reportOn({}, {}, today)
        .notChecked?.map(({ area }) => area)
        .filter((area) => area.startsWith('late changes'));
    expect([35, 37, 38].map(areas)).to.deep.equal([[], ['late changes in 1.38'], []]);
  });

  it('answer for the next release only until it is due, unless it was rehearsed', () => {
    const next = NEWEST_RELEASE + 1;
    const at = (now: number, rehearsedTo: number[] = []) =>
      judge({
        readings: [{ source: 'files', state: 'Ok', message: '', facts: { rehearsedTo } }],
        settings: parseSettings({ targetVersion: formatRelease(next) }, 'spec'),
        now,
      });
    const reports = [at(NEXT_RELEASE_DUE - DAY), at(NEXT_RELEASE_DUE), at(NEXT_RELEASE_DUE, [next])];
    expect(reports.map(({ verdict }) => verdict)).to.deep.equal(['Ready', 'Unknown', 'Ready']);
    expect(reports[1].unknownBecause?.join()).to.contain('Upgrade apiaudit');
    expect(reportOn({}, { targetVersion: formatRelease(next) }, next).verdict).to.equal('Unknown');
  });

  it('export their date', async () => {
    const { registry } = new Metrics({ queueDepth: () => 0, isLeader: () => true });
    const [oldest] = Object.values(TABLES)
      .map(({ on }) => on)
      .sort();
    expect(await registry.metrics()).to.contain(`apiaudit_catalog_timestamp_seconds ${Date.parse(oldest) / 1000}\n`);
  });
});

describe('npm run refresh', () => {
  const folderOf = withFolders();
  const linesAdded = (files: Record<string, string>, path: string) =>
    files[path].split('\n').filter((line) => !readOwn(path).split('\n').includes(line));

  it('moves a schedule, keeps the past, and leaves new and vanished kinds to a person', () => {
    const markers = (kind: string, ...releases: number[]) =>
      ['Introduced', 'Deprecated', 'Removed']
        .map(
          (stage, index) =>
            `func (in *${kind}) APILifecycle${stage}() (major, minor int) {\n\treturn 1, ${releases[index]}\n}\n`,
        )
        .join('');
    const folder = 'staging/src/k8s.io/api/scheduling/v1beta1';
    const { changed, left, files } = refreshLifecycles([
      folderOf({
        [`${folder}/register.go`]: 'const GroupName = "scheduling.k8s.io"',
        [`${folder}/zz_generated.prerelease-lifecycle.go`]:
          markers('PodGroup', 37, 61, 64) + markers('PriorityClass', 11, 14, 25) + markers('Gang', 38, 61, 64),
      }),
    ]);
    expect(changed).to.have.length(1);
    expect(linesAdded(files, 'src/catalog/lifecycle-table.ts')).to.deep.equal([
      "  ['scheduling.k8s.io/v1beta1', 'PodGroup', 'podgroups', 37, 61, 64],",
    ]);
    expect(left.join()).to.contain('v1beta1 Gang has no row').and.contain('v1beta1 Workload has no marker');
  });

  it('dates the gates that a release drops or locks, and refuses to date across two releases', () => {
    const gate = (name: string, version: string, lockToDefault: boolean) => ({
      name,
      versionedSpecs: [{ default: true, lockToDefault, version }],
    });
    const list = stringify([gate('Kept', '1.30', false), gate('Locked', '1.39', true)]);
    const checkout = folderOf({ 'test/compatibility_lifecycle/reference/versioned_feature_list.yaml': list });
    const after = (release: number) => refreshGates([checkout], { release, names: ['Kept', 'Gone'], rows: [] }, []);
    expect(after(38).changed).to.deep.equal(['Gone: removed in 1.39', 'Locked: lockedOn in 1.39']);
    expect(after(38).files['src/catalog/components/change-table.ts']).to.contain(
      "[39, '*', 'gate', 'removed', 'history', ['Gone']]",
    );
    expect(after(37)).to.deep.include({ changed: [], files: {} });
  });

  it('adds support dates, and keeps those that the checkout lacks', () => {
    const product = (...releases: object[]) => `---\n${stringify({ releases })}---\n`;
    const { changed, files } = refreshSupportDates([
      folderOf({
        'products/kubernetes.md': product({ releaseCycle: '1.60', eol: '2035-06-28' }),
        'products/amazon-eks.md': product({ releaseCycle: '1.60', eol: false }),
        'products/google-kubernetes-engine.md': product({ releaseCycle: '1.60', eol: '2035-08-01' }),
        'products/azure-kubernetes-service.md': product(),
      }),
    ]);
    expect(changed).to.have.length(2);
    expect(linesAdded(files, 'src/catalog/support.ts')).to.deep.equal(["  60: ['2035-06-28', '', '2035-08-01'],"]);
    expect(files['src/catalog/support.ts']).to.contain("21: ['2022-06-28']");
  });

  it('says which checkout is missing', () => {
    for (const refresh of [refreshLifecycles, refreshGates, refreshSupportDates]) {
      expect(refresh([folderOf({})]).left.join()).to.match(/^No checkout has /);
    }
  });
});
