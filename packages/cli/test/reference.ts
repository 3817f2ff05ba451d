import type { Argument, Command, Option } from 'commander';
import { connectionOptions } from '../src/arguments/connection.ts';
import { examplesOf } from '../src/arguments/help.ts';

const cell = (text: string) => text.replaceAll('|', String.raw`\|`).replaceAll('<', '&lt;');
const code = (text: string) => `\`${text.replaceAll('|', String.raw`\|`)}\``;
const table = (titles: string[], rows: string[][]) =>
  rows.length > 0 ? [titles, titles.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n') : '';
const blocks = (...parts) => parts.filter(Boolean).join('\n\n');
const isConnection = (option: Option) => option.helpGroupHeading?.startsWith('Cluster');

/** The commands that have a page of help of their own. Those that only hand over to kubectl have no examples. */
export function documented(command: Command): Command[] {
  return command.commands.filter((child) => examplesOf(child)).flatMap((child) => [child, ...documented(child)]);
}

function section(command: Command): string {
  const help = command.createHelp();
  const path = pathOf(command).slice(1);
  const rows = [
    ...help
      .visibleArguments(command)
      .map((argument: Argument) => [code(argument.name()), cell(help.argumentDescription(argument))]),
    ...command.options
      .filter((option) => !option.hidden && !isConnection(option))
      .map((option) => [code(option.flags), cell(help.optionDescription(option))]),
  ];
  const isOnlyParent = documented(command).length > 0;
  return blocks(
    `${'#'.repeat(path.length + 1)} ${path.join(' ')}`,
    cell(command.description()),
    command.aliases().length > 0 && `Also called ${command.aliases().map(code).join(', ')}.`,
    !isOnlyParent && `\`\`\`sh\n${pathOf(command).join(' ')} ${command.usage()}\n\n${examplesOf(command)}\n\`\`\``,
    table(['Argument', 'Meaning'], rows),
  );
}

export function reference(program: Command): string {
  const link = (command: Command) => [
    `[${command.name()}](#${command.name()})`,
    cell(command.summary() || command.description()),
  ];
  return `${blocks(
    '<!-- Generated from packages/cli/src/commands by "npm run docs -w @sluice/cli". -->',
    '# The command line',
    `\`sluice\` has every command of Kueue's \`kueuectl\`, with the same flags and columns. The package \`@sluice/cli\` also
installs it as \`kueuectl\`, and as the plugins \`kubectl sluice\` and \`kubectl kueue\`. In a checkout, run it with
\`npm run -s sluice -- ARGS\`.`,
    table(
      ['Command', 'Does'],
      documented(program)
        .filter(({ parent }) => parent === program)
        .map(link),
    ),
    '## What all commands share',
    `- A mistake gets one line on stderr, and a status other than 0.
- Colour appears only on a terminal, and not under \`NO_COLOR\`. Control characters in text from a cluster are printed as
  \`\\u001b\` and the like.
- To start sooner, it keeps compiled code in \`~/.cache/sluice/compiled\`, or under \`XDG_CACHE_HOME\`.
- Files are UTF-8, in YAML or JSON, of up to 32 MiB. A byte order mark, CRLF, empty documents and a \`List\` are read as usual.
- A file is written whole or not at all, through a draft in its folder, and gzipped if its name ends in \`.gz\`. It keeps its mode and
  group, and its owner unless you replace another's file without being root. A symbolic link is followed, and other hard links keep
  the old content. A pipe, a device or \`/dev/stdout\` is written as it is, and \`-\` is the standard output.
- An output that is the same file as an input, a kubeconfig, a file that a kubeconfig names or another output is refused before the
  work starts. Only \`convert --in-place\` changes its input.
- If the standard output cannot be written, as on a full disk, the command fails. If its reader leaves, it ends quietly.
- [Third-party adapters](writing-an-adapter.md) load only from the Configuration that you name with \`--config\`, and never from one
  in a snapshot, among manifests or in the cluster.
- \`get\`, \`describe\`, \`edit\`, \`patch\`, a \`delete\` of anything but Workloads, \`-o jsonpath\` and \`-o go-template\` need \`kubectl\` on PATH.
  Wherever \`-o\` takes a template, \`--template\`, \`--allow-missing-template-keys\` and \`--show-managed-fields\` work as in kubectl.`,
    "Commands that use a cluster take kubectl's flags, before or after the command's name:",
    table(
      ['Flag', 'Meaning'],
      connectionOptions().map(({ flags, description }) => [code(flags), cell(description)]),
    ),
    ...documented(program).map(section),
  )}\n`;
}

/** The names that lead to a command, beginning with the program's. */
function pathOf(command: Command): string[] {
  return [...(command.parent ? pathOf(command.parent) : []), command.name()];
}
