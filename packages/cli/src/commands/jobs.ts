// The commands that run a job without a manifest.
import { Option, type Command } from 'commander';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import { commaList, outputOption, repeated, wholeNumber } from '../arguments/values.ts';
import type { SubmitFlags } from '../submit/submit.ts';
import { arrayOf, cpusOf, memoryOf, secondsOf, variableOf } from '../submit/values.ts';
import type { WaitFlags } from '../submit/wait.ts';

export function declareSubmit(command: Command): void {
  command
    .description(
      'Run a command as a batch Job, and say when it will start. A job that could never run is refused. ' +
        'What follows -- reaches the container exactly as typed, with no shell between.',
    )
    .usage('--image <image> [options] [-- command...]')
    .argument('[command...]', "the program and its arguments, after -- (default: the image's own)")
    .requiredOption('--image <image>', 'the container image')
    .option('--name <name>', "the Job's name (default: the image's, with a random ending)")
    .option('--gpus <count>', 'nvidia.com/gpu for each Pod', wholeNumber(0, 1_000_000))
    .option('--cpus <count>', 'CPUs for each Pod, such as 4 or 500m (default: 1 if nothing is asked for)', cpusOf)
    .option('--memory <amount>', 'memory for each Pod, such as 8Gi', memoryOf)
    .option(
      '--nodes <count>',
      'Pods that start together, and reach each other as NAME-0.NAME and so on',
      wholeNumber(1, 100_000),
    )
    .addOption(
      new Option('--array <range>', 'independent tasks, such as 0-99, or 0-99%10 for ten at a time')
        .argParser(arrayOf)
        .conflicts('nodes'),
    )
    .option('--time <limit>', "the time limit of the whole job, such as 4h, 2d or Slurm's 1-12:00:00", secondsOf)
    .option('--after <job>', 'wait until that job, such as job/prepare, has succeeded; may be repeated', commaList)
    .option('--after-any <job>', 'wait until that job has ended in any way; may be repeated', commaList)
    .option('--queue <name>', "the LocalQueue (default: the namespace's only one, or the one called default)")
    .option('--priority <class>', 'a WorkloadPriorityClass')
    .option('--topology <label>', 'keep all Pods in one domain of this level of a Topology')
    .option('--env <name=value>', 'an environment variable; may be repeated', (text, earlier?: string[]) =>
      repeated(variableOf(text), earlier),
    )
    .option('--dry-run', 'print the manifest, and create nothing')
    .addOption(outputOption('print only job/NAME, for --after and wait', 'name'))
    .action(async (words: string[], flags: SubmitFlags) => (await import('../submit/submit.ts')).submit(words, flags));
  withExamples(withConnectionFlags(command), {
    'Train on two nodes, once another job has succeeded':
      'submit --name train --image IMAGE --gpus 8 --nodes 2 --time 4h --after job/prepare -- python train.py',
    'Run 100 tasks, ten at a time': 'submit --image IMAGE --array 0-99%10 --cpus 4 --memory 8Gi -- ./sweep.sh',
  });
}

export function declareWait(command: Command): void {
  command
    .description(
      'Wait until a job is admitted or has finished, and show its reason for waiting as that changes. It exits 0 then, ' +
        '1 if the job failed, ran out of time, was deleted or lost a dependency, and 2 at the timeout.',
    )
    .argument('<job>', 'TYPE/NAME of any managed kind or a Workload, such as job/train')
    .addOption(new Option('--for <state>', 'what to wait for').choices(['admitted', 'finished']).default('finished'))
    .option('--timeout <limit>', 'how long to wait, such as 30s or 1h (default: for ever)', secondsOf)
    .action(async (job: string, flags: WaitFlags) => (await import('../submit/wait.ts')).waitFor(job, flags));
  withExamples(withConnectionFlags(command), {
    'Go on when a Job has succeeded': 'wait job/train',
    'Give a JobSet an hour to start': 'wait jobset/pretrain --for admitted --timeout 1h',
  });
}
