import type { Command } from 'commander';
import { withExamples } from '../arguments/help.ts';
import { kindCommand, withChangeFlags } from '../kueuectl/flags.ts';
import type { StopFlags } from '../kueuectl/stop.ts';

const EXAMPLE_NAMES = { Workload: 'job-train-3f2a1', ClusterQueue: 'team-a', LocalQueue: 'main' };

const TEXTS = {
  stop: {
    examples: { 'Admit nothing more, and let running work end': 'stop cq team-a --keep-already-running' },
    ofWorkload: 'Deactivate a Workload. Its job is stopped, and it leaves its queue.',
    ofQueue: (kind: string): string => `Let a ${kind} admit nothing, and evict what it has admitted.`,
  },
  resume: {
    examples: { 'Admit again': 'resume cq team-a' },
    ofWorkload: 'Put a deactivated Workload back in its queue.',
    ofQueue: (kind: string): string => `Let a stopped ${kind} admit again.`,
  },
};

export default function declareStopOrResume(parent: Command): void {
  const verb = parent.name() as keyof typeof TEXTS;
  const { examples, ofWorkload, ofQueue } = TEXTS[verb];
  withExamples(parent, examples);
  for (const kind of ['Workload', 'ClusterQueue', 'LocalQueue'] as const) {
    const word = kind.toLowerCase();
    const command = kindCommand(parent, kind)
      .description(kind === 'Workload' ? ofWorkload : ofQueue(kind))
      .argument(`<${word}>`)
      .action(async (name: string, flags: StopFlags) => (await import('../kueuectl/stop.ts'))[verb](kind, name, flags));
    if (verb === 'stop' && kind !== 'Workload') command.option('--keep-already-running', 'evict nothing');
    withExamples(withChangeFlags(command), { [`By the ${kind}'s name`]: `${verb} ${word} ${EXAMPLE_NAMES[kind]}` });
  }
}
