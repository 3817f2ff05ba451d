import type { Command } from 'commander';

/** What each example does, and its command line after the program's name. */
export type Examples = Record<string, string>;

const examples = new WeakMap<Command, Examples>();

/** Ends a command's `--help` with examples. docs/cli.md shows them too. */
export function withExamples(command: Command, list: Examples): Command {
  examples.set(command, list);
  return command.addHelpText('after', () => `\nExamples:\n${examplesOf(command).replaceAll(/^(?=.)/gm, '  ')}`);
}

export function examplesOf(command: Command): string {
  const program = programOf(command).name();
  return Object.entries(examples.get(command) ?? {})
    .map(([purpose, line]) => `# ${purpose}\n${program} ${line}`)
    .join('\n\n');
}

export const programOf = (command: Command): Command => (command.parent ? programOf(command.parent) : command);
