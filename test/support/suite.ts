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
