import type { Command } from 'commander';

import { connectionOptions } from '../cluster/flags.ts';

/** kubectl's users also put flags before the verb, as in `-n team list workload`. This moves them behind it. */
export function withFlagsAfterCommand(program: Command, words: readonly string[]): string[] {
  const valued = connectionOptions().flatMap(({ required, long, short }) => (required ? [long, short] : []));
  const takesValue = new Set([...valued, '--dry-run', '--output', '-o']);
  const path: string[] = [];
  const flags: string[] = [];
  let command = program;
  let index = 0;
  for (; index < words.length && command.commands.length > 0; index++) {
    const word = words[index]!;
    const next = subcommandOf(command, word);
    if (next) {
      path.push(word);
      command = next;
    } else if (takesValue.has(word)) {
      flags.push(word, ...words.slice(++index, index + 1));
    } else if (/^--?\w/.test(word)) {
      flags.push(word);
    } else {
      // commander names the word that is no command.
      return [...path, ...words.slice(index)];
    }
  }
  return [...path, ...flags, ...words.slice(index)];
}

export function subcommandOf(command: Command, word: string): Command | undefined {
  return command.commands.find((child) => child.name() === word || child.aliases().includes(word));
}
