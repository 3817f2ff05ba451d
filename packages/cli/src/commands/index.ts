import type { Command } from 'commander';

type CommandModule = Promise<{ default: (program: Command) => void }>;

/**
 * Every command, as `--help` lists them. A module here only declares its flags and help, and imports its work when it
 * runs, so that `--help` and completion stay quick.
 */
// prettier-ignore
export const commandGroups: Record<string, CommandModule[]> = {
  'Try it out': [
    import('./demo.ts'),
    import('./sandbox.ts'),
  ],
  'Look at a cluster': [
  ],
  'Change queues and Workloads': [
  ],
  'Install and run': [
    import('./run.ts'),
    import('./convert.ts'),
  ],
  'About this command': [
    import('./options.ts'),
    import('./version.ts'),
  ],
};
