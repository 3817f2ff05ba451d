import { Option, type Command } from 'commander';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import type { PreflightFlags } from '../install/preflight.ts';

export default function declarePreflight(command: Command): void {
  command
    .option('--config <file>', 'a Configuration file (default: the one that is installed in the cluster)')
    .option('--feature-gates <list>', "gates to set, such as A=true,B=false (default: the installed manager's)")
    .option('-n, --namespace <name>', "the manager's namespace", 'kueue-system')
    .addOption(new Option('-o, --output <format>', 'the format, instead of a table').choices(['json']))
    .action(async (flags: PreflightFlags) => (await import('../install/preflight.ts')).preflight(flags));
  withExamples(withConnectionFlags(command), {
    'Exits 0 if a takeover disturbs nothing, 1 if it does, and 2 if that cannot be told': 'preflight',
    'Try a mended Configuration before installing it': 'preflight --config sluice.yaml',
  });
}
