import { randomUUID } from 'node:crypto';
import type { PolicyStatus } from '../../src/api/policy.js';
import { CLI, NO_CLUSTER, ROOT } from './cli.js';
import type { ControlPlane } from './control-plane.js';
import { eventually, freePort, startDaemon, type Daemon } from './processes.js';

export const POLICIES = '/apis/apiaudit.dev/v1/apiauditpolicies';

export interface RunningOperator extends Daemon {
  readonly url: string;
  /** An operator that is busy repeats its last answer, so assert on this with `eventually`. */
  metrics(): Promise<string>;
}

export async function installCrds(plane: ControlPlane): Promise<void> {
  await plane.kubectl(['apply', '--validate=false', '-f', `${ROOT}crds`]);
  await eventually(() => plane.json('GET', POLICIES));
}

/** Starts the built operator and waits until it is ready. Later flags override the kubeconfig. */
export async function startOperator(
  plane: ControlPlane,
  flags: string[] = [],
  cli = CLI,
  env = {},
): Promise<RunningOperator> {
  const listen = `127.0.0.1:${await freePort()}`;
  const args = [cli, 'operator', `--kubeconfig=${plane.kubeconfig}`, `--listen=${listen}`, ...flags];
  const daemon = startDaemon(process.execPath, args, { ...NO_CLUSTER, ...env });
  const url = `http://${listen}`;
  await eventually(async () => {
    const ready = daemon.child.exitCode !== null || (await fetch(`${url}/readyz`)).ok;
    if (!ready) throw new Error(`the operator is not ready: ${daemon.output()}`);
  });
  if (daemon.child.exitCode !== null) throw new Error(`the operator ended: ${daemon.output()}`);
  return { ...daemon, url, metrics: async () => (await fetch(`${url}/metrics`)).text() };
}

/** Creates a policy, or replaces its spec. */
export async function applyPolicy(plane: ControlPlane, name: string, spec: object = {}): Promise<void> {
  await plane.json('PATCH', `${POLICIES}/${name}?fieldManager=harness&force=true`, {
    headers: { 'content-type': 'application/apply-patch+yaml' },
    body: { apiVersion: 'apiaudit.dev/v1', kind: 'ApiAuditPolicy', metadata: { name }, spec },
  });
}

/** The status, once the operator has handled the current spec and the current audit-now annotation. */
export function statusOf(plane: ControlPlane, name: string, timeout?: number): Promise<PolicyStatus> {
  return eventually(async () => {
    const { metadata, status } = await plane.json('GET', `${POLICIES}/${name}`);
    const requested = metadata.annotations?.['apiaudit.dev/audit-now'];
    if (status?.observedGeneration !== metadata.generation || status.lastHandledAuditNow !== requested) {
      throw new Error(`${name} has not been handled yet: ${JSON.stringify(status?.conditions)}`);
    }
    return status;
  }, timeout);
}

/** Waits until the status, as the operator writes it unasked, passes a check. */
export function statusWhen(
  plane: ControlPlane,
  name: string,
  check: (status: PolicyStatus) => unknown,
): Promise<PolicyStatus> {
  return eventually(async () => {
    const { status } = await plane.json('GET', `${POLICIES}/${name}`);
    if (check(status) === false) throw new Error(`not yet: ${JSON.stringify([status.upgrade, status.findings])}`);
    return status;
  }, 90_000);
}

export async function requestAudit(plane: ControlPlane, name: string): Promise<void> {
  const annotations = { 'apiaudit.dev/audit-now': randomUUID() };
  await plane.json('PATCH', `${POLICIES}/${name}`, { body: { metadata: { annotations } } });
}

/** Asks for an audit on fresh evidence, and returns its status. */
export async function auditNow(plane: ControlPlane, name: string): Promise<PolicyStatus> {
  await requestAudit(plane, name);
  return statusOf(plane, name);
}
