import { readFile } from 'node:fs/promises';
import { Agent } from 'node:http';
import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node';
import { InputError, messageOf } from '../errors.js';
import { MINUTE } from '../text/duration.js';
import { truncate } from '../text/prose.js';
import type { KubeContext } from './kubeconfig.js';

const MAX_AGE = MINUTE;

/** Request options for one context, renewed every minute so that rotated tokens and certificates are picked up. */
export class Credentials {
  readonly #reload: () => Promise<KubeContext>;
  #current?: { options: Promise<RequestOptions>; loadedAt: number };
  #loaded?: { source: string; config: KubeConfig };

  constructor(reload: () => Promise<KubeContext>) {
    this.#reload = reload;
  }

  options(): Promise<RequestOptions> {
    if (!this.#current || Date.now() - this.#current.loadedAt > MAX_AGE) {
      const options = this.#load().catch((error: unknown) => {
        this.forget();
        // The parser's own message quotes the plugin's output, which may be a token.
        const cause = error instanceof SyntaxError ? 'the credential plugin did not print JSON' : messageOf(error);
        throw new InputError(`cannot load credentials: ${truncate(cause.trim(), 300)}`);
      });
      this.#current = { options, loadedAt: Date.now() };
    }
    return this.#current.options;
  }

  /** Makes the next request load afresh, as after the server refused these credentials. */
  forget(): void {
    this.#current = undefined;
    this.#loaded = undefined;
  }

  async #load(): Promise<RequestOptions> {
    const options: RequestOptions = {};
    await (await this.#config()).applyToHTTPSOptions(options);
    // The library's agent closes every connection, and a TLS handshake costs more than most of our requests.
    if (options.agent instanceof Agent) Object.assign(options.agent, { keepAlive: true });
    return options;
  }

  async #config(): Promise<KubeConfig> {
    const { cluster, user } = await this.#reload();
    // The library ignores `tokenFile`.
    const token = typeof user.tokenFile === 'string' ? (await readFile(user.tokenFile, 'utf8')).trim() : user.token;
    const source = JSON.stringify({
      'current-context': 'chosen',
      contexts: [{ name: 'chosen', context: { cluster: 'chosen', user: 'chosen' } }],
      clusters: [{ name: 'chosen', cluster }],
      users: [{ name: 'chosen', user: { ...user, token } }],
    });
    // Kept while nothing changes, because it holds an exec plugin's token until that expires.
    if (this.#loaded?.source !== source) {
      this.#loaded = { source, config: new KubeConfig() };
      this.#loaded.config.loadFromString(source);
    }
    return this.#loaded.config;
  }
}
