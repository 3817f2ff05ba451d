import type { Command } from 'commander';
import { withExamples } from '../arguments/help.ts';
import { kindCommand } from '../kueuectl/flags.ts';

const EXAMPLES = {
  get: 'get cq team-a -o yaml',
  describe: 'describe workload job-train-3f2a1',
  edit: 'edit cq team-a',
  patch: `patch cq team-a --type merge -p '{"spec":{"cohortName":"research"}}'`,
};

export default function declareKubectlVerb(verb: Command): void {
  passThrough(withExamples(verb, { 'Every argument goes to kubectl': EXAMPLES[verb.name() as keyof typeof EXAMPLES] }));
}

/** Gives a verb a subcommand for each kind that it has none for. These hand all their arguments to kubectl. */
export function passThrough(verb: Command): void {
  for (const kind of ['Workload', 'ClusterQueue', 'LocalQueue', 'Cohort', 'ResourceFlavor'] as const) {
    const word = kind.toLowerCase();
    if (verb.commands.some((command) => command.name() === word)) continue;
    // In full, since Kubernetes has a kind called Workload too.
    const args = [verb.name(), `${word}s.kueue.x-k8s.io`];
    kindCommand(verb, kind)
      .description(`Run "kubectl ${args.join(' ')}".`)
      .argument(`[${word}...]`)
      .allowUnknownOption()
      .action(async (rest: string[]) => (await import('../kueuectl/kubectl.ts')).passToKubectl([...args, ...rest]));
  }
}
