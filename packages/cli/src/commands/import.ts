import { InvalidArgumentError, Option, type Command } from 'commander';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import { commaList, pairList, trueOrFalse } from '../arguments/lists.ts';
import { wholeNumber } from '../arguments/numbers.ts';
import type { ImportFlags } from '../import/import-pods.ts';

function rate(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('It must be a number above 0.');
}

export default function declareImport(command: Command): void {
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
