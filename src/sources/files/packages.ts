import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { groupBy } from '../../collections/group-by.js';
import { isTemplated } from '../../manifests/broken-files.js';
import { causeOf, findFiles, type InputFile, type Selection } from '../../manifests/files.js';
import { editsObjects, isKustomizationFile, Kustomizations, patchFilesOf } from '../../manifests/kustomizations.js';
import type { Kustomization } from '../../manifests/kustomizations.js';
import type { ManifestObject } from '../../manifests/objects.js';
import { isWithin, repositoriesOf, repositoryOf } from '../../manifests/repository.js';
import { CHART_FILE, localChartIn, type LocalChart } from './charts.js';
import { droppedFrom } from './dropped-objects.js';
import { hasVariables } from './flux-variables.js';
import type { Omissions } from './omissions.js';
import { localPathOf, locateRelease, type GitRelease, type LocalRelease } from './releases.js';
import { RenderFailure } from './render-failures.js';
import { BUILD_NAME, NotRenderable, OutOfTime, type Rendered, type Renderer } from './render.js';
import { builtObjectsOf, type BuiltObject } from './source-map.js';

type Scope = Pick<Selection, 'exclude' | 'within'>;

/** The Helm charts and Kustomize overlays among some paths, whose files say little until they are rendered. */
export class Packages {
  readonly charts: readonly LocalChart[];
  readonly #paths: readonly string[];
  readonly #scope: Scope;
  readonly #kustomizations: Kustomizations;
  /** By absolute folder. */
  readonly #rendered = new Set<string>();
  readonly #builtPaths = new Set<string>();
  readonly #dropped = new Map<string, (object: ManifestObject) => boolean>();
  /** By absolute folder, or by the release whose values were given. */
  readonly #failures = new Map<string | GitRelease, unknown>();
  readonly #renderedReleases = new Set<GitRelease>();
  /** The absolute folders that Flux or Argo CD deploy as they are. */
  readonly #deployed = new Set<string>();
  #repositories?: Promise<Packages>;

  static async find(paths: readonly string[], scope: Scope): Promise<Packages> {
    const wanted = (path: string): boolean => basename(path) === CHART_FILE || isKustomizationFile(path);
    return new Packages(await findFiles(paths, { wanted, ...scope }), paths, scope);
  }

  private constructor(files: readonly InputFile[], paths: readonly string[], scope: Scope) {
    this.charts = files.flatMap((file) => localChartIn(file) ?? []);
    this.#kustomizations = new Kustomizations(files.filter(({ name }) => isKustomizationFile(name)));
    this.#paths = paths;
    this.#scope = scope;
  }

