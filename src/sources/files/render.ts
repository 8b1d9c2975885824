import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { availableParallelism, devNull } from 'node:os';
import { join, relative } from 'node:path';
import PQueue from 'p-queue';
import { formatRelease, type Release } from '../../catalog/release.js';
import { InputError } from '../../errors.js';
import { MAX_FILE_MIB } from '../../manifests/files.js';
import { Workspace } from '../../processes/workspace.js';
import { formatDuration, MINUTE } from '../../text/duration.js';
import { shellCommand } from '../../text/escape.js';
import { listOf } from '../../text/prose.js';
import { servedApis, withApiVersionsFilledIn } from './helm-capabilities.js';
import type { Omissions } from './omissions.js';
import { OverlayInputs } from './overlay-inputs.js';
import type { GitRelease, LocalRelease } from './releases.js';
import {
  failedTemplateIn,
  helmFailure,
  KEYED_DEPENDENCIES,
  keyedCauseOf,
  kustomizeFailure,
  NEEDS_PLUGIN,
  RenderFailure,
} from './render-failures.js';
import { StagedChart } from './stage-chart.js';

export const BUILD_NAME = '<kustomize build>';

const TIME_FOR_ONE = 2 * MINUTE;
export const TIME_FOR_ALL = 5 * MINUTE;
const MEMORY_MIB = 1024;
const RELEASE_NAME = /^[a-z\d]([-.a-z\d]{0,51}[a-z\d])?$/;
/** No cluster, no plugin that a chart could ask for, and no prompt for the password of a remote base. */
const ENVIRONMENT = { KUBECONFIG: devNull, HELM_NO_PLUGINS: '1', GIT_TERMINAL_PROMPT: '0' };

export interface RenderOptions {
  readonly target: Release;
  /** Nothing is fetched. */
  readonly offline?: boolean;
  /** For all rendering together, in milliseconds. */
  readonly timeout?: number;
}

/** What a chart or an overlay renders to. */
export interface Rendered {
  readonly kind: 'Chart' | 'Kustomization';
  readonly folder: string;
  /** Stands for a file name until findings are traced to their sources. */
  readonly name: string;
  readonly text: string;
  /** The folder that Kustomize's origin annotations are relative to. */
  readonly originsFrom?: string;
  /** Whose values a chart was given. */
  readonly managedBy?: GitRelease['managedBy'];
  /** Why some templates of a chart are missing from the text. */
  readonly failure?: InputError;
  /** What the named templates of a missing dependency would have written is blank. */
  readonly hasBlanks?: boolean;
}

/** It cannot be rendered here, but nothing is wrong with it, and its own files can be judged as they are written. */
export class NotRenderable extends InputError {}

/** The time for all rendering was up before its turn, or during it. */
export class OutOfTime extends InputError {}

/** Runs Helm and Kustomize, a few at a time, on nothing from outside the repository. */
export class Renderer {
  readonly #workspace = new Workspace();
  readonly #queue = new PQueue({ concurrency: Math.min(availableParallelism(), 8) });
  readonly #options: Required<RenderOptions>;
  readonly #omissions: Omissions;
  readonly #deadline: number;
  #jobs = 0;
  #kustomize?: Promise<[program: string, verb: string]>;

  constructor({ target, offline = false, timeout = TIME_FOR_ALL }: RenderOptions, omissions: Omissions) {
    this.#options = { target, offline, timeout };
    this.#omissions = omissions;
    this.#deadline = Date.now() + timeout;
  }

