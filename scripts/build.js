// Bundles src into dist, in chunks that each command loads as it needs them. Beside plain `tsc` output,
// this takes most of a second off every start and nearly halves an idle operator's memory.
import { rmSync } from 'node:fs';
import { stderr } from 'node:process';
import asc from 'assemblyscript/asc';
import { build } from 'esbuild';

// These index files would bring in every generated API client, and zod's messages in fifty languages.
const NEEDED_EXPORTS = [
  [/client-node[\\/]dist[\\/]index\.js$/, "export * from './config.js';"],
  [/client-node[\\/]dist[\\/]gen[\\/]index\.js$/, "export * from './configuration.js'; export * from './servers.js';"],
  [/zod[\\/]v4[\\/]locales[\\/]index\.js$/, "export { default as en } from './en.js';"],
];
const onlyNeededExports = {
  name: 'only-needed-exports',
  setup(bundler) {
    for (const [filter, contents] of NEEDED_EXPORTS) bundler.onLoad({ filter }, () => ({ contents }));
  },
};

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: ['src/cli/main.ts'],
  outdir: 'dist/cli',
  bundle: true,
  splitting: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  // These look at their own files or load modules by name.
  external: ['prom-client', 'winston', 'write-file-atomic'],
  plugins: [onlyNeededExports],
  // Some dependencies are CommonJS.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
});

// The scanner leaves no garbage, so it needs neither a collector nor anything from its host.
const flags = '-O3 --enable simd --runtime stub --noAssert --use abort= --outFile dist/line-scanner.wasm';
const { error } = await asc.main(['assembly/line-scanner.ts', ...flags.split(' ')], { stderr });
if (error) throw error;
