import { basename } from 'node:path';

import { Command } from 'commander';

import { commandGroups } from './commands/index.ts';
import { withExamples } from './arguments/help.ts';
import { harmless } from './terminal/text.ts';
import { version } from './version.ts';

/** The one program is also installed as kubectl's plugins, and as the helpers that complete their arguments. */
export function nameOf(executable = ''): { name: string; leadingArguments: string[] } {
  const [, completing, plugin] = /^kubectl(_complete)?-(sluice|kueue)$/.exec(basename(executable)) ?? [];
  if (plugin) return { name: `kubectl ${plugin}`, leadingArguments: completing ? ['__complete'] : [] };
  return { name: basename(executable) === 'kueuectl' ? 'kueuectl' : 'sluice', leadingArguments: [] };
}

/** Given a command line, it leaves the commands that are not named in it with their summaries only. */
export async function createProgram(name = 'sluice', words?: readonly string[]): Promise<Command> {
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
  const needsAll = !words || words.includes('__complete');
  for (const [heading, listings] of Object.entries(commandGroups)) {
    program.commandsGroup(`${heading}:`);
    for (const [word, load, summary] of listings) {
      const command = program.command(word).summary(summary).description(summary);
      if (needsAll || words.includes(word)) (await load()).default(command);
    }
  }
  program.helpCommand('help [command]', 'Show the help of a command.');
  return withExamples(program, {
    'See it work, with no cluster': 'demo',
    'Learn about a command': 'sandbox --help',
  });
}
