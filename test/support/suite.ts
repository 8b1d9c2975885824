import { MissingBinaryError } from './binaries.js';
import { ControlPlane, type ControlPlaneOptions } from './control-plane.js';

/** Runs a suite's set-up. Without the programs that it needs, the suite is skipped; under CI=true it fails. */
export function beforeOrSkip(setUp: () => unknown): void {
  before(async function () {
    this.timeout(600_000);
    try {
      await setUp();
    } catch (error) {
      if (!(error instanceof MissingBinaryError) || process.env.CI === 'true') throw error;
      console.warn(`    skipped: ${error.message}`);
      this.skip();
    }
  });
}

/** Gives the enclosing suite a control plane of its own, through `ready`, which may also plant objects in it. */
export function withControlPlane(options: ControlPlaneOptions, ready: (plane: ControlPlane) => unknown): void {
  let plane: ControlPlane | undefined;
  beforeOrSkip(async () => {
    plane = await ControlPlane.start(options);
    await ready(plane);
  });
  after(() => plane?.stop());
}

/** Gives the enclosing suite a way to have something done after the current test, whether that passes or not. */
export function useCleanUp(): (cleanUp: () => unknown) => void {
  const pending: (() => unknown)[] = [];
  afterEach('clean up', async () => {
    for (const cleanUp of pending.splice(0).reverse()) await cleanUp();
  });
  return (cleanUp) => void pending.push(cleanUp);
}

type Step = (this: Mocha.Context) => unknown;

/** One test, of steps that each need the one before. Each has as long as a test has, and a failure names its step. */
export function story(title: string, define: (step: (name: string, play: Step) => void) => void): void {
  const steps: [string, Step][] = [];
  define((name, play) => steps.push([name, play]));
  it(title, async function () {
    const [test, timeout] = [this.runnable(), this.timeout()];
    for (const [name, play] of steps) {
      // Mocha has gone on to the next test.
      if (test.timedOut) return;
      test.title = `${title}: ${name}`;
      this.timeout(timeout);
      await play.call(this);
    }
    test.title = title;
  });
}
