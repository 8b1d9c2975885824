import { expect } from 'chai';
import { KubeClient } from '../../src/kube/client.js';
import { Credentials } from '../../src/kube/credentials.js';

const server = 'https://127.0.0.1:1';

describe('a credential plugin', () => {
  it('is not quoted when it prints a bare token in place of JSON', async () => {
    const exec = { command: process.execPath, args: ['-e', 'console.log("hunter2")'] };
    const credentials = new Credentials(async () => ({ name: 'any', cluster: { server }, user: { exec } }));
    expect(await credentials.options().catch((error) => error.message)).to.equal(
      'cannot load credentials: the credential plugin did not print JSON',
    );
  });

  it('does not hold up a cancelled request by never answering', async () => {
    const client = new KubeClient(server, { options: () => new Promise(() => undefined), forget() {} });
    const controller = new AbortController();
    const request = client.text({ path: '/version', signal: controller.signal });
    controller.abort(new Error('took too long'));
    expect(await request.catch((error) => error.message)).to.equal('took too long');
  });
});
