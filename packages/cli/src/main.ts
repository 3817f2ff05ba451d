#!/usr/bin/env node
import { enableCompileCache } from 'node:module';

import { withFlagsAfterCommand } from './arguments/flag-order.ts';
import { guardStandardOutput } from './files/standard-output.ts';
import { restartWithLeanHeap } from './lean-heap.ts';
import { createProgram, nameOf } from './program.ts';
import { sanitizeLines } from './terminal/text.ts';

/** These carry a complete message about something that the user can mend. */
const USER_ERRORS = new Set(['InputError', 'KubeconfigError', 'ApiError', 'SandboxError', 'SetupError']);

// It halves the time that later runs take to start. Where the folder cannot be written, nothing is cached.
const { XDG_CACHE_HOME, HOME } = process.env;
if (XDG_CACHE_HOME || HOME) enableCompileCache(`${XDG_CACHE_HOME || `${HOME}/.cache`}/sluice/compiled`);

const { name, leadingArguments } = nameOf(process.argv[1]);
guardStandardOutput(name);
const words = [...leadingArguments, ...process.argv.slice(2)];
const program = await createProgram(name, words);
program.hook('preSubcommand', (_, command) => {
  if (command.name() === 'run') restartWithLeanHeap();
});
try {
  await program.parseAsync(withFlagsAfterCommand(program, words), { from: 'user' });
} catch (error) {
  if (!(error instanceof Error && USER_ERRORS.has(error.name))) throw error;
  console.error(`${name}: ${sanitizeLines(error.message)}`);
  process.exitCode ||= 1;
}
