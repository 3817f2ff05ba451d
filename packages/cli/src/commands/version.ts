import type { Command } from 'commander';
import { withConnectionFlags, type ConnectionFlags } from '../arguments/connection.ts';
import { programOf, withExamples } from '../arguments/help.ts';
import { version } from '../version.ts';

export default function declareVersion(command: Command): void {
  // Scripts that were written for kueuectl read these two lines.
  const asKueuectl = programOf(command).name().includes('kueue');
  command
    .option('--manager', "also print the image of the cluster's manager, as kueuectl always does")
    .action(async (flags: ConnectionFlags & { manager?: boolean }) => {
      console.log(asKueuectl ? `Client Version: v${version}` : `sluice ${version}`);
      if (asKueuectl || flags.manager) await (await import('../cluster/managers.ts')).printManagerImages(flags);
    });
  withExamples(withConnectionFlags(command), { 'Compare this command with the cluster': 'version --manager' });
}
