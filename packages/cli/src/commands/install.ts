// The commands that prepare an installation.
import { Option, type Command } from 'commander';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import { outputOption } from '../arguments/values.ts';
import type { IntegrationsFlags } from '../install/list-integrations.ts';
import type { PreflightFlags } from '../install/preflight.ts';
import type { ManifestsFlags } from '../install/print-manifests.ts';

export function declarePreflight(command: Command): void {
  command
    .option('--config <file>', 'a Configuration file (default: the one that is installed in the cluster)')
    .option('--feature-gates <list>', "gates to set, such as A=true,B=false (default: the installed manager's)")
    .option('-n, --namespace <name>', "the manager's namespace", 'kueue-system')
    .addOption(outputOption('the format, instead of a table', 'json'))
    .action(async (flags: PreflightFlags) => (await import('../install/preflight.ts')).preflight(flags));
  withExamples(withConnectionFlags(command), {
    'Exits 0 if a takeover disturbs nothing, 1 if it does, and 2 if that cannot be told': 'preflight',
    'Try a mended Configuration before installing it': 'preflight --config sluice.yaml',
  });
}

export function declareManifests(command: Command): void {
  command
    .option('--config <file>', "the manager's Configuration file (default: the chart's)")
    .option('-n, --namespace <name>', "the manager's namespace (default: the Configuration's, or kueue-system)")
    .option('--image <name>', "the manager's image")
    .addOption(outputOption('the format', 'yaml', 'json').default('yaml'))
    .addOption(new Option('--helm-values', 'print values for the Helm chart instead').conflicts('image'))
    .action(async (flags: ManifestsFlags) => (await import('../install/print-manifests.ts')).printManifests(flags));
  withExamples(command, {
    'Install without Helm': 'manifests --config sluice.yaml --image IMAGE | kubectl apply --server-side -f -',
    'Tell the chart about an adapter of your own': 'manifests --config sluice.yaml --helm-values > values.yaml',
  });
}

export function declareIntegrations(command: Command): void {
  command
    .option('--config <file>', 'a Configuration file (default: the one that is installed in the cluster)')
    .option('-n, --namespace <name>', "the manager's namespace", 'kueue-system')
    .addOption(outputOption('the format, instead of a table', 'json'))
    .action(async (flags: IntegrationsFlags) =>
      (await import('../install/list-integrations.ts')).listIntegrations(flags),
    );
  withExamples(withConnectionFlags(command), {
    'What the installed manager queues': 'integrations',
    'Check a Configuration before installing it': 'integrations --config sluice.yaml',
  });
}
