import { basename } from 'node:path';

import { Command } from 'commander';

import { commandGroups } from './commands/index.ts';
import { withExamples } from './commands/help.ts';
import { harmless } from './terminal/text.ts';
import { version } from './version.ts';

/** The one program is also installed as kubectl's plugins, and as the helpers that complete their arguments. */
export function nameOf(executable = ''): { name: string; leadingArguments: string[] } {
  const [, completing, plugin] = /^kubectl(_complete)?-(sluice|kueue)$/.exec(basename(executable)) ?? [];
  if (plugin) return { name: `kubectl ${plugin}`, leadingArguments: completing ? ['__complete'] : [] };
  return { name: basename(executable) === 'kueuectl' ? 'kueuectl' : 'sluice', leadingArguments: [] };
}

export async function createProgram(name = 'sluice'): Promise<Command> {
  const program = new Command(name)
    .description('Job queueing for Kubernetes.')
    .version(version, '-V, --version', 'print the version')
    .helpOption('-h, --help', 'show this help')
    .enablePositionalOptions()
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .configureOutput({
      outputError: (text, write) =>
        write(
          `${name}: ${harmless(
            text
              .trim()
              .replace(/^error: /, '')
              .replace('\n(', ' ('),
          )}\n`,
        ),
    });
  for (const [heading, modules] of Object.entries(commandGroups)) {
    program.commandsGroup(`${heading}:`);
    for (const module of modules) (await module).default(program);
  }
  program.helpCommand('help [command]', 'Show the help of a command.');
  return withExamples(program, {
    'See it work, with no cluster': 'demo',
    'Learn about a command': 'sandbox --help',
  });
}
