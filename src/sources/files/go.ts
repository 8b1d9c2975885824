import { LineCounter } from 'yaml';
import type { Location } from '../../api/report.js';
import type { Facts } from '../../evidence/evidence.js';
import type { SourceUse } from '../../evidence/files.js';
import { PRERELEASE_VERSION } from '../../evidence/outdated-versions.js';
import type { InputFile } from '../../manifests/files.js';

const VERSION = String.raw`\d{1,2}(?:alpha|beta)\d{1,2}`;
const COMMENT_OR_LITERAL = /\/\/.*|\/\*[^]*?(?:\*\/|$)|"(?:[^"\\\n]|\\.){0,2000}"|`[^`]*`|'(?:[^'\\]|\\.[^']{0,8})'/g;

const MODULES = '(?:api|client-go|apiextensions-apiserver|kube-aggregator|kubernetes/pkg/apis)';
const IMPORT = new RegExp(
  String.raw`(?:\b(\w{1,99})[ \t]+)?"k8s\.io/${MODULES}(?:/[\w-]+){0,6}?/(\w+)/(v${VERSION})"`,
  'g',
);
/** `.BatchV1beta1().CronJobs(` on a clientset, or `.Batch().V1beta1().CronJobs(` on an informer factory. */
const CALL = new RegExp(String.raw`\.\s*([A-Z][a-z]+)(?:\(\)\s*\.\s*)?V(${VERSION})\(\)(?:\s*\.\s*(\w+))?`, 'g');
const GROUP_VERSION_LITERAL = new RegExp(
  String.raw`\bGroup:\s*"([a-z]+)(?:\.[a-z.]*k8s\.io)?",\s*Version:\s*"(v${VERSION})"(?:,\s*(?:Kind|Resource):\s*"(\w+)")?`,
  'g',
);
/** Volcano's client makes the very same calls, so these count only beside an import of Kubernetes' own package. */
const SHARED_WITH_OTHER_CLIENTS = new Set(['Scheduling/v1beta1/PodGroups']);
const WEBHOOK_MARKER = /^[ \t]*\/\/[ \t]*\+kubebuilder:webhook:(.*)/gm;
const CRD_GENERATION = /^\/\/go:generate .*\bcrdVersions=\{?(?:v1[,;])?v1beta1/gm;

const CONTROLLER_RUNTIME = /^[ \t]*(?:require[ \t]+)?sigs\.k8s\.io\/controller-runtime[ \t]+(v\S+)[ \t]*(?:\/\/.*)?$/m;
const CONTROLLER_RUNTIME_REPLACED =
  /^[ \t]*(?:replace[ \t]+)?sigs\.k8s\.io\/controller-runtime[ \t].*=>.*[ \t](v\d\S+)/m;

/** Patterns, not a compiler: it finds what is spelt out, outside comments. */
export function collectGoSource(file: InputFile, facts: Facts): void {
  if (!/v\d+(alpha|beta)\d|\+kubebuilder:webhook/i.test(file.text)) return;
  const locate = locatorOf(file);
  const code = file.text.replace(COMMENT_OR_LITERAL, (text) => (text.startsWith('/') ? ' '.repeat(text.length) : text));
  const add = (via: SourceUse['via'], offset: number, groupLabel: string, version: string, names: string[]): void => {
    const lowered = [...new Set(names.map((name) => name.toLowerCase()))];
    facts.sourceUses.push({ location: locate(offset), via, groupLabel, version, names: lowered });
  };

  const selectors = selectorsIn(code);
  const imported = new Set<string>();
  for (const { index, 1: alias, 2: group = '', 3: version = '' } of code.matchAll(IMPORT)) {
    imported.add(`${group}/${version}`);
    add('import', index, group, version, [...(selectors.get(alias && alias !== 'import' ? alias : version) ?? [])]);
  }
  for (const { index, 0: text, 1: group = '', 2: version = '', 3: resource } of code.matchAll(CALL)) {
    const isShared = SHARED_WITH_OTHER_CLIENTS.has(`${group}/v${version}/${resource ?? ''}`);
    if (isShared && !imported.has(`${group.toLowerCase()}/v${version}`)) continue;
    add('call', index + text.indexOf(group), group.toLowerCase(), `v${version}`, resource ? [resource] : []);
  }
  for (const { index, 1: group = '', 2: version = '', 3: name } of code.matchAll(GROUP_VERSION_LITERAL)) {
    add('literal', index, group, version, name ? [name] : []);
  }
  for (const { index } of file.text.matchAll(CRD_GENERATION)) add('marker', index, 'apiextensions', 'v1beta1', []);
  for (const { index, 1: text = '' } of file.text.matchAll(WEBHOOK_MARKER)) {
    const argument = (name: string): string[] => markerArgument(text, name);
    if (argument('webhookVersions').includes('v1beta1')) {
      const kind = `${argument('mutating').includes('true') ? 'Mutating' : 'Validating'}WebhookConfiguration`;
      add('marker', index, 'admissionregistration', 'v1beta1', [kind]);
    } else if (argument('sideEffects').length === 0 || !argument('admissionReviewVersions').includes('v1')) {
      facts.oldTooling.push({ location: locate(index), what: 'webhookMarker' });
    }
    if (!argument('versions').every((version) => PRERELEASE_VERSION.test(version))) continue;
    for (const group of argument('groups').filter((name) => !name.includes('.') || name.endsWith('.k8s.io'))) {
      for (const version of argument('versions'))
        add('marker', index, group.replace(/\..*/, ''), version, argument('resources'));
    }
  }
}

export function collectGoModule(file: InputFile, facts: Facts): void {
  const match = CONTROLLER_RUNTIME_REPLACED.exec(file.text) ?? CONTROLLER_RUNTIME.exec(file.text);
  const version = match?.[1] ?? '';
  // v0.0.0 is how Go names a commit, or a module that is replaced by a folder: either says nothing of its age.
  if (!match || !/^v0\.[1-6]\./.test(version)) return;
  facts.oldTooling.push({ location: locatorOf(file)(match.index), what: 'controllerRuntime', version });
}

/** For each package name, the exported identifiers that follow it. */
function selectorsIn(code: string): Map<string, Set<string>> {
  const selectors = new Map<string, Set<string>>();
  for (const [, name = '', identifier = ''] of code.matchAll(/\b(\w+)\.([A-Z]\w*)/g)) {
    selectors.set(name, (selectors.get(name) ?? new Set<string>()).add(identifier));
  }
  return selectors;
}

/** A marker's lists are written `a;b` or `{a,b}`. */
function markerArgument(marker: string, name: string): string[] {
  const value = new RegExp(String.raw`(?:^|,)\s*${name}=(\{[^}]*\}|[^,]*)`).exec(marker)?.[1] ?? '';
  return value.split(/[\s{};,"]+/).filter(Boolean);
}

function locatorOf({ name: file, text }: InputFile): (offset: number) => Location {
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
  return (offset) => ({ file, line: lines.linePos(offset).line });
}
