import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const running = new Set<ChildProcess>();
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));

export interface Daemon {
  readonly child: ChildProcess;
  /** The end of what it has printed. */
  output(): string;
  /** Resolves to the exit code, which is null after a signal that it did not handle. */
  stop(signal?: NodeJS.Signals): Promise<number | null>;
}

/** Starts a process that never outlives this one. */
export function startDaemon(program: string, args: string[], env: NodeJS.ProcessEnv = {}): Daemon {
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'pipe'], env: { ...process.env, ...env } });
  running.add(child);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => (output = (output + chunk).slice(-200_000)));
  }
  const closed = once(child, 'close').finally(() => running.delete(child));
  return {
    child,
    output: () => output,
    async stop(signal = 'SIGKILL') {
      child.kill(signal);
      await closed;
      return child.exitCode;
    },
  };
}

export interface RunResult {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface RunOptions {
  readonly input?: string | Buffer;
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
}

export async function run(program: string, args: string[], options: RunOptions = {}): Promise<RunResult> {
  const child = spawn(program, args, { cwd: options.cwd, env: { ...process.env, ...options.env } });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  // A program may exit without reading its input.
  child.stdin.on('error', () => undefined).end(options.input);
  const [code] = await once(child, 'close');
  return { code, ...output };
}

/** Runs a program that has to succeed, and returns what it printed. */
export async function output(program: string, args: string[], options: RunOptions = {}): Promise<string> {
  const { code, stdout, stderr } = await run(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} exited with ${code}: ${stderr}`);
  return stdout;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Repeats an attempt until it stops throwing. Past the deadline, its last error is the failure. */
export async function eventually<T>(attempt: () => T | Promise<T>, timeout = 60_000): Promise<T> {
  const deadline = Date.now() + timeout;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(200);
    }
  }
}
