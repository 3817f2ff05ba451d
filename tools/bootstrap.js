// Usage: node tools/bootstrap.js [--node-only] COMMAND [ARGUMENT...]
// Sets up whatever is missing, and then runs the command with the right programs on PATH.
// This file and all that it imports must run on Node 20 with nothing installed.
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { SetupError, fail, handOver, programNames, providePrograms } from '../packages/sandbox/src/toolchain/index.js';
import { installDependencies } from './bootstrap/dependencies.js';

const root = fileURLToPath(new URL('..', import.meta.url));

const isNodeOnly = process.argv[2] === '--node-only';
const [command, ...args] = process.argv.slice(isNodeOnly ? 3 : 2);
if (!command) fail('Usage: node tools/bootstrap.js [--node-only] COMMAND [ARGUMENT...]');

try {
  const PATH = [join(root, 'node_modules', '.bin'), await providePrograms(isNodeOnly ? ['node'] : programNames)].join(
    delimiter,
  );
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
