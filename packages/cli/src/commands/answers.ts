// The commands that run the scheduler on a copy of a cluster.
import type { Command } from 'commander';
import type { AnswerFlags } from '../answers/files.ts';
import type { PlanFlags } from '../answers/plan.ts';
import type { SimulateFlags } from '../answers/simulate.ts';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import { outputOption, pairList, repeated } from '../arguments/values.ts';

const withConfigFlag = (command: Command): Command =>
  command.option('--config <file>', "the manager's Configuration (default: the one in the cluster or the files)");

export function declareExplain(command: Command): void {
  command
    .description(
      'Say why a job waits, what would start it, and when it will start. It writes nothing. ' +
        'Jobs that you may not read are counted, and never named.',
    )
    .argument('<job>', 'TYPE/NAME of any managed kind or a Workload, such as job/train')
    .option('-f, --filename <path>', 'a snapshot or manifests to use in place of a cluster; may be repeated', repeated)
    .addOption(outputOption('print data, not text', 'json'))
    .action(async (job: string, flags: AnswerFlags) => (await import('../answers/explain.ts')).explainJob(job, flags));
  withExamples(withConnectionFlags(withConfigFlag(command)), {
    'Ask about a Job': 'explain job/train',
    'Ask a snapshot about a JobSet': 'explain jobset/pretrain -n team-a -f snapshot.json',
  });
}

export function declarePlan(command: Command): void {
  command
    .description(
      'Show what new jobs or changed queues would do: what changes for each queue, what is admitted, preempted or refused, ' +
        'and what can never run. It writes nothing. It exits 0 if all is valid, 1 on a refusal, an error such as a ' +
        'missing flavor or a job that can never run, and 2 on unreadable input.',
    )
    .requiredOption(
      '-f, --filename <path>',
      'the change: a file, a folder with or without a kustomization, or - for the standard input; may be repeated',
      repeated,
    )
    .option('--against <path>', 'a snapshot or manifests to use in place of a cluster; may be repeated', repeated)
    .option('--offline', 'use no cluster: the change holds all that there is')
    .addOption(outputOption('print data, not text', 'json'))
    .action(async (flags: PlanFlags) => (await import('../answers/plan.ts')).planChange(flags));
  withExamples(withConnectionFlags(withConfigFlag(command)), {
    'See what a Job would preempt': 'plan -f train.yaml',
    'Check new quotas in CI': 'plan -f queues/ --against snapshot.json',
  });
}

export function declareSnapshot(command: Command): void {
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

export function declareSimulate(command: Command): void {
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
    .option(
      '--column <known=heading>',
      'read a column of the trace as a known one, such as gpu=cards, queue=Account or ignore=ReqMem; may be repeated',
      repeated,
    )
    .option(
      '--map <value=name>',
      "the LocalQueue for a trace's account, partition or queue, or the flavor for a GPU type; may be repeated",
      pairList,
    )
    .option('--queue <name>', 'the LocalQueue of jobs that name none')
    .option('--compare <path>', 'other queues, or only the objects to add or replace; may be repeated', repeated)
    .option('--report <file>', 'also write an HTML page with charts; - prints it in place of the table')
    .addOption(outputOption('print data, not text', 'json', 'csv'))
    .action(async (flags: SimulateFlags) => (await import('../answers/simulate.ts')).simulate(flags));
  withExamples(withConfigFlag(command), {
    'Replay a trace': 'simulate -f queues.yaml --trace jobs.csv',
    'Send the jobs of a Slurm account to a LocalQueue':
      'simulate -f queues.yaml --trace sacct.txt --map physics=team-a/main',
    'See what backfill would change':
      'simulate -f queues.yaml --trace jobs.swf.gz --compare backfill.yaml --report report.html',
  });
}
