// Importing KubeConfig loads every generated API client with it: most of a second, and about half of an idle
// operator's memory. This replaces the one module that imports the library with just the parts that it uses.
import { build } from 'esbuild';

const dropUnusedClients = {
  name: 'drop-unused-clients',
  setup(bundler) {
    bundler.onResolve({ filter: /^\./ }, async ({ path, kind, importer, resolveDir, pluginData }) => {
      if (pluginData || !/@kubernetes[\\/]client-node/.test(importer)) return undefined;
      return { ...(await bundler.resolve(path, { kind, resolveDir, pluginData: true })), sideEffects: false };
    });
  },
};

await build({
  entryPoints: ['src/kube/client-node.ts'],
  outfile: 'dist/kube/client-node.js',
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  plugins: [dropUnusedClients],
  // Some of its dependencies are CommonJS.
  banner: { js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);" },
});
