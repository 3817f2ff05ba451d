import { Option, type Command } from 'commander';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import type { IntegrationsFlags } from '../install/list-integrations.ts';

export default function declareIntegrations(command: Command): void {
  command
    .option('--config <file>', 'a Configuration file (default: the one that is installed in the cluster)')
    .option('-n, --namespace <name>', "the manager's namespace", 'kueue-system')
    .addOption(new Option('-o, --output <format>', 'the format, instead of a table').choices(['json']))
    .action(async (flags: IntegrationsFlags) =>
      (await import('../install/list-integrations.ts')).listIntegrations(flags),
    );
  withExamples(withConnectionFlags(command), {
    'What the installed manager queues': 'integrations',
    'Check a Configuration before installing it': 'integrations --config sluice.yaml',
  });
}
