import type { Command } from 'commander';

type LazyCommand = [name: string, load: () => Promise<{ default: (command: Command) => void }>, summary: string];

/**
 * Every command, as `--help` lists them. A command's module declares its flags and help, and is loaded only if the
 * command line names it. The implementation is imported only when it runs. That keeps `--help` and completion quick.
 */
// prettier-ignore
export const commandGroups: Record<string, LazyCommand[]> = {
  'Try it out': [
    ['demo', () => import('./demo.ts'), 'Watch Jobs wait for quota, borrow it and give it back, on a local control plane.'],
    ['sandbox', () => import('./sandbox.ts'), 'Run Sluice on a local control plane with simulated nodes, until Ctrl-C.'],
  ],
  'Look at a cluster': [
    ['status', () => import('./status.ts'), 'Show the tree of Cohorts and queues, their use of quota, and what waits.'],
    ['dashboard', () => import('./dashboard.ts'), 'Serve a live web page of who has the quota and what waits, until Ctrl-C.'],
    ['list', () => import('./list.ts'), 'List Workloads, queues, flavors, or the Pods of a job.'],
    ['doctor', () => import('./doctor.ts'), 'Check a cluster for the usual causes of stuck jobs, and say how to fix them.'],
  ],
  'Ask the scheduler': [
    ['explain', () => import('./explain.ts'), 'Say why a job waits, what would start it, and when it will start.'],
    ['plan', () => import('./plan.ts'), 'Show what new jobs or changed queues would do.'],
    ['snapshot', () => import('./snapshot.ts'), "Save a cluster's queues and Workloads for explain, plan and simulate."],
    ['simulate', () => import('./simulate.ts'), 'Replay a history of jobs through a set of queues.'],
  ],
  'Change queues and Workloads': [
    ['create', () => import('./create.ts'), 'Create a ClusterQueue, a LocalQueue or a ResourceFlavor.'],
    ['stop', () => import('./stop.ts'), 'Stop a Workload or a queue, until it is resumed.'],
    ['resume', () => import('./stop.ts'), 'Resume a Workload or a queue.'],
    ['delete', () => import('./delete.ts'), 'Delete Workloads with their jobs, or a queue or flavor.'],
    ['get', () => import('./kubectl-verbs.ts'), 'Show a Workload, queue, Cohort or flavor, through kubectl.'],
    ['describe', () => import('./kubectl-verbs.ts'), 'Show the details and Events of a Workload, queue, Cohort or flavor, through kubectl.'],
    ['edit', () => import('./kubectl-verbs.ts'), 'Edit a Workload, queue, Cohort or flavor, through kubectl.'],
    ['patch', () => import('./kubectl-verbs.ts'), 'Change fields of a Workload, queue, Cohort or flavor, through kubectl.'],
  ],
  'Install and run': [
    ['preflight', () => import('./preflight.ts'), 'Say what Sluice would disturb if it took over this cluster now. It writes nothing.'],
    ['manifests', () => import('./manifests.ts'), 'Print the objects that install Sluice, with RBAC and webhooks for the enabled integrations.'],
    ['integrations', () => import('./integrations.ts'), 'List each adapter, its version, whether it is enabled, and whether the cluster has its CRD.'],
    ['run', () => import('./run.ts'), 'Run the manager.'],
    ['convert', () => import('./convert.ts'), 'Rewrite v1beta1 manifests and Configurations as v1beta2.'],
    ['populate', () => import('./populate.ts'), 'Create a LocalQueue in every namespace that a ClusterQueue selects.'],
    ['import', () => import('./import.ts'), 'Count Pods that run already against quota, without restarting them.'],
  ],
  'About this command': [
    ['completion', () => import('./completion.ts'), 'Print a script that completes commands, flags and names in your shell.'],
    ['options', () => import('./options.ts'), 'List the flags that say which cluster to use, and as whom.'],
    ['version', () => import('./version.ts'), 'Print the version.'],
  ],
};
