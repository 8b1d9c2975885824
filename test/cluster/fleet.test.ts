import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect } from 'chai';
import type { Browser, Page } from 'playwright-core';
import type { Fleet } from '../../src/api/fleet.js';
import { launchBrowser } from '../support/browser.js';
import { apiaudit, reportOf } from '../support/cli.js';
import { node, staticPod } from '../support/components.js';
import type { ControlPlane } from '../support/control-plane.js';
import { deployment, flowSchema, namespace } from '../support/objects.js';
import { applyPolicy, auditNow, installCrds, startOperator, statusOf } from '../support/operator.js';
import { eventually, freePort } from '../support/processes.js';
import { story, useCleanUp, withControlPlane } from '../support/suite.js';

describe('a fleet on its way to 1.34', () => {
  let eu: ControlPlane;
  let us: ControlPlane;
  let kubeconfig: string;
  // Accepts connections and never answers.
  const silent = createServer(() => undefined).unref();

  const oldNode = (name: string) =>
    node(name, { kubeletVersion: 'v1.29.4' }, { 'eks.amazonaws.com/nodegroup': 'general' });
  const oldFlag = staticPod('kube-apiserver', { command: ['kube-apiserver', '--cloud-provider=external'] });
  const run = (...args: string[]) => apiaudit(args, { env: { KUBECONFIG: kubeconfig }, cwd: eu.folder });
  const scanEu = (...flags: string[]) => run('scan', '--context=prod-eu', '--target=1.34', ...flags);
  const deleteSite = () => eu.kubectl(['delete', '--ignore-not-found', 'deployment/site', '-n', 'shop']);
  const afterwards = useCleanUp();

  withControlPlane({ release: '1.31', auditLog: false }, async (started) => {
    eu = started;
    const volumes = [{ name: 'source', gitRepo: { repository: 'https://git.example/site' } }];
    await eu.apply(namespace('shop', { team: 'web' }), deployment('site', { namespace: 'shop' }, { volumes }));
    await eu.apply(oldFlag, flowSchema('batch', 'v1beta3'), oldNode('a'), oldNode('b'));
  });
  withControlPlane({ release: '1.32', auditLog: false }, async (started) => {
    us = started;
    await us.apply(oldFlag);
    await once(silent.listen(0, '127.0.0.1'), 'listening');
    const servers = {
      'prod-eu': eu,
      'prod-us': us,
      'prod-dead': { caFile: eu.caFile, adminToken: 'none', url: `https://127.0.0.1:${await freePort()}` },
      slow: {
        caFile: eu.caFile,
        adminToken: 'none',
        url: `https://127.0.0.1:${(silent.address() as AddressInfo).port}`,
      },
    };
    const each = (build: (server: (typeof servers)['slow'], name: string) => object) =>
      Object.entries(servers).map(([name, server]) => ({ name, ...build(server, name) }));
    const config = {
      clusters: each(({ url, caFile }) => ({ cluster: { server: url, 'certificate-authority': caFile } })),
      users: each(({ adminToken }) => ({ user: { token: adminToken } })),
      contexts: each((_, name) => ({ context: { cluster: name, user: name } })),
    };
    writeFileSync((kubeconfig = join(eu.folder, 'fleet')), JSON.stringify(config));
  });

  it('has a row for each cluster, the dead one too, and one worklist with the widest cause first', async () => {
    const { code, stdout } = await run('fleet', '--context=prod-*', '--target=1.34', '-o', 'json');
    const { verdict, clusters, work }: Fleet = JSON.parse(stdout);
    expect([code, verdict]).to.deep.equal([1, 'Blocked']);
    expect(clusters.map((row) => [row.cluster, row.verdict, row.safeThrough, row.supportEnds])).to.deep.equal([
      ['prod-dead', 'Unknown', undefined, undefined],
      ['prod-eu', 'Blocked', '1.31', '2025-11-11'],
      ['prod-us', 'Blocked', '1.32', '2026-02-28'],
    ]);
    expect(clusters[0].error).to.contain('cannot reach');
    expect(work[0]).to.deep.include({ subject: 'kube-apiserver', breaksIn: '1.33', clusters: ['prod-eu', 'prod-us'] });
  });

  it('gives up on a slow cluster, and refuses a context that matches nothing', async () => {
    const { code, stdout } = await run('fleet', '--context=slow', '--timeout=1s');
    expect(code).to.equal(3);
    expect(stdout).to.contain('slow is Unknown: the audit took longer');
    expect(await run('fleet', '--context=prod-eu', '--context=prod-asia')).to.include({ code: 2, stdout: '' });
    expect((await run('scan', '--context=prod-eu', '--context=prod-us')).stderr).to.contain('Give one context');
  });

  it('has a page whose grid opens into each cluster', async () => {
    const { stdout } = await run('fleet', '--context=prod-*', '--target=1.34', '-o', 'html');
    const browser = await launchBrowser();
    try {
      const page = await browser.newPage({ offline: true });
      await page.setContent(stdout);
      const row = page.locator('.grid tr', { hasText: 'prod-us' });
      expect(await row.locator('td').allInnerTexts()).to.deep.equal([
        '1.32',
        '2026-02-28',
        'Blocked',
        '',
        '1 blocker',
        'Not yet',
        new Date().toISOString().slice(0, 10),
      ]);
      expect(await page.locator('.cluster article:visible').count()).to.equal(0);
      await row.getByText('1 blocker').click();
      expect(await page.locator('.cluster[open]').innerText())
        .to.contain('prod-us is not ready')
        .and.contain('--cloud-provider');
    } finally {
      await browser.close();
    }
  });

  it('prints one cluster as steps, with its nodes by pool where they have to move', async () => {
    const [head, first, second, third] = (await scanEu()).stdout.split(/^== .* ==$/m);
    expect(head.split('\n')[0]).to.match(/^Blocked {2}prod-eu, 1.31 to 1.34: .*; safe through 1.31$/);
    expect(first).to.contain('FlowSchema batch').and.contain('kubectl --context prod-eu ');
    expect(second)
      .to.contain('--cloud-provider')
      .and.contain('Pool general, 2 nodes: a and b')
      .and.contain('shop/site');
    expect(third).to.contain('Nothing was found for this step');
  });

  it('gives each team a ticket of its own, and lists the rest once', async () => {
    const [, web, unowned] = (await scanEu('--group-by=team', '-o', 'markdown')).stdout.split(/^## /m);
    expect(web)
      .to.match(/^Team web: prod-eu, 1.31 to 1.34/)
      .and.contain('**Deadline:** before 1.33')
      .and.contain('**Fix:**');
    expect((await scanEu('--team=web')).stdout)
      .to.contain('Before 1.33')
      .and.not.match(/upgrade the control plane/i);
    expect([web, unowned].map((ticket) => [ticket.includes('shop/site'), ticket.includes('FlowSchema')])).to.deep.equal(
      [
        [true, false],
        [false, true],
      ],
    );
  });

  it('shows progress against a baseline, where an equally old node changes nothing', async () => {
    writeFileSync(join(eu.folder, 'eu.json'), (await scanEu('-o', 'json')).stdout);
    await eu.kubectl(['delete', 'node/a', 'deployment/site', '-n', 'shop']);
    await eu.apply(oldNode('c'));
    const { findings, fixed } = JSON.parse((await scanEu('--baseline=eu.json', '-o', 'json')).stdout);
    expect(fixed.map(({ object }) => object.name)).to.deep.equal(['site']);
    expect(findings.filter(({ change }) => change !== 'open')).to.deep.equal([]);
  });

  it('frees a cluster by its cause, however many objects share that', async () => {
    const volumes = [{ name: 'source', gitRepo: { repository: 'https://git.example/site' } }];
    const sites = ['one', 'two', 'three'].map((name) => deployment(name, { namespace: 'default' }, { volumes }));
    await deleteSite();
    await eu.apply(...sites);
    afterwards(() => eu.kubectl(['delete', 'deployment', '--all', '-n', 'default']));
    const { work }: Fleet = JSON.parse((await run('fleet', '--context=prod-eu', '--target=1.34', '-o', 'json')).stdout);
    expect(work.filter(({ rule }) => rule === 'deprecated-field').map(({ subjects }) => subjects?.length)).to.eql([3]);
  });

  describe('as a page', () => {
    const ADDRESS = 'http://127.0.0.1:1/report.html';
    let browser: Browser;
    let page: Page;
    let [whole, nearer] = ['', ''];
    before(async () => {
      browser = await launchBrowser();
      await deleteSite();
      const volumes = [{ name: 'source', gitRepo: { repository: 'https://git.example/site' } }];
      await eu.apply(...['blog', 'wiki'].map((name) => deployment(name, { namespace: 'shop' }, { volumes })));
      writeFileSync(join(eu.folder, 'teams.json'), (await scanEu('--team-label=team', '-o', 'json')).stdout);
      await eu.kubectl(['delete', 'deployment/wiki', '-n', 'shop']);
      const flags = ['--team-label=team', '--baseline=teams.json', '-o', 'html'];
      whole = (await scanEu(...flags)).stdout;
      nearer = (await scanEu(...flags, '--target=1.32')).stdout;
    });
    after(() => browser?.close());
    afterEach(() => page.close());

    async function open(body: string, hash = ''): Promise<void> {
      page = await browser.newPage({ offline: true });
      await page.route(ADDRESS, (route) => route.fulfill({ body, contentType: 'text/html' }));
      await page.goto(ADDRESS + hash);
    }
    const seen = (selector: string) => page.locator(`${selector}:visible`).allInnerTexts();

    it('shows what the address says after Back and Forward', async () => {
      await open(whole);
      await page.locator('.plan a:visible').first().click();
      await page.getByLabel('Team').selectOption('web');
      await page.goBack();
      await page.locator('#filtered').waitFor({ state: 'hidden' });
      expect([page.url(), await page.getByLabel('Team').inputValue()]).to.deep.equal([ADDRESS, '']);
      await page.goForward();
      await page.getByText('filtered (team web)').waitFor();
    });

    it("finds a shared fix's text, and counts and links only what it shows", async () => {
      await open(whole);
      const fix = await page.locator('article:has-text("Pool general") > .fix').first().innerText();
      await page.getByRole('searchbox').fill(fix);
      expect((await seen('.finding')).join()).to.match(/^Pool general, 2 nodes/);
      expect(await seen('.owner > summary .badge'))
        .to.have.length(1)
        .and.match(/^2 (blocker|warning)s$/);
      const links = await page.locator('.plan a:visible').all();
      expect(links).to.have.length(1);
      expect(await page.isVisible((await links[0].getAttribute('href'))!)).to.equal(true);
    });

    it('says what was fixed and since when, and counts it', async () => {
      await open(whole, '#team=web');
      expect((await seen('#fixed')).join()).to.match(/^Fixed since \d+ \w+[^]*shop\/wiki.*gitRepo/i);
      expect((await seen('#filtered')).join()).to.contain('shows 2 of');
    });

    it('offers and counts a team whose findings could not be checked again', async () => {
      await open(nearer);
      await page.getByLabel('Team').selectOption('web');
      await page.getByLabel('Change').selectOption('unverified');
      expect((await seen('#unverified')).join()).to.contain('shop/wiki');
      expect((await seen('#filtered')).join()).to.contain('shows 1 of');
    });

    it('has commands as code under Not checked, and an anchor for each node of a pool', async () => {
      await open(whole);
      expect((await seen('.coverage .plan')).join()).not.to.match(/`|no node of the pool is Ready/);
      expect((await seen('.coverage .plan code')).join()).to.contain('apiaudit check');
      const ids = (await seen('.finding:has-text("Pool general") small')).join().match(/f-\w+/g)!;
      expect(ids).to.have.length(2);
      for (const id of ids) expect(await page.locator(`#${id}`).count()).to.equal(1);
    });
  });

  it('reads saved reports, and names one that is none', async () => {
    writeFileSync(join(eu.folder, 'saved.json'), (await scanEu('-o', 'json')).stdout);
    writeFileSync(join(eu.folder, 'empty.json'), '');
    const { code, stdout, stderr } = await run('fleet', 'saved.json', 'empty.json', '-o', 'markdown');
    expect([code, stderr]).to.deep.equal([2, 'apiaudit: empty.json is not a report: save one with -o json\n']);
    expect(stdout).to.contain('| prod-eu | 1.31 | 2025-11-11 | 1.34 | 1.31 | Blocked |');
  });

  story("has an operator's status as its report", (step) => {
    step("keeps firstSeen through the operator's restart, exports the plan, and prints its status", async () => {
      await installCrds(us);
      await applyPolicy(us, 'upgrade', { targetVersion: '1.34' });
      expect(await run('report', 'upgrade', '--context=prod-us')).to.include({ code: 3 });
      const first = await startOperator(us, ['--no-leader-election']);
      const { generatedAt } = await statusOf(us, 'upgrade').finally(() => first.stop());
      const second = await startOperator(us, ['--no-leader-election']);
      try {
        while ((await auditNow(us, 'upgrade')).generatedAt === generatedAt);
        const { findings } = await reportOf(['report', 'upgrade', `--kubeconfig=${us.kubeconfig}`]);
        expect(findings[0]).to.include({ rule: 'component-config', firstSeen: generatedAt });
        await eventually(async () =>
          expect(
            (await second.metrics()).match(/^apiaudit_(cluster_info|blockers|support_end\w+)\{.*/gm),
          ).to.deep.equal([
            'apiaudit_cluster_info{policy="upgrade",cluster_version="1.32",target_version="1.34",safe_through="1.32"} 1',
            'apiaudit_blockers{policy="upgrade",breaks_in="1.33"} 1',
            'apiaudit_blockers{policy="upgrade",breaks_in="1.34"} 0',
            `apiaudit_support_end_timestamp_seconds{policy="upgrade",supported_by="Kubernetes"} ${Date.parse('2026-02-28') / 1000}`,
          ]),
        );
      } finally {
        await second.stop();
      }
      expect(await run('report', 'upgrade', '--context=prod-us')).to.include({ code: 1 });
      expect(await us.kubectl(['get', 'aap'])).to.match(/SAFE THROUGH +UPGRADE .*\n.* 1.32 /);
    });

    step('prints no Ready from a status that is out of date', async () => {
      const status = { verdict: 'Ready', generatedAt: '2020-01-01T00:00:00Z' };
      await us.kubectl([
        'patch',
        'aap/upgrade',
        '--subresource=status',
        '--type=merge',
        '-p',
        JSON.stringify({ status }),
      ]);
      const { code, stdout } = await run('report', 'upgrade', '--context=prod-us');
      expect(code).to.equal(3);
      expect(stdout)
        .to.match(/^Unknown/)
        .and.contain('Out of date: the last audit is stale');
    });
  });
});
