import type { Command } from 'commander';
import { outputOption, withConfigFlag, type AnswerFlags } from '../answers/flags.ts';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import { repeated } from '../arguments/lists.ts';

export default function declareExplain(command: Command): void {
  command
    .description(
      'Say why a job waits, what would start it, and when it will start. It runs the scheduler on a copy of the ' +
        'cluster, and writes nothing. If you may read only your own namespace, it gives the cause and your place in line.',
    )
    .argument('<job>', 'TYPE/NAME of any managed kind or a Workload, such as job/train')
    .option('-f, --filename <path>', 'a snapshot or manifests to use in place of a cluster; may be repeated', repeated)
    .addOption(outputOption('json'))
    .action(async (job: string, flags: AnswerFlags) => (await import('../answers/explain.ts')).explainJob(job, flags));
  withExamples(withConnectionFlags(withConfigFlag(command)), {
    'Ask about a Job': 'explain job/train',
    'Ask a snapshot about a JobSet': 'explain jobset/pretrain -n team-a -f snapshot.json',
  });
}
