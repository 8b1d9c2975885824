import { expect } from 'chai';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { stringify } from 'yaml';
import { loadContext } from '../../src/kube/kubeconfig.js';

describe('a kubeconfig', () => {
  const folder = mkdtempSync(join(tmpdir(), 'apiaudit-'));
  const original = process.env.KUBECONFIG;
  const write = (name: string, port: number, save = (text: string) => text) => {
    const config = {
      'current-context': name,
      contexts: [{ name, context: { cluster: 'shared', user: name } }],
      clusters: [{ name: 'shared', cluster: { server: `https://127.0.0.1:${port}` } }],
      users: [{ name, user: { tokenFile: 'token' } }],
    };
    writeFileSync(join(folder, name), save(stringify(config)));
    return join(folder, name);
  };
  after(() => {
    if (original === undefined) delete process.env.KUBECONFIG;
    else process.env.KUBECONFIG = original;
    rmSync(folder, { recursive: true });
  });

  it('is merged as kubectl does: the first to define a name wins, and missing files are passed over', async () => {
    process.env.KUBECONFIG = [join(folder, 'missing'), write('first', 1), write('second', 2)].join(delimiter);
    expect((await loadContext({})).name).to.equal('first');
    expect((await loadContext({ context: 'second' })).cluster.server).to.equal('https://127.0.0.1:1');
    expect(await loadContext({ context: 'third' }).catch((error) => error.message)).to.contain(
      'has no context "third"',
    );
  });

  it('is read when saved on Windows, with its paths relative to itself', async () => {
    const kubeconfig = write('windows', 3, (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`);
    expect((await loadContext({ kubeconfig })).user.tokenFile).to.equal(join(folder, 'token'));
  });
});
