import type { Command } from 'commander';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import type { DeleteFlags } from '../kueuectl/delete-workloads.ts';
import { kindCommand, withDryRun } from '../kueuectl/flags.ts';
import { passThrough } from './kubectl-verbs.ts';

export default function declareDelete(verb: Command): void {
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
