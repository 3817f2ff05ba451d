// Usage: node tools/bootstrap.js COMMAND [ARGUMENT...]
// Sets up whatever is missing, and then runs the command with the right programs on PATH.
// This file and all that it imports must run on Node 20 with nothing installed.
import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { SetupError, programNames, providePrograms } from '../packages/sandbox/src/toolchain/index.js';
import { installDependencies } from './bootstrap/dependencies.js';

const root = fileURLToPath(new URL('..', import.meta.url));

/** @type {(command: string, args: string[], options: import('node:child_process').SpawnOptions) => void} */
function handOver(command, args, options) {
  const child = spawn(command, args, { ...options, stdio: 'inherit' });
  for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'])) {
    process.on(signal, () => child.kill(signal));
  }
  child.on('error', (error) => fail(`${command} could not be started: ${error.message}`));
  child.on('exit', (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
}

/** @type {(message: string) => never} */
function fail(message) {
  console.error(message);
  process.exit(1);
}

const [command, ...args] = process.argv.slice(2);
if (!command) fail('Usage: node tools/bootstrap.js COMMAND [ARGUMENT...]');

try {
  const PATH = [join(root, 'node_modules', '.bin'), await providePrograms(programNames)].join(delimiter);
  const env = { ...process.env, PATH };
  await installDependencies(root, env);
  if (command === 'sluice') {
    // npm runs a script in the root, but paths among the arguments are relative to where the user typed them.
    const main = join(root, 'packages', 'cli', 'src', 'main.ts');
    handOver('node', ['--conditions=@sluice/source', main, ...args], { env, cwd: process.env.INIT_CWD });
  } else {
    handOver(command, args, { env });
  }
} catch (error) {
  if (error instanceof SetupError) fail(error.message);
  // The file system refused: a full disk, or a cache that cannot be written.
  if (error instanceof Error && 'syscall' in error) fail(`Set-up failed: ${error.message}`);
  throw error;
}
