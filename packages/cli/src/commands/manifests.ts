import { Option, type Command } from 'commander';
import { withExamples } from '../arguments/help.ts';
import type { ManifestsFlags } from '../install/print-manifests.ts';

export default function declareManifests(command: Command): void {
  command
    .option('--config <file>', "the manager's Configuration file (default: the chart's)")
    .option('-n, --namespace <name>', "the manager's namespace (default: the Configuration's, or kueue-system)")
    .option('--image <name>', "the manager's image")
    .addOption(new Option('-o, --output <format>', 'the format').choices(['yaml', 'json']).default('yaml'))
    .addOption(new Option('--helm-values', 'print values for the Helm chart instead').conflicts('image'))
    .action(async (flags: ManifestsFlags) => (await import('../install/print-manifests.ts')).printManifests(flags));
  withExamples(command, {
    'Install without Helm': 'manifests --config sluice.yaml --image IMAGE | kubectl apply --server-side -f -',
    'Tell the chart about an adapter of your own': 'manifests --config sluice.yaml --helm-values > values.yaml',
  });
}
