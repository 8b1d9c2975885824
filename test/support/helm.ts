import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { toolPath } from './binaries.js';
import type { ControlPlane } from './control-plane.js';
import { output } from './processes.js';

export interface HelmOptions {
  readonly major?: 3 | 4;
  readonly driver?: 'secret' | 'configmap';
}

export function helm(plane: ControlPlane, args: string[], { major = 3, driver = 'secret' }: HelmOptions = {}) {
  const home = join(plane.folder, `helm-${plane.release}`);
  const env = {
    HELM_DRIVER: driver,
    HELM_CACHE_HOME: home,
    HELM_CONFIG_HOME: home,
    HELM_DATA_HOME: home,
    KUBECACHEDIR: home,
  };
  return output(toolPath(`helm${major}`), [`--kubeconfig=${plane.kubeconfig}`, ...args], { env });
}

/** Installs or upgrades a release whose chart renders these objects. `files` adds to the chart, by path. */
export function deployChart(
  plane: ControlPlane,
  release: string,
  objects: object[],
  options: HelmOptions & { files?: Record<string, object>; flags?: string[] } = {},
) {
  const chart = mkdtempSync(join(plane.folder, 'chart-'));
  const files = {
    'Chart.yaml': { apiVersion: 'v2', name: release, version: '1.0.0' },
    ...Object.fromEntries(objects.map((object, index) => [`templates/${index}.yaml`, object])),
    ...options.files,
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(chart, path)), { recursive: true });
    writeFileSync(join(chart, path), stringify(content));
  }
  return helm(plane, ['upgrade', '--install', release, chart, ...(options.flags ?? [])], options);
}
