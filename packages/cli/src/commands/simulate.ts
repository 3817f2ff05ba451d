import type { Command } from 'commander';
import { outputOption, withConfigFlag, type SimulateFlags } from '../answers/flags.ts';
import { withExamples } from '../arguments/help.ts';
import { repeated } from '../arguments/lists.ts';

export default function declareSimulate(command: Command): void {
  command
    .description(
      'Replay a history of jobs through a set of queues, with the real scheduler in virtual time and no cluster. ' +
        'It reports waits, utilisation, preemptions and lost work. The same input gives the same output.',
    )
    .requiredOption(
      '-f, --filename <path>',
      'the queues and policies, as manifests or a snapshot; may be repeated',
      repeated,
    )
    .option(
      '--trace <path>',
      'CSV, SWF, job manifests or a snapshot, gzipped or not; may be repeated (default: the jobs in -f)',
      repeated,
    )
    .option('--queue <name>', 'the LocalQueue of jobs that name none')
    .option('--compare <path>', 'other queues, or only the objects to add or replace; may be repeated', repeated)
    .option('--report <file>', 'also write an HTML page with charts; - prints it in place of the table')
    .addOption(outputOption('json', 'csv'))
    .action(async (flags: SimulateFlags) => (await import('../answers/simulate.ts')).simulate(flags));
  withExamples(withConfigFlag(command), {
    'Replay a trace': 'simulate -f queues.yaml --trace jobs.csv',
    'See what backfill would change':
      'simulate -f queues.yaml --trace jobs.swf.gz --compare backfill.yaml --report report.html',
  });
}
