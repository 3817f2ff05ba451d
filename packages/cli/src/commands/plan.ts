import type { Command } from 'commander';
import { outputOption, withConfigFlag, type PlanFlags } from '../answers/flags.ts';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import { repeated } from '../arguments/lists.ts';

export default function declarePlan(command: Command): void {
  command
    .description(
      'Show what new jobs or changed queues would do: what is admitted, preempted or refused, and what can never run. ' +
        'It writes nothing. It exits 0 if all is valid, 1 on a refusal or a job that can never run, and 2 on unreadable input.',
    )
    .requiredOption(
      '-f, --filename <path>',
      'the change: a file, a folder, or - for the standard input; may be repeated',
      repeated,
    )
    .option('--against <path>', 'a snapshot or manifests to use in place of a cluster; may be repeated', repeated)
    .option('--offline', 'use no cluster: the change holds all that there is')
    .addOption(outputOption('json'))
    .action(async (flags: PlanFlags) => (await import('../answers/plan.ts')).planChange(flags));
  withExamples(withConnectionFlags(withConfigFlag(command)), {
    'See what a Job would preempt': 'plan -f train.yaml',
    'Check new quotas in CI': 'plan -f queues/ --against snapshot.json',
  });
}
