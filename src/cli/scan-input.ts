import { POLICY_RESOURCE } from '../api/policy.js';
import { parseSettings, type Settings } from '../api/settings.js';
import { InputError, messageOf } from '../errors.js';
import { Collector } from '../evidence/collect/collector.js';
import type { Crd } from '../evidence/objects.js';
import type { KubeClient } from '../kube/client.js';
import { readObjects } from '../manifests/read.js';
import { readPolicy } from '../sources/stored.js';
import { namesFile } from './file-options.js';

/** `--policy` names a file if there is one, and otherwise a policy in the cluster. */
export async function settingsFrom(policy: string | undefined, client: KubeClient): Promise<Settings> {
  if (policy === undefined) return parseSettings({}, 'the default policy');
  if (namesFile(policy)) return settingsInFile(policy);
  return parseSettings((await readPolicy(client, policy)).spec, `ApiAuditPolicy ${policy}`);
}

export async function settingsInFile(policy: string): Promise<Settings> {
  const [first, ...others] = await readObjects(POLICY_RESOURCE.kind, [policy]);
  if (!first || others.length > 0) throw new InputError(`${policy} must hold exactly one ${POLICY_RESOURCE.kind}`);
  return parseSettings(first.fields.spec, `${policy}: spec`);
}

export async function crdsFrom(paths: readonly string[]): Promise<Crd[]> {
  if (paths.length === 0) return [];
  const collector = new Collector(() => false);
  for (const { fields, location, ...type } of await readObjects('CustomResourceDefinition', paths)) {
    try {
      collector.addFromFile(fields, type, location);
    } catch (error) {
      throw new InputError(`${location.file}:${location.line}: ${messageOf(error)}`);
    }
  }
  if (collector.facts.crds.length === 0) throw new InputError(`${paths.join(', ')}: no CustomResourceDefinition found`);
  return collector.facts.crds;
}
