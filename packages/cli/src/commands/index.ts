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
    import('./status.ts'),
    import('./dashboard.ts'),
    import('./list.ts'),
    import('./doctor.ts'),
  ],
  'Ask the scheduler': [
    import('./explain.ts'),
    import('./plan.ts'),
    import('./snapshot.ts'),
    import('./simulate.ts'),
  ],
  'Change queues and Workloads': [
    import('./create.ts'),
    import('./stop.ts'),
    import('./delete.ts'),
    import('./kubectl-verbs.ts'),
  ],
  'Install and run': [
    import('./preflight.ts'),
    import('./manifests.ts'),
    import('./integrations.ts'),
    import('./run.ts'),
    import('./convert.ts'),
    import('./populate.ts'),
    import('./import.ts'),
  ],
  'About this command': [
    import('./completion.ts'),
    import('./options.ts'),
    import('./version.ts'),
  ],
};
