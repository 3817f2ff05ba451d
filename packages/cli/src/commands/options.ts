import type { Command } from 'commander';

import { connectionOptions } from '../cluster/flags.ts';
import { alignColumns } from '../terminal/table.ts';
import { withExamples } from './help.ts';

export default function addOptions(program: Command): void {
  const command = program
    .command('options')
    .description('List the flags that say which cluster to use, and as whom.')
    .action(() => console.log(alignColumns(connectionOptions().map(({ flags, description }) => [flags, description]))));
  withExamples(command, { 'List them': 'options' });
}
