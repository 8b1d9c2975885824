import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { CLI } from '../support/cli.js';

describe('the bundle', () => {
  it('keeps the rules and what they need in a few files, as each one slows the start', () => {
    const folder = dirname(CLI);
    const judge = readdirSync(folder).find((name) => name.startsWith('judge-'));
    const chunks = readFileSync(join(folder, String(judge)), 'utf8').match(/chunk-\w+\.js/g);
    expect(chunks).to.have.length.within(1, 8);
  });
});
