import type { Command } from 'commander';

type LazyCommand = [name: string, load: () => Promise<(command: Command) => void>, summary: string];

/**
 * Every command, as `--help` lists them. The module that declares a command's flags and help is loaded only if the
 * command line names that command, and its implementation only when it runs. That keeps `--help` and completion quick.
 */
// prettier-ignore
export const commandGroups: Record<string, LazyCommand[]> = {
  'Try it out': [
    ['demo', async () => (await import('./local.ts')).declareDemo, 'Watch Jobs wait for quota, borrow it and give it back, on a local control plane.'],
    ['sandbox', async () => (await import('./local.ts')).declareSandbox, 'Run Sluice on a local control plane with simulated nodes, until Ctrl-C.'],
  ],
  'Run jobs': [
    ['submit', async () => (await import('./jobs.ts')).declareSubmit, 'Run a command as a Job, without a manifest, and say when it will start.'],
    ['wait', async () => (await import('./jobs.ts')).declareWait, 'Wait until a job is admitted or has finished.'],
  ],
  'Look at a cluster': [
    ['status', async () => (await import('./inspect.ts')).declareStatus, 'Show the tree of Cohorts and queues, their use of quota, and what waits.'],
    ['dashboard', async () => (await import('./inspect.ts')).declareDashboard, 'Serve a live web page of who has the quota and what waits, until Ctrl-C.'],
    ['list', async () => (await import('./list.ts')).declareList, 'List Workloads, queues, flavors, or the Pods of a job.'],
    ['doctor', async () => (await import('./inspect.ts')).declareDoctor, 'Check a cluster for the usual causes of stuck jobs, and say how to fix them.'],
  ],
  'Look back': [
    ['history', async () => (await import('./history.ts')).declareHistory, 'List past and present runs, and how they ended.'],
    ['usage', async () => (await import('./history.ts')).declareUsage, 'Add up resource-hours by user, queue, namespace, flavor, day or label.'],
    ['share', async () => (await import('./history.ts')).declareShare, "Show each queue's weight, share and past share, and whose turn is next."],
  ],
  'Ask the scheduler': [
    ['explain', async () => (await import('./answers.ts')).declareExplain, 'Say why a job waits, what would start it, and when it will start.'],
    ['plan', async () => (await import('./answers.ts')).declarePlan, 'Show what new jobs or changed queues would do.'],
    ['snapshot', async () => (await import('./answers.ts')).declareSnapshot, "Save a cluster's queues and Workloads for explain, plan and simulate."],
    ['simulate', async () => (await import('./answers.ts')).declareSimulate, 'Replay a history of jobs through a set of queues.'],
  ],
  'Change queues and Workloads': [
    ['create', async () => (await import('./create.ts')).declareCreate, 'Create a ClusterQueue, a LocalQueue or a ResourceFlavor.'],
    ['stop', async () => (await import('./change.ts')).declareStopOrResume, 'Stop a Workload or a queue, until it is resumed.'],
    ['resume', async () => (await import('./change.ts')).declareStopOrResume, 'Resume a Workload or a queue.'],
    ['extend', async () => (await import('./extend.ts')).declareExtend, 'Give a running job more time, without restarting it.'],
    ['delete', async () => (await import('./change.ts')).declareDelete, 'Delete Workloads with their jobs, or a queue or flavor.'],
    ['get', async () => (await import('./change.ts')).declareKubectlVerb, 'Show a Workload, queue, Cohort or flavor, through kubectl.'],
    ['describe', async () => (await import('./change.ts')).declareKubectlVerb, 'Show the details and Events of a Workload, queue, Cohort or flavor, through kubectl.'],
    ['edit', async () => (await import('./change.ts')).declareKubectlVerb, 'Edit a Workload, queue, Cohort or flavor, through kubectl.'],
    ['patch', async () => (await import('./change.ts')).declareKubectlVerb, 'Change fields of a Workload, queue, Cohort or flavor, through kubectl.'],
  ],
  'Install and run': [
    ['preflight', async () => (await import('./install.ts')).declarePreflight, 'Say what Sluice would disturb if it took over this cluster now. It writes nothing.'],
    ['manifests', async () => (await import('./install.ts')).declareManifests, 'Print the objects that install Sluice, with RBAC and webhooks for the enabled integrations.'],
    ['integrations', async () => (await import('./install.ts')).declareIntegrations, 'List each adapter, its version, whether it is enabled, and whether the cluster has its CRD.'],
    ['run', async () => (await import('./run.ts')).declareRun, 'Run the manager.'],
    ['convert', async () => (await import('./migrate.ts')).declareConvert, 'Rewrite v1beta1 manifests and Configurations as v1beta2.'],
    ['populate', async () => (await import('./migrate.ts')).declarePopulate, 'Create a LocalQueue in every namespace that a ClusterQueue selects.'],
    ['import', async () => (await import('./migrate.ts')).declareImport, 'Count Pods that run already against quota, without restarting them.'],
  ],
  'About this command': [
    ['completion', async () => (await import('./about.ts')).declareCompletion, 'Print a script that completes commands, flags and names in your shell.'],
    ['options', async () => (await import('./about.ts')).declareOptions, 'List the flags that say which cluster to use, and as whom.'],
    ['version', async () => (await import('./about.ts')).declareVersion, 'Print the version.'],
  ],
};
