import type { Command } from 'commander';

import { withConfigFlag, type AnswerFlags } from '../answers/flags.ts';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';

export default function declareSnapshot(command: Command): void {
  command
    .description(
      "Save a cluster's queues and Workloads for explain, plan and simulate. Of a Pod template it keeps only what " +
        'bears on scheduling, so no image, command or environment variable.',
    )
    .argument('[file]', 'where to write it, gzipped if it ends in .gz (default: the standard output)')
    .action(async (file: string | undefined, flags: AnswerFlags) =>
      (await import('../answers/snapshot.ts')).saveSnapshot(file, flags),
    );
  withExamples(withConnectionFlags(withConfigFlag(command)), { 'Save the cluster': 'snapshot snapshot.json' });
}
