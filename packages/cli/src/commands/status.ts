import { type Command, Option } from 'commander';

import { wholeNumber } from '../arguments/numbers.ts';
import { withConnectionFlags } from '../arguments/connection.ts';
import type { StatusFlags } from '../status/show-status.ts';
import { withExamples } from '../arguments/help.ts';

export default function declareStatus(command: Command): void {
  command
    .description(
      'Show the tree of Cohorts and ClusterQueues, with a bar for the quota that is reserved of each flavor and resource. ' +
        'Under each queue stand the first Workloads that wait, by priority and then by age, and why they wait. Above them stand those whose run is over, and which hold quota for Pods that are stopping or left over.',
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
