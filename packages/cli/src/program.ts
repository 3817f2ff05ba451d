import { basename } from 'node:path';
import { Command } from 'commander';
import { withExamples } from './arguments/help.ts';
import { commandGroups } from './commands/index.ts';
import { sanitize } from './terminal/text.ts';
import { version } from './version.ts';

/** The one program is also installed as kubectl's plugins, and as the helpers that complete their arguments. */
export function nameOf(executable = ''): { name: string; leadingArguments: string[] } {
  const [, completing, plugin] = /^kubectl(_complete)?-(sluice|kueue)$/.exec(basename(executable)) ?? [];
  if (plugin) return { name: `kubectl ${plugin}`, leadingArguments: completing ? ['__complete'] : [] };
  return { name: basename(executable) === 'kueuectl' ? 'kueuectl' : 'sluice', leadingArguments: [] };
}

/** Commander's error message, without its prefix and with its suggestion on the same line. */
const oneLine = (text: string): string =>
  sanitize(
    text
      .replace(/^error: /, '')
      .replace('\n(', ' (')
      .trim(),
  );

/** Given `words`, only the commands that they name are loaded. The others get just their summaries. */
export async function createProgram(name = 'sluice', words?: readonly string[]): Promise<Command> {
  const program = new Command(name)
    .description('Job queueing for Kubernetes.')
    .version(version, '-V, --version', 'print the version')
    .helpOption('-h, --help', 'show this help')
    .enablePositionalOptions()
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .configureOutput({ outputError: (text, write) => write(`${name}: ${oneLine(text)}\n`) });
  const needsAll = !words || words.includes('__complete');
  for (const [heading, commands] of Object.entries(commandGroups)) {
    program.commandsGroup(`${heading}:`);
    for (const [word, load, summary] of commands) {
      const command = program.command(word).summary(summary).description(summary);
      if (needsAll || words.includes(word)) (await load())(command);
    }
  }
  program.helpCommand('help [command]', 'Show the help of a command.');
  return withExamples(program, {
    'See it work, with no cluster': 'demo',
    'Learn about a command': 'sandbox --help',
  });
}