  async render(renderer: Renderer): Promise<Rendered[]> {
    const charts = this.charts
      .filter(({ isLibrary }) => !isLibrary)
      .map(({ folder }) => this.#attempt(resolve(folder), this.#renderChart(folder, renderer)));
    const [outputs, built] = await Promise.all([Promise.all(charts), this.#buildOverlays(renderer)]);
    return [...outputs.filter((output) => output !== undefined), ...built];
  }

  async renderReleases(releases: readonly GitRelease[], renderer: Renderer): Promise<Rendered[]> {
    const tried = new Set(this.#overlays());
    for (const release of releases.filter(({ obstacle }) => obstacle === undefined)) {
      const folder = localPathOf(release, this.#repositoryOf(release.file));
      if (folder !== undefined) this.#deployed.add(resolve(folder));
    }
    // A base that is deployed by itself does not get the patches of the overlays above it.
    const bases = this.#overlays()
      .filter((each) => !tried.has(each))
      .map(async (base) => (await this.#build(base, renderer)) ?? []);
    const outputs = releases.map(async (release) => {
      const local = this.#locate(release);
      if (typeof local !== 'object') return [];
      const { charts } = await this.#wholeRepositories();
      if (!charts.some(({ folder }) => resolve(folder) === resolve(local.folder))) return [];
      const output = await this.#attempt(release, renderer.chart(local));
      if (output && !output.failure) this.#renderedReleases.add(release);
      return output ?? [];
    });
    return (await Promise.all([...bases, ...outputs])).flat();
  }

  /** A chart that refuses its defaults often has working values in `ci`, where chart-testing looks for them. */
  async #renderChart(folder: string, renderer: Renderer): Promise<Rendered> {
    const chart = { folder, repository: this.#repositoryOf(folder) };
    const withDefaults = renderer.chart({ ...chart, valueFiles: [] });
    const isWhole = (rendering: Promise<Rendered>): Promise<boolean> =>
      rendering.then(
        ({ failure }) => !failure,
        () => false,
      );
    if (await isWhole(withDefaults)) return withDefaults;
    const wanted = (path: string): boolean => path.endsWith('values.yaml');
    for (const { name } of await findFiles([join(folder, 'ci')], { wanted, ...this.#scope })) {
      const rendering = renderer.chart({ ...chart, valueFiles: [name] });
      if (await isWhole(rendering)) return rendering;
    }
    return withDefaults;
  }

  async #buildOverlays(renderer: Renderer): Promise<Rendered[]> {
    const resources = new Set<string>();
    const builds = this.#overlays().map(async (overlay) => {
      const output = await this.#build(overlay, renderer);
      if (!output) return [];
      const tree = this.#kustomizations.treeOf(overlay);
      const folders = new Set(tree.map((member) => member.folder));
      const isFile = (path: string): boolean => !folders.has(path) && /\.\w+$/.test(path) && existsSync(path);
      for (const path of this.#kustomizations.resourcesOf(overlay).filter(isFile)) resources.add(path);
      for (const path of tree.flatMap(patchFilesOf).filter(isFile)) this.#builtPaths.add(path);
      return [output];
    });
    const outputs = (await Promise.all(builds)).flat();
    const built: BuiltObject[] = outputs.flatMap(builtObjectsOf);
    const builtByFile = groupBy(built, ({ file }) => (existsSync(file) ? realpathSync(file) : file));
    // An overlay that was not built may deploy a file without the patches of those that were.
    const unbuilt = this.#roots().filter(({ folder }) => !this.#rendered.has(folder));
    for (const path of unbuilt.flatMap((overlay) => this.#kustomizations.resourcesOf(overlay))) resources.delete(path);
    for (const path of resources) {
      const isDropped = await droppedFrom(path, builtByFile);
      if (isDropped) this.#dropped.set(path, isDropped);
      else this.#builtPaths.add(path);
    }
    return outputs;
  }

  #build(overlay: Kustomization, renderer: Renderer): Promise<Rendered | undefined> {
    const folder = folderOf(overlay);
    return this.#attempt(overlay.folder, renderer.overlay(folder, this.#repositoryOf(folder)));
  }

  /** Whether a file went into an overlay, so that reading it as well would judge its objects twice. */
  isBuilt(path: string): boolean {
    return this.#builtPaths.has(resolve(path));
  }

  /** For a file that overlays include: a test for its objects that no build kept, which are judged from the file. */
  droppedFrom(path: string): ((object: ManifestObject) => boolean) | undefined {
    return this.#dropped.get(resolve(path));
  }

  /** The chart that renders a file: one of its templates, CRDs or subcharts, or a file that a template fills in. */
  chartOf({ name, text }: InputFile): (LocalChart & { isTemplate: boolean }) | undefined {
    const [chart] = this.charts
      .filter(({ folder }) => isWithin(folder, name))
      .sort((left, right) => resolve(right.folder).length - resolve(left.folder).length);
    if (!chart) return undefined;
    const parts = relative(chart.folder, name).split(sep);
    const isTemplate = parts.includes('templates') || isTemplated(text);
    return isTemplate || parts[0] === 'crds' || parts[0] === 'charts' ? { ...chart, isTemplate } : undefined;
  }

  /** Gives a test of whether some overlay, anywhere in the repository, may change a file or a build's output. */
  async patchedFiles(): Promise<(file: string) => boolean> {
    const around = (await this.#wholeRepositories()).#kustomizations;
    const patched = new Set(around.all.filter(editsObjects).flatMap((overlay) => around.resourcesOf(overlay)));
    // An overlay named on the command line is taken to be deployed as it is, whatever else builds on it.
    for (const each of around.all) if (this.#isNamed(each) && around.isOverlay(each)) patched.delete(each.folder);
    return (file) => patched.has(resolve(file.endsWith(BUILD_NAME) ? dirname(file) : file));
  }

  /** Notes each chart, overlay and release that was not rendered, and why. `piped` has the charts that were piped in. */
  account(omissions: Omissions, piped: ReadonlySet<string>, releases: readonly GitRelease[]): void {
    const fail = (what: string, error: unknown): void => {
      const [lead, cause] = [`${what}: cannot be rendered: `, causeOf(error)];
      if (error instanceof OutOfTime) {
        omissions.fail(`${cause}, so some charts or overlays were left out`, 'Raise --timeout, or try --offline.');
      } else {
        omissions.fail(lead + cause, undefined, lead + (error instanceof RenderFailure ? error.key : cause));
      }
    };
    for (const { name, folder, isLibrary } of this.charts) {
      // A chart may well refuse its default values, when every release sets those that it requires.
      if (isLibrary || this.#rendered.has(resolve(folder)) || piped.has(name)) continue;
      const error = this.#failures.get(resolve(folder));
      if (error) fail(folder, error);
      omissions.leaveOut('Chart', folder, error ? 'it cannot be rendered in full' : 'it needs --render');
    }
    const roots = new Set(this.#roots());
    for (const overlay of this.#overlays().filter(({ folder }) => !this.#rendered.has(folder))) {
      const error = this.#failures.get(overlay.folder);
      const isFault = error !== undefined && !(error instanceof NotRenderable);
      // A middle overlay is often incomplete alone, so it is no error if that fails to build.
      if (isFault && (roots.has(overlay) || error instanceof OutOfTime)) fail(folderOf(overlay), error);
      const reason = isFault ? 'it does not build by itself' : error ? causeOf(error) : 'it needs --render';
      omissions.leaveOut('Overlay', folderOf(overlay), reason, undefined, error !== undefined);
    }
    for (const release of releases.filter((one) => !this.#renderedReleases.has(one))) {
      const [local, error] = [this.#locate(release), this.#failures.get(release)];
      if (local === undefined) continue;
      const lacksVariables = error !== undefined && hasVariables(release.values);
      if (typeof local === 'object' && error && !lacksVariables)
        fail(`${local.folder}, for ${release.object} in ${release.file}`, error);
      const unrendered = lacksVariables ? 'its values need variables from the cluster' : undefined;
      const reason =
        typeof local === 'string' ? local : (unrendered ?? `${local.folder} was not rendered with its values`);
      omissions.leaveOut('Deployment', release.object, reason, release.file, true);
    }
  }

  /** What to build. An overlay that another includes counts too, as production does when a preview builds on it. */
  #overlays(): Kustomization[] {
    const roots = new Set(this.#roots());
    return this.#kustomizations.all.filter((each) => roots.has(each) || this.#kustomizations.isOverlay(each));
  }

  /** The kustomizations that are surely meant to build by themselves. */
  #roots(): Kustomization[] {
    const top = new Set(this.#kustomizations.top());
    const isDeployed = ({ folder, fields }: Kustomization): boolean =>
      fields.kind !== 'Component' && this.#deployed.has(folder);
    return this.#kustomizations.all.filter(
      (each) => top.has(each) || this.#kustomizations.isCircular(each) || this.#isNamed(each) || isDeployed(each),
    );
  }

  #isNamed({ folder, file, fields }: Kustomization): boolean {
    const names = [folder, resolve(file.name)];
    return fields.kind !== 'Component' && this.#paths.some((path) => names.includes(resolve(path)));
  }

  #locate(release: GitRelease): LocalRelease | string | undefined {
    return locateRelease(release, this.#repositoryOf(release.file));
  }

  #repositoryOf(path: string): string {
    return repositoryOf(this.#paths.find((given) => isWithin(given, path) || isWithin(path, given)) ?? '.');
  }

  #wholeRepositories(): Promise<Packages> {
    return (this.#repositories ??= Packages.find(repositoriesOf(this.#paths), this.#scope));
  }

  async #attempt(key: string | GitRelease, rendering: Promise<Rendered>): Promise<Rendered | undefined> {
    try {
      const output = await rendering;
      if (output.failure) this.#failures.set(key, output.failure);
      else this.#rendered.add(resolve(output.folder));
      return output;
    } catch (error) {
      this.#failures.set(key, error);
      return undefined;
    }
  }
}

function folderOf({ file }: Kustomization): string {
  return dirname(file.name);
}
