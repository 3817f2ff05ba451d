import type { Argument, Command, Option } from 'commander';

import { subcommandOf, withFlagsAfterCommand } from '../arguments/flag-order.ts';

export interface Word {
  word: string;
  description?: string;
}

export type Candidates =
  | { kind: 'words'; words: Word[] }
  | { kind: 'files' }
  /** The names of the cluster's objects of one type. The flags typed so far say which cluster. */
  | { kind: 'names'; type: NamedType; prefix: string; flags: Record<string, string> };

/** A placeholder with one of these names, such as `<workload>`, is completed from the cluster. */
const NAMED_TYPES = ['ClusterQueue', 'LocalQueue', 'Workload', 'Cohort', 'ResourceFlavor', 'Namespace'] as const;
export type NamedType = (typeof NAMED_TYPES)[number];

/** The completions for the last word. The caller filters them by what has been typed of that word. */
export function candidatesFor(program: Command, words: readonly string[]): Candidates {
  const current = words.at(-1) ?? '';
  let command = program;
  let awaiting: Option | undefined;
  let positionals = 0;
  const flags: Record<string, string> = {};
  const optionOf = (word: string): Option | undefined =>
    command.options.find(({ long, short }) => [long, short].includes(word.replace(/=.*/s, '')));

  for (const word of withFlagsAfterCommand(program, words.slice(0, -1))) {
    const option = awaiting ? undefined : optionOf(word);
    const subcommand = subcommandOf(command, word);
    if (awaiting) flags[awaiting.attributeName()] = word;
    else if (option && word.includes('=')) flags[option.attributeName()] = word.slice(word.indexOf('=') + 1);
    else if (subcommand) command = subcommand;
    else if (!word.startsWith('-')) positionals++;
    awaiting = option?.required && !word.includes('=') ? option : undefined;
  }

  const valuesOf = (target: Option | Argument | undefined, prefix = ''): Candidates => {
    if (target?.argChoices)
      return { kind: 'words', words: target.argChoices.map((choice) => ({ word: prefix + choice })) };
    const placeholder =
      target && 'flags' in target ? (/[<[]([\w/]+)/.exec(target.flags)?.[1] ?? '') : (target?.name() ?? '');
    const type = NAMED_TYPES.find((name) => name.toLowerCase() === placeholder);
    if (type) return { kind: 'names', type, prefix, flags };
    return /^(file|path|directory|folder)s?$/.test(placeholder) ? { kind: 'files' } : { kind: 'words', words: [] };
  };
  if (awaiting) return valuesOf(awaiting);
  if (/^-.*=/.test(current)) return valuesOf(optionOf(current), current.slice(0, current.indexOf('=') + 1));

  const help = command.createHelp();
  if (current.startsWith('-')) {
    const options = new Set([...help.visibleOptions(command), ...command.options]);
    const words = [...options].flatMap(({ long, description }) => (long ? [{ word: long, description }] : []));
    return { kind: 'words', words };
  }
  if (command.commands.length > 0) {
    const wordOf = (child: Command): Word => ({ word: child.name(), description: help.subcommandDescription(child) });
    return { kind: 'words', words: help.visibleCommands(command).map(wordOf) };
  }
  const last = command.registeredArguments.at(-1);
  return valuesOf(command.registeredArguments[positionals] ?? (last?.variadic ? last : undefined));
}
