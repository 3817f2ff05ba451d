import type { Command } from 'commander';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import type { PopulateFlags } from '../populate/run-populator.ts';

export default function declarePopulate(command: Command): void {
  command
    .description(
      'Create a LocalQueue in every namespace that a ClusterQueue selects, and keep doing so until stopped. It never ' +
        'changes or deletes one. A LocalQueue named "default" also queues the jobs of its namespace that have no queue label.',
    )
    .option('--config <file>', 'a file with localQueueName, localQueueNameMode and managedJobsNamespaceSelector')
    .option('--once', 'create what is missing now, and end')
    .option('--dry-run', 'only print what is missing')
    .action(async (flags: PopulateFlags) => (await import('../populate/run-populator.ts')).populate(flags));
  withExamples(withConnectionFlags(command), {
    'See what it would create': 'populate --dry-run',
    'Create it': 'populate --once',
  });
}
