import type { Command } from 'commander';

import { kindCommand, withChangeFlags } from '../kueuectl/flags.ts';
import type { StopFlags } from '../kueuectl/stop.ts';
import { withExamples } from './help.ts';

const EXAMPLE_NAMES = { Workload: 'job-train-3f2a1', ClusterQueue: 'team-a', LocalQueue: 'main' };

export default function addStopAndResume(program: Command): void {
  const stop = program.command('stop').description('Stop a Workload or a queue, until it is resumed.');
  const resume = program.command('resume').description('Resume a Workload or a queue.');
  withExamples(stop, { 'Admit nothing more, and let running work end': 'stop cq team-a --keep-already-running' });
  withExamples(resume, { 'Admit again': 'resume cq team-a' });

  for (const kind of ['Workload', 'ClusterQueue', 'LocalQueue'] as const) {
    const word = kind.toLowerCase();
    const add = (verb: 'stop' | 'resume', command: Command): void => {
      command
        .argument(`<${word}>`)
        .action(async (name: string, flags: StopFlags) =>
          (await import('../kueuectl/stop.ts'))[verb](kind, name, flags),
        );
      withExamples(withChangeFlags(command), { [`By the ${kind}'s name`]: `${verb} ${word} ${EXAMPLE_NAMES[kind]}` });
    };
    const [stopping, resuming] = [kindCommand(stop, kind), kindCommand(resume, kind)];
    if (kind === 'Workload') {
      stopping.description('Deactivate a Workload. Its job is stopped, and it leaves the line.');
      resuming.description('Put a deactivated Workload back in line.');
    } else {
      stopping.description(`Let a ${kind} admit nothing, and evict what it has admitted.`);
      stopping.option('--keep-already-running', 'evict nothing');
      resuming.description(`Let a stopped ${kind} admit again.`);
    }
    add('stop', stopping);
    add('resume', resuming);
  }
}
