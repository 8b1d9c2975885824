import { expect } from 'chai';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { generatedFiles } from '../../scripts/generated-files.js';
import { RULES } from '../../src/rules/index.js';
import { apiaudit, ROOT } from '../support/cli.js';

interface Schema {
  description?: string;
  properties?: Record<string, Schema>;
  items?: Schema;
}

function undescribed({ properties = {} }: Schema, prefix = ''): string[] {
  return Object.entries(properties).flatMap(([name, field]) => [
    ...(field.description ? [] : [prefix + name]),
    ...undescribed(field.items ?? field, `${prefix}${name}.`),
  ]);
}

describe('generated files', () => {
  for (const [path, content] of Object.entries(generatedFiles())) {
    it(`${path} is what \`npm run generate\` writes`, () => {
      expect(readFileSync(ROOT + path, 'utf8')).to.equal(content);
    });
    if (!path.startsWith('crds/')) continue;
    it(`${path} describes every field`, () => {
      expect(undescribed(parse(content).spec.versions[0].schema.openAPIV3Schema)).to.deep.equal([]);
    });
  }
});

describe('apiaudit explain', () => {
  const explained = async (topic: string) => (await apiaudit(['explain', topic])).stdout.replace(/\s+/g, ' ');

  it("prints a rule's explanation", async () => {
    expect(await explained(RULES[0].name)).to.contain(RULES[0].why);
  });
  it('says when an API goes, and since when its replacement is served', async () => {
    expect(await explained('batch/v1beta1')).to.contain('removed in 1.25. Use batch/v1 (served from 1.21).');
  });
  it('suggests what a typo meant', async () => {
    const { code, stderr } = await apiaudit(['explain', 'drain-bloked']);
    expect(code).to.equal(2);
    expect(stderr).to.contain('did you mean drain-blocked?');
  });
});
