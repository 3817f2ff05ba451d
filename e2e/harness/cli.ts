import { execFile, spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const repository = fileURLToPath(new URL('../..', import.meta.url));

/** The command line of the CLI under test: an installed one if SLUICE_E2E_COMMAND names it, or that of this checkout. */
export const sluice = process.env.SLUICE_E2E_COMMAND
  ? [process.env.SLUICE_E2E_COMMAND]
  : [process.execPath, '--conditions=@sluice/source', `${repository}packages/cli/src/main.ts`];

/** Starts a command. `output` grows as it prints, and `ended` resolves with all of it and the exit status. */
export function start([program, ...args]: string[], env: NodeJS.ProcessEnv = {}, cwd?: string) {
  const child = spawn(program!, args, { cwd, env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (chunk) => (output.stdout += chunk));
  child.stderr.on('data', (chunk) => (output.stderr += chunk));
  const ended = new Promise<typeof output & { status: number | string | null }>((resolve, reject) => {
    child.on('error', reject).on('close', (status, signal) => resolve({ status: status ?? signal, ...output }));
  });
  return { child, output, ended, [Symbol.dispose]: () => void child.kill('SIGKILL') };
}

export const run = (command: string[], env?: NodeJS.ProcessEnv) => start(command, env).ended;

/** Runs a command that must succeed, and resolves with its stdout. */
export async function succeed(command: string[], cwd?: string, env?: NodeJS.ProcessEnv): Promise<string> {
  const { status, stdout, stderr } = await start(command, env, cwd).ended;
  if (status !== 0) throw new Error(`${command.join(' ')} ended with ${status}:\n${stdout}${stderr}`);
  return stdout;
}

/** Runs suites of this project in a vitest of their own. */
export const runSuites = (args: string[], env: NodeJS.ProcessEnv) =>
  succeed([`${repository}node_modules/.bin/vitest`, 'run', '--root=e2e', ...args], repository, {
    ...env,
    NO_COLOR: '1',
  });

/** Runs kubectl with `input` as JSON on its stdin. Resolves with what it printed, and rejects if it fails. */
export async function kubectl(kubeconfig: string, args: string[], input?: object): Promise<string> {
  const running = promisify(execFile)(
    'kubectl',
    [`--kubeconfig=${kubeconfig}`, `--cache-dir=${kubeconfig}.cache`, ...args],
    { maxBuffer: Infinity },
  );
  running.child.stdin?.end(input && JSON.stringify(input));
  return (await running).stdout;
}
