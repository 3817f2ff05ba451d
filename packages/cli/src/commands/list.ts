import { InvalidArgumentError, type Command } from 'commander';
import { withUserFlags } from '../arguments/connection.ts';
import { withExamples, type Examples } from '../arguments/help.ts';
import { commaList, trueOrFalse } from '../arguments/values.ts';
import { kindCommand, withOutputFlags } from '../kueuectl/flags.ts';
import type { QueueListFlags } from '../kueuectl/list-queues.ts';
import type { WorkloadListFlags } from '../kueuectl/list-workloads.ts';
import type { ListFlags } from '../kueuectl/listing.ts';

const queues = (): Promise<typeof import('../kueuectl/list-queues.ts')> => import('../kueuectl/list-queues.ts');

const ALL_NAMESPACES = ['-A, --all-namespaces', 'list those of all namespaces'] as const;
const ACTIVE = ['--active <boolean>', 'only those that are active (true), or are not (false)', trueOrFalse] as const;
const OF_CLUSTER_QUEUE = ['-c, --clusterqueue <clusterqueue>', 'only those of this ClusterQueue'] as const;
const STATUSES = ['all', 'pending', 'quotareserved', 'admitted', 'timedout', 'deactivated', 'finished'];

function statusList(text: string, earlier?: string[]): string[] {
  const statuses = commaList(text.toLowerCase(), earlier);
  if (statuses.length > 0 && statuses.every((status) => STATUSES.includes(status))) return statuses;
  throw new InvalidArgumentError(`It must be one or more of ${STATUSES.join(', ')}.`);
}

function withListFlags(command: Command, examples: Examples): void {
  command
    .option('-l, --selector <selector>', 'only those with these labels, such as team=a,tier!=test')
    .option('--field-selector <selector>', 'only those with these fields, such as metadata.name=main');
  withExamples(withOutputFlags(command), examples);
}

export function declareList(list: Command): void {
  withExamples(list, { 'What waits, and at which position': 'list workload --status pending' });

  const workloads = kindCommand(list, 'Workload')
    .description('List Workloads. The position is that in the LocalQueue, counted from 0.')
    .option(...ALL_NAMESPACES)
    .option(...OF_CLUSTER_QUEUE)
    .option('-q, --localqueue <localqueue>', 'only those of this LocalQueue')
    .option('--for <type/name>', 'only those of this job')
    .option('--status <statuses>', `only those in these states: ${STATUSES.join(', ')}`, statusList)
    .action(async (flags: WorkloadListFlags) => (await import('../kueuectl/list-workloads.ts')).listWorkloads(flags));
  withListFlags(withUserFlags(workloads), {
    'Your own, in every namespace': 'list workload -A --mine',
    'All that wait for one ClusterQueue': 'list workload -A -c team-a --status pending',
    "The name of a Job's Workload": 'list workload --for job/train -o name',
  });

  const clusterQueues = kindCommand(list, 'ClusterQueue')
    .description('List ClusterQueues.')
    .option(...ACTIVE)
    .action(async (flags: QueueListFlags) => (await queues()).listClusterQueues(flags));
  withListFlags(clusterQueues, { 'Those that admit nothing': 'list cq --active=false' });

  const localQueues = kindCommand(list, 'LocalQueue')
    .description('List LocalQueues.')
    .option(...ALL_NAMESPACES)
    .option(...OF_CLUSTER_QUEUE)
    .option(...ACTIVE)
    .action(async (flags: QueueListFlags) => (await queues()).listLocalQueues(flags));
  withListFlags(localQueues, { 'Who uses a ClusterQueue': 'list lq -A -c team-a' });

  const flavors = kindCommand(list, 'ResourceFlavor')
    .description('List ResourceFlavors.')
    .action(async (flags: ListFlags) => (await queues()).listResourceFlavors(flags));
  withListFlags(flavors, { 'With their node labels': 'list rf' });

  const pods = kindCommand(list, 'Pods')
    .description('List the Pods of a job of any kind, or the group of a Pod.')
    .requiredOption('--for <type/name>', 'the job (required)')
    .option('-A, --all-namespaces', 'show the namespace too')
    .action(async (flags: ListFlags & { for: string }) => (await import('../kueuectl/list-pods.ts')).listPods(flags));
  withListFlags(pods, { 'With their nodes': 'list pods --for jobset/train -o wide' });
}
