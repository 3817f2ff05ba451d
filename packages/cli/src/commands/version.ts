import type { Command } from 'commander';

import { version } from '../version.ts';
import { withExamples } from './help.ts';

export default function addVersion(program: Command): void {
  const command = program
    .command('version')
    .description('Print the version.')
    .action(() => console.log(`sluice ${version}`));
  withExamples(command, { 'Print the version': 'version' });
}
