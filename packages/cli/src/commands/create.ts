import { Option, type Command } from 'commander';
import { withExamples } from '../arguments/help.ts';
import { commaList, pairList } from '../arguments/values.ts';
import type { ClusterQueueFlags, LocalQueueFlags, ResourceFlavorFlags } from '../kueuectl/create.ts';
import { kindCommand, withChangeFlags } from '../kueuectl/flags.ts';

const load = (): Promise<typeof import('../kueuectl/create.ts')> => import('../kueuectl/create.ts');

const oneOf = (flags: string, description: string, choices: string[]): Option =>
  new Option(flags, description).choices(choices).default(choices[0]);

export function declareCreate(create: Command): void {
  withExamples(create, { 'Give this namespace a way into a ClusterQueue': 'create lq main -c team-a' });

  const clusterQueue = kindCommand(create, 'ClusterQueue')
    .description('Create a ClusterQueue. Flavors that have the same resources form one resource group.')
    .argument('<name>')
    .option('--nominal-quota <quotas>', 'its own quota, as "flavor:cpu=9;memory=36Gi,other:..."', commaList)
    .option('--borrowing-limit <quotas>', 'the most that it may borrow, in the same form', commaList)
    .option('--lending-limit <quotas>', 'the most that it lends, in the same form', commaList)
    .option('--cohort <cohort>', 'the Cohort within which it lends and borrows')
    .option(
      '--namespace-selector <labels>',
      'the namespaces that may use it, as key=value,... (default: all)',
      pairList,
    )
    .addOption(
      oneOf('--queuing-strategy <strategy>', 'whether a Workload that does not fit blocks later ones', [
        'BestEffortFIFO',
        'StrictFIFO',
      ]),
    )
    .addOption(
      oneOf('--reclaim-within-cohort <policy>', 'which borrowers it may preempt', ['Never', 'LowerPriority', 'Any']),
    )
    .addOption(
      oneOf('--preemption-within-cluster-queue <policy>', 'which of its own Workloads it may preempt', [
        'Never',
        'LowerPriority',
        'LowerOrNewerEqualPriority',
      ]),
    )
    .action(async (name: string, flags: ClusterQueueFlags) => (await load()).createClusterQueue(name, flags));
  withExamples(withChangeFlags(clusterQueue), {
    'Two flavors, tried in this order':
      'create cq team-a --nominal-quota "reserved:cpu=64;memory=256Gi,spot:cpu=128;memory=512Gi"',
    'Print a manifest, and create nothing':
      'create cq team-b --cohort research --nominal-quota "a100:nvidia.com/gpu=16" --dry-run client -o yaml',
  });

  const localQueue = kindCommand(create, 'LocalQueue')
    .description('Create a LocalQueue, through which a namespace uses a ClusterQueue.')
    .argument('<name>')
    .requiredOption('-c, --clusterqueue <clusterqueue>', 'the ClusterQueue (required)')
    .option('-i, --ignore-unknown-cq', 'create it even if that ClusterQueue does not exist')
    .action(async (name: string, flags: LocalQueueFlags) => (await load()).createLocalQueue(name, flags));
  withExamples(withChangeFlags(localQueue), { 'In the namespace vision': 'create lq main -c team-a -n vision' });

  const flavor = kindCommand(create, 'ResourceFlavor')
    .description('Create a ResourceFlavor, which stands for one kind of node.')
    .argument('<name>')
    .option('--node-labels <labels>', 'the labels of its nodes, as key=value,...', pairList)
    .option('--node-taints <taints>', 'taints that a Workload must tolerate, as key[=value]:effect,...', commaList)
    .option('--tolerations <tolerations>', 'tolerations that admitted Pods get, as key[=value][:effect],...', commaList)
    .action(async (name: string, flags: ResourceFlavorFlags) => (await load()).createResourceFlavor(name, flags));
  withExamples(withChangeFlags(flavor), {
    'Spot nodes, only for Workloads that tolerate them':
      'create rf spot --node-labels pool=spot --node-taints spot=true:NoSchedule',
  });
}