  /** With its default values and `valueFiles`, or as a release would. */
  chart({ folder, repository, valueFiles, release }: LocalRelease): Promise<Rendered> {
    return this.#inScratchFolder(async (scratch) => {
      const { target, offline } = this.#options;
      const copy = join(scratch, 'chart');
      const dropsDefaults = release?.replacesDefaults ?? false;
      const staged = new StagedChart(folder, copy, {
        repository,
        target,
        offline,
        fillsRequired: !release,
        dropsDefaults,
        hasOtherValues: release !== undefined || valueFiles.length > 0,
      });
      const mayValidate = await staged.mayValidateArchives();
      for (const path of staged.outside) this.#omissions.refuse(path);
      for (const path of staged.unappliedSchemas)
        this.#omissions.leaveOut('Schema', path, 'it refers to another schema');
      // Claim a late patch release, so that a kubeVersion such as `>=1.30.2` is met.
      const version = `--kube-version=${formatRelease(target)}.99`;
      const args = [
        ...['template', copy, '--include-crds', version, `--api-versions=${servedApis(target).join()}`],
        ...(mayValidate ? [] : ['--skip-schema-validation']),
        ...flagsOf(valueFiles, release, scratch),
      ];
      const byHand = shellCommand('helm', 'template', folder, version, ...valueFiles.map((file) => `--values=${file}`));
      const inline = release && (release.values ?? release.parameters[0]) ? ', adding its inline values' : '';
      const first =
        staged.missing.length > 0 ? `fetch ${listOf(staged.missing)} with \`helm dependency build\` and ` : '';
      const purpose = release ? ` for ${release.object} in ${release.file}`.replace(/[<>]/g, '') : '';
      const name = release ? `${folder}/<helm template${purpose}>` : join(folder, '<helm template>');

      const { hasBlanks } = staged;
      if (hasBlanks)
        this.#omissions.leaveOut('Chart', folder, 'the parts that a missing dependency writes', undefined, true);

      let failure: InputError | undefined;
      for (;;) {
        const { succeeded, stdout, stderr } = await this.#run('helm', args, scratch);
        if (succeeded) {
          const text = hasBlanks ? withApiVersionsFilledIn(stdout, target) : stdout;
          return { kind: 'Chart', folder, name, text, managedBy: release?.managedBy, failure, hasBlanks };
        }
        failure ??= new RenderFailure(
          `${helmFailure(stderr, folder)}; to see more, ${first}run: ${byHand}${inline}`,
          staged.lacksDependencies ? KEYED_DEPENDENCIES : keyedCauseOf('helm', stderr),
          byHand + inline,
        );
        // One template that needs a missing dependency must not hide what the others hold.
        const template = staged.missing.length > 0 ? failedTemplateIn(stderr) : undefined;
        if (!template || !staged.blank(template.path)) throw failure;
      }
    });
  }

  /** Built through a kustomization of our own, which asks where each object came from. */
  overlay(folder: string, repository: string): Promise<Rendered> {
    return this.#inScratchFolder(async (wrapper) => {
      const inputs = new OverlayInputs(folder, repository);
      const { outside, remote, faults, obstacles, needsPlugin, hasBuiltPlugins } = inputs;
      for (const path of outside) this.#omissions.refuse(path);
      if (outside.length > 0) throw new NotRenderable('it reaches outside the repository');
      const [program, verb] = await (this.#kustomize ??= this.#findKustomize());
      const failure = (message: string, cause: string): RenderFailure =>
        new RenderFailure(message, cause, shellCommand(program, verb, folder));
      if (faults[0] !== undefined) throw failure(faults[0], needsPlugin ? NEEDS_PLUGIN : `${program} failed`);
      if (this.#options.offline && remote.length > 0) {
        for (const url of remote) this.#omissions.leaveOut('RemoteBase', url, 'it was not fetched', folder);
        throw new NotRenderable('it has a remote base');
      }
      if (obstacles[0] !== undefined) throw new NotRenderable(obstacles[0]);

      const resources = [relative(wrapper, realpathSync(folder))];
      writeFileSync(
        join(wrapper, 'kustomization.yaml'),
        JSON.stringify({ resources, buildMetadata: ['originAnnotations'] }),
      );
      // Like Flux, let it read any file of the repository, unless some paths could not be checked.
      const flags = hasBuiltPlugins ? [] : ['--load-restrictor=LoadRestrictionsNone'];
      const { succeeded, stdout: text, stderr } = await this.#run(program, [verb, wrapper, ...flags], wrapper);
      if (!succeeded) {
        const byHand = shellCommand(program, verb, folder, ...flags);
        throw failure(
          `${kustomizeFailure(stderr, folder)}; to see more, run: ${byHand}`,
          keyedCauseOf(program, stderr),
        );
      }
      return { kind: 'Kustomization', folder, name: join(folder, BUILD_NAME), text, originsFrom: wrapper };
    });
  }

  close(): Promise<void> {
    return this.#workspace.close();
  }

  #findKustomize(): Promise<[program: string, verb: string]> {
    return this.#run('kustomize', ['version'], this.#workspace.folder).then(
      () => ['kustomize', 'build'],
      () => ['kubectl', 'kustomize'],
    );
  }

  #inScratchFolder(render: (folder: string) => Promise<Rendered>): Promise<Rendered> {
    return this.#queue.add(async () => {
      if (Date.now() >= this.#deadline) throw this.#outOfTime();
      const folder = join(realpathSync(this.#workspace.folder), String(this.#jobs++));
      mkdirSync(folder);
      return render(folder).finally(() => rm(folder, { recursive: true, force: true }));
    });
  }

  async #run(
    program: string,
    args: string[],
    scratch: string,
  ): Promise<{ succeeded: boolean; stdout: string; stderr: string }> {
    const timeout = Math.min(TIME_FOR_ONE, this.#deadline - Date.now());
    // Kustomize clones remote bases into TMPDIR. Go collects its garbage in time only if it knows of a limit.
    const env = { ...process.env, ...ENVIRONMENT, TMPDIR: scratch, GOMEMLIMIT: `${MEMORY_MIB / 2}MiB` };
    const limits = { timeout, outputBytes: MAX_FILE_MIB * 2 ** 20, memoryBytes: MEMORY_MIB * 2 ** 20 };
    const { outcome, stdout, stderr } = await this.#workspace.run(program, args, env, limits);
    switch (outcome) {
      case 'succeeded':
      case 'failed':
        return { succeeded: outcome === 'succeeded', stdout, stderr };
      case 'notInstalled':
        throw new InputError(`${program} is not on the PATH: install it, or leave out --render`);
      case 'tooLarge':
        throw new InputError(`it renders to more than the limit of ${MAX_FILE_MIB} MiB`);
      case 'outOfMemory':
        throw new InputError(`${program} needs more than the limit of ${MEMORY_MIB} MiB of memory`);
      case 'timedOut':
        if (timeout < TIME_FOR_ONE) throw this.#outOfTime();
        throw new InputError(`${program} did not finish within ${formatDuration(TIME_FOR_ONE)}`);
    }
  }

  #outOfTime(): InputError {
    return new OutOfTime(`rendering took over ${formatDuration(this.#options.timeout)} in all`);
  }
}

function flagsOf(valueFiles: readonly string[], release: GitRelease | undefined, scratch: string): string[] {
  const { releaseName = '', namespace = '', values = '', parameters = [] } = release ?? {};
  const flags = [
    ...(RELEASE_NAME.test(releaseName) ? [`--name-template=${releaseName}`] : []),
    ...(namespace === '' ? [] : [`--namespace=${namespace}`]),
  ];
  // Copied, as Helm would split a path at its commas, and fetch a part that looks like a URL.
  for (const [index, content] of [...valueFiles.map((file) => readFileSync(file)), values].entries()) {
    const copy = join(scratch, `values-${index}.yaml`);
    writeFileSync(copy, content);
    flags.push(`--values=${copy}`);
  }
  return [...flags, ...parameters];
}
