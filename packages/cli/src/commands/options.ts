import type { Command } from 'commander';
import { connectionOptions } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import { alignColumns } from '../terminal/table.ts';

export default function declareOptions(command: Command): void {
  command.action(() =>
    console.log(alignColumns(connectionOptions().map(({ flags, description }) => [flags, description]))),
  );
  withExamples(command, { 'List them': 'options' });
}
