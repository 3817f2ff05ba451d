#!/usr/bin/env node
import { Command } from 'commander';
import { addRun } from './commands/run.ts';
import { version } from './version.ts';

// Commands import what they need when they run, so that --help and completion stay quick.
const program = new Command('sluice').description('Job queueing for Kubernetes.').version(version);
addRun(program);
program
  .command('version')
  .description('Print the version.')
  .action(() => console.log(`sluice ${version}`));

/** These carry a complete message about something that the user can mend. */
const USER_ERRORS = new Set(['InputError', 'KubeconfigError', 'ApiError']);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof Error && USER_ERRORS.has(error.name))) throw error;
  console.error(`sluice: ${error.message}`);
  process.exitCode = 1;
}
