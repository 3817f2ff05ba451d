// The commands that bring existing manifests, namespaces and Pods under Sluice.
import { InvalidArgumentError, Option, type Command } from 'commander';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import { repeated, commaList, pairList, trueOrFalse, wholeNumber } from '../arguments/values.ts';
import type { ImportFlags } from '../import/import-pods.ts';
import type { PopulateFlags } from '../populate/run-populator.ts';

export function declareConvert(command: Command): void {
  command
    .description(
      'Rewrite v1beta1 manifests and Configurations as v1beta2, keeping comments and order. It also finds a ' +
        'Configuration in a ConfigMap or in Helm values. Other documents stay as they are. It needs no cluster.',
    )
    .argument('[paths...]', 'files, folders, or - for the standard input')
    .option('-f, --filename <path>', 'another way to name one; may be repeated', repeated)
    .option('-i, --in-place', 'change the files, and do not print the result')
    .action(async (paths: string[], { filename = [], inPlace = false }: { filename?: string[]; inPlace?: boolean }) =>
      (await import('../convert/convert-files.ts')).convertFiles([...filename, ...paths], inPlace),
    );
  withExamples(command, {
    'Print a file as v1beta2': 'convert queues.yaml',
    'Change every manifest in a folder': 'convert --in-place deploy/',
  });
}

export function declarePopulate(command: Command): void {
  command
    .description(
      'Create a LocalQueue in every namespace that a ClusterQueue selects, and keep doing so until stopped. It never ' +
        'changes or deletes one. A LocalQueue named "default" also queues the jobs of its namespace that have no queue label.',
    )
    .option('--config <file>', 'a file with localQueueName, localQueueNameMode and managedJobsNamespaceSelector')
    .option('--once', 'create what is missing now, and end')
    .option('--dry-run', 'only print what is missing')
    .action(async (flags: PopulateFlags) => (await import('../populate/run-populator.ts')).populate(flags));
  withExamples(withConnectionFlags(command), {
    'See what it would create': 'populate --dry-run',
    'Create it': 'populate --once',
  });
}

function rate(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('It must be a number above 0.');
}

export function declareImport(command: Command): void {
  command
    .description(
      'Give each Pod that runs already an admitted Workload, whatever the quota. Run it before you turn the pod ' +
        'integration on. It checks every Pod first, and changes nothing unless all pass and --dry-run=false is given.',
    )
    .requiredOption('-n, --namespace <namespace>', 'the namespaces, with commas between them (required)', commaList)
    .option('--queuelabel <key>', "the Pod label that says which queue is the Pod's")
    .option('--queuemapping <pairs>', 'the LocalQueue for each value of that label, as value=queue,...', pairList)
    .addOption(
      new Option('--queuemapping-file <file>', 'ordered rules, in place of those two flags').conflicts([
        'queuelabel',
        'queuemapping',
      ]),
    )
    .option('--add-labels <pairs>', 'more labels for the Pods and their Workloads, as key=value,...', pairList)
    .option('--exclude-resource-prefixes <prefixes>', 'resources that quota does not count', commaList)
    .option('--config <file>', "the manager's Configuration, if it excludes or transforms resources")
    .option('-c, --concurrent-workers <count>', 'how many Pods to import at a time', wholeNumber(1, 1000), 8)
    .option('--qps <rate>', 'requests a second', rate, 50)
    .option('--burst <count>', 'requests that may be sent at once', wholeNumber(1, 100_000), 50)
    .option('--dry-run [boolean]', 'only check', trueOrFalse, true)
    .option('-v, --verbose', 'say what becomes of each Pod')
    .action(async (flags: ImportFlags) => (await import('../import/import-pods.ts')).importPods(flags));
  withExamples(withConnectionFlags(command), {
    'Check a mapping by label': 'import -n vision,speech --queuelabel team --queuemapping vision=main,speech=main',
    'Import by rules': 'import -n vision --queuemapping-file mapping.yaml --dry-run=false',
  });
}
