// Bundles src into dist, in chunks that each command loads as it needs them. Beside plain `tsc` output,
// this takes most of a second off every start and nearly halves an idle operator's memory.
import { rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { stderr } from 'node:process';
import asc from 'assemblyscript/asc';
import { bundle } from './bundle.js';

// esbuild makes a chunk for each set of `import()`s that share a module, and one command would open fifty files.
// So each `import()` also asks for the modules that most commands need, which then stay together.
const COMMON_MODULES = ['cli/program.js', 'api/settings.js', 'audit/judge.js'];
const fewerChunks = {
  name: 'fewer-chunks',
  setup(bundler) {
    bundler.onResolve({ filter: /^\./ }, ({ kind, importer, resolveDir, path }) =>
      kind === 'dynamic-import' && relative('.', importer).startsWith('src')
        ? { namespace: 'lazy', path: relative('.', join(resolveDir, path)) }
        : undefined,
    );
    bundler.onLoad({ namespace: 'lazy', filter: /./ }, ({ path }) => ({
      resolveDir: '.',
      contents: [
        ...COMMON_MODULES.map((module) => `import './src/${module}';`),
        `export * from ${JSON.stringify(`./${path}`)};`,
      ].join('\n'),
    }));
  },
};

rmSync('dist', { recursive: true, force: true });
const licences = await bundle({
  entryPoints: { main: 'src/cli/main.ts', index: 'src/index.ts' },
  outdir: 'dist/cli',
  splitting: true,
  format: 'esm',
  plugins: [fewerChunks],
  // Some dependencies are CommonJS.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  define: { __filename: 'import.meta.url' },
});
writeFileSync('dist/THIRD-PARTY.txt', licences);

// The scanner leaves no garbage, so it needs neither a collector nor anything from its host.
const flags = '-O3 --enable simd --runtime stub --noAssert --use abort= --outFile dist/line-scanner.wasm';
const { error } = await asc.main(['assembly/line-scanner.ts', ...flags.split(' ')], { stderr });
if (error) throw error;
