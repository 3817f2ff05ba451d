import { Option, type Command } from 'commander';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import { wholeNumber } from '../arguments/numbers.ts';
import type { StatusFlags } from '../status/show-status.ts';

export default function declareStatus(command: Command): void {
  command
    .description(
      'Show the tree of Cohorts and ClusterQueues, with a bar for the quota that is reserved of each flavor and resource. ' +
        'Each queue lists its first pending Workloads, by priority and then by age, with why they wait. Above them it lists the evicted or finished Workloads that still hold quota for their Pods.',
    )
    .argument('[clusterqueue]', 'show only this ClusterQueue, or this Cohort')
    .option('-w, --watch', 'keep it up to date, until Ctrl-C')
    .option(
      '--waiting <count>',
      'how many Workloads to name for each queue; with 0, none are read',
      wholeNumber(0, 100_000),
      3,
    )
    .addOption(new Option('-o, --output <format>', 'print it for programs').choices(['json']).conflicts('watch'))
    .action(async (name: string | undefined, flags: StatusFlags) =>
      (await import('../status/show-status.ts')).showStatus(name, flags),
    );
  withExamples(withConnectionFlags(command), {
    'The whole cluster': 'status',
    'Follow one Cohort': 'status research --watch',
  });
}
