import * as fs from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import type { Release } from '../../catalog/release.js';
import { groupBy } from '../../collections/group-by.js';
import { InputError } from '../../errors.js';
import { leavesRepository } from '../../manifests/repository.js';
import { count } from '../../text/prose.js';
import { parseYaml } from '../../yaml/read.js';
import { CHART_FILE, DEPENDENCY_FILES, dependenciesIn, isVendored, type Dependency } from './charts.js';
import { withRemovedApisDenied } from './helm-capabilities.js';
import { reachOf, SCHEMA_FILE, schemasInArchive } from './values-schema.js';

const MAX_ENTRIES = 50_000;
const VALUE = /(?<=\.Values\.)\w+(?:\.\w+)+/g;
const INCLUDED = /(?<=\b(?:include|template)\s{1,9})"[\w./-]+"/g;
const DEFINED = /(?<=\b(?:define|block)\s{1,9})"[\w./-]+"/g;
const REQUIRED = /(?<=(?:\{\{-?|[(|=])\s{0,9})required\s{1,9}(?:"(?:[^"\\\n]|\\.)*"|`[^`]*`)/g;

export interface StageOptions {
  readonly repository: string;
  readonly target: Release;
  readonly offline: boolean;
  /** Makes up the values that the chart marks as `required`, where nobody has given any. */
  readonly fillsRequired: boolean;
  /** Flux puts a release's `valuesFiles` in the place of `values.yaml`. */
  readonly dropsDefaults: boolean;
  /** It gets values besides its own, which may switch any dependency on. */
  readonly hasOtherValues: boolean;
}

/** A copy of a chart that Helm can render as it is, and that holds nothing from outside the repository. */
export class StagedChart {
  /** Links, dependencies and schemas that lead outside the repository, and were left out. */
  readonly outside: string[] = [];
  /** Schemas that were left out, as they refer to a URL or to another file. */
  readonly unappliedSchemas: string[] = [];
  /** Dependencies that an empty chart stands in for. */
  readonly missing: string[] = [];
  /** Helm would refuse the chart itself, as its `charts` folder lacks one. */
  lacksDependencies = false;
  readonly #archives: string[] = [];
  readonly #copy: string;
  readonly #options: StageOptions;
  readonly #included = new Set<string>();
  readonly #defined = new Set<string>();
  /** Such as `redis.auth.enabled`. */
  readonly #valuesRead = new Set<string>();
  readonly #editTemplate: (text: string) => string;
  #entries = 0;
  #mayUseMissing = false;

  constructor(chart: string, copy: string, options: StageOptions) {
    this.#copy = copy;
    this.#options = options;
    this.#editTemplate = withRemovedApisDenied(options.target);
    this.#copyFolder(chart, copy, [], false);
    if (options.dropsDefaults) fs.writeFileSync(join(copy, 'values.yaml'), '');
    if (this.missing.length === 0) return;
    // Values can hold templates too.
    const values = join(copy, 'values.yaml');
    if (fs.existsSync(values)) this.#noteUses(fs.readFileSync(values, 'utf8'));
    // Any of these may be a missing dependency's. In Go, an empty definition never replaces a real one.
    const definitions = [...this.#included].map((name) => `{{ define ${name} }}{{ end }}`);
    fs.mkdirSync(join(copy, 'templates'), { recursive: true });
    fs.writeFileSync(join(copy, 'templates', '_missing-dependencies.tpl'), definitions.join('\n'));
  }

  /** Whether it includes a named template that only a missing dependency can define. */
  get hasBlanks(): boolean {
    return this.#mayUseMissing && [...this.#included].some((name) => !this.#defined.has(name));
  }

  /** The schema in a packed subchart cannot be left out of the copy, so Helm then has to skip all of them. */
  async mayValidateArchives(): Promise<boolean> {
    const allowed = [];
    for (const archive of this.#archives) {
      // Helm would name the fault of a broken archive, unless it reads one that we cannot.
      const schemas = await schemasInArchive(fs.readFileSync(archive)).catch(() => undefined);
      allowed.push(schemas?.every((schema) => this.#mayValidate(archive, schema)) ?? false);
    }
    return allowed.every(Boolean);
  }

  /** Empties a template, so that Helm gets past it. False if that cannot help. */
  blank(template: string): boolean {
    const path = join(this.#copy, template);
    const stats = fs.statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size === 0 || basename(path).startsWith('_')) return false;
    fs.writeFileSync(path, '');
    return true;
  }

  /** `above` holds the real paths of the folders that led here, so that a circle of links or dependencies ends. */
  #copyFolder(from: string, to: string, above: readonly string[], inTemplates: boolean): void {
    const real = fs.realpathSync(from);
    if (above.includes(real)) return;
    fs.mkdirSync(to, { recursive: true });
    for (const name of fs.readdirSync(from).filter((one) => one !== '.git' && one !== 'node_modules')) {
      const [source, copy] = [join(from, name), join(to, name)];
      if (++this.#entries > MAX_ENTRIES) throw new InputError(`it passes the limit of ${count(MAX_ENTRIES, 'file')}`);
      // The notes are never applied, and often check values by means of a dependency.
      if ((inTemplates && name === 'NOTES.txt') || !this.#mayRead(source)) continue;
      const stats = fs.statSync(source);
      if (stats.isDirectory()) this.#copyFolder(source, copy, [...above, real], inTemplates || name === 'templates');
      else if (!stats.isFile()) continue;
      else if (inTemplates) this.#copyTemplate(source, copy);
      else if (name !== SCHEMA_FILE || this.#mayValidate(source, fs.readFileSync(source)))
        fs.copyFileSync(source, copy);
      if (stats.isFile() && name.endsWith('.tgz') && basename(to) === 'charts') this.#archives.push(source);
    }
    if (fs.existsSync(join(to, CHART_FILE))) this.#addDependencies(real, to, [...above, real]);
  }

  #mayRead(path: string): boolean {
    if (!leavesRepository(path, this.#options.repository)) return fs.existsSync(path);
    this.outside.push(path);
    return false;
  }

  /** Helm follows a schema's references wherever they lead. */
  #mayValidate(path: string, schema: Buffer): boolean {
    const { offline } = this.#options;
    const reach = reachOf(new TextDecoder().decode(schema));
    if (reach === 'outside') this.outside.push(path);
    else if (reach === 'relativePath' || (reach === 'url' && offline)) this.unappliedSchemas.push(path);
    else return true;
    return false;
  }

  #copyTemplate(source: string, copy: string): void {
    const text = this.#editTemplate(fs.readFileSync(source, 'utf8'));
    this.#noteUses(text);
    fs.writeFileSync(copy, this.#options.fillsRequired ? text.replace(REQUIRED, 'default "placeholder"') : text);
  }

  #noteUses(template: string): void {
    for (const [name] of template.matchAll(INCLUDED)) this.#included.add(name);
    for (const [name] of template.matchAll(DEFINED)) this.#defined.add(name);
    for (const [path] of template.matchAll(VALUE)) this.#valuesRead.add(path);
  }

  #addDependencies(chart: string, copy: string, above: readonly string[]): void {
    const files = DEPENDENCY_FILES.map((name) => join(copy, name)).filter((path) => fs.existsSync(path));
    const defaults = join(copy, 'values.yaml');
    const values = fs.existsSync(defaults) ? parseYaml(fs.readFileSync(defaults, 'utf8')) : undefined;
    const dependencies = files.flatMap((name) => dependenciesIn({ name, text: fs.readFileSync(name, 'utf8') }, values));
    for (const [index, dependency] of dependencies.entries()) {
      if (isVendored(copy, dependency)) continue;
      this.lacksDependencies ||= copy === this.#copy;
      const to = join(copy, 'charts', `dependency-${index}`);
      const [, path] = /^file:\/\/(.*)/.exec(dependency.repository ?? '') ?? [];
      const from = path === undefined ? undefined : relative('', resolve(chart, path)) || '.';
      if (from !== undefined && this.#mayRead(from)) this.#copyFolder(from, to, above, false);
      if (!fs.existsSync(join(to, CHART_FILE))) this.#standIn(dependency, to);
    }
  }

  #standIn({ name, alias = name, version = '', isEnabled }: Dependency, to: string): void {
    // Helm honours an alias or a condition only if the version fits, and the first one in a range nearly always does.
    const [, major = '0', minor = '0', patch = '0'] = /(\d+)(?:\.(\d+))?(?:\.(\d+(?:-[\w.]+)?))?/.exec(version) ?? [];
    fs.mkdirSync(to, { recursive: true });
    fs.writeFileSync(
      join(to, CHART_FILE),
      JSON.stringify({ apiVersion: 'v2', name, version: `${major}.${minor}.${patch}` }),
    );
    const paths = [...this.#valuesRead].map((path) => path.split('.')).filter(([first]) => first === alias);
    fs.writeFileSync(join(to, 'values.yaml'), JSON.stringify(mapsAlong(paths.map((path) => path.slice(1)))));
    this.missing.push(name);
    this.#mayUseMissing ||= isEnabled || this.#options.hasOtherValues;
  }
}

/** Values in which the end of each path is unset, and can be read without an error. */
function mapsAlong(paths: readonly (readonly string[])[]): object {
  const deeper = paths.filter((path) => path.length > 1);
  const byKey = groupBy(deeper, ([key = '']) => key);
  return Object.fromEntries([...byKey].map(([key, below]) => [key, mapsAlong(below.map((path) => path.slice(1)))]));
}
