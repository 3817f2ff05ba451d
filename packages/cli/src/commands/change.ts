// The commands that change existing queues and Workloads, or hand over to kubectl.
import type { Command } from 'commander';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import type { DeleteFlags } from '../kueuectl/delete-workloads.ts';
import { kindCommand, withChangeFlags, withDryRun } from '../kueuectl/flags.ts';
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

export function declareStopOrResume(parent: Command): void {
  const verb = parent.name() as keyof typeof TEXTS;
  const { examples, ofWorkload, ofQueue } = TEXTS[verb];
  withExamples(parent, examples);
  for (const kind of ['Workload', 'ClusterQueue', 'LocalQueue'] as const) {
    const word = kind.toLowerCase();
    const command = kindCommand(parent, kind)
      .description(kind === 'Workload' ? ofWorkload : ofQueue(kind))
      .argument(`<${word}>`)
      .action(async (name: string, flags: StopFlags) =>
        (await import('../kueuectl/stop.ts')).stopOrResume(verb, kind, name, flags),
      );
    if (verb === 'stop' && kind !== 'Workload') command.option('--keep-already-running', 'evict nothing');
    withExamples(withChangeFlags(command), { [`By the ${kind}'s name`]: `${verb} ${word} ${EXAMPLE_NAMES[kind]}` });
  }
}

export function declareDelete(verb: Command): void {
  verb.description(
    'Delete Workloads with their jobs. A ClusterQueue, LocalQueue, Cohort or ResourceFlavor is passed to kubectl.',
  );
  withExamples(verb, { 'Delete a LocalQueue': 'delete lq main' });

  const workload = kindCommand(verb, 'Workload')
    .description('Delete Workloads by deleting the jobs that own them, with their Pods. It asks first.')
    .usage('(NAME... | --all [-A]) [-y] [options]')
    .argument('[workload...]')
    .option('--all', 'delete all Workloads of the namespace')
    .option('-A, --all-namespaces', 'with --all, those of all namespaces')
    .option('-y, --yes', 'do not ask')
    .action(async (names: string[], flags: DeleteFlags) =>
      (await import('../kueuectl/delete-workloads.ts')).deleteWorkloads(names, flags),
    );
  withExamples(withConnectionFlags(withDryRun(workload)), {
    'Delete two Workloads and their Jobs': 'delete workload job-train-3f2a1 job-sweep-90c4e',
    'See what emptying a namespace would delete': 'delete workload --all -n scratch --dry-run client',
  });
  passThrough(verb);
}

const EXAMPLES = {
  get: 'get cq team-a -o yaml',
  describe: 'describe workload job-train-3f2a1',
  edit: 'edit cq team-a',
  patch: `patch cq team-a --type merge -p '{"spec":{"cohortName":"research"}}'`,
};

export function declareKubectlVerb(verb: Command): void {
  passThrough(withExamples(verb, { 'Every argument goes to kubectl': EXAMPLES[verb.name() as keyof typeof EXAMPLES] }));
}

/** Gives a verb a subcommand for each kind that it has none for. These hand all their arguments to kubectl. */
function passThrough(verb: Command): void {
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
