import type { Command } from 'commander';

import { connectionOptions } from './connection.ts';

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
      // Left in place, so that commander reports the unknown command.
      return [...path, ...words.slice(index)];
    }
  }
  // What follows `--` belongs to another program.
  const end = words.includes('--', index) ? words.indexOf('--', index) : words.length;
  const own = [...flags, ...words.slice(index, end)].flatMap((word) => respelled(command, word));
  return [...path, ...own, ...words.slice(end)];
}

/** kubectl also takes `-o=json`, and `=true` or `=false` after a switch. commander takes neither. */
function respelled(command: Command, word: string): string[] {
  const [, flag = '', value = ''] = /^(-[^=]+)=(.*)$/s.exec(word) ?? [];
  const option = command.options.find(({ long, short }) => flag === long || flag === short);
  if (!option) return [word];
  if (option.required || option.optional) return [`${option.long ?? flag}=${value}`];
  return value === 'true' ? [flag] : value === 'false' ? [] : [word];
}

export function subcommandOf(command: Command, word: string): Command | undefined {
  return command.commands.find((child) => child.name() === word || child.aliases().includes(word));
}
