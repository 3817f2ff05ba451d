// The commands about this program itself.
import { Argument, type Command } from 'commander';
import { connectionOptions, withConnectionFlags, type ConnectionFlags } from '../arguments/connection.ts';
import { programOf, withExamples } from '../arguments/help.ts';
import { alignColumns } from '../terminal/table.ts';
import { version } from '../version.ts';

export function declareCompletion(command: Command): void {
  const program = programOf(command);
  command
    .description(
      'Print a script that completes commands, flags and the names of queues and Workloads. The kubectl plugins need none.',
    )
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']))
    .action(async (shell: 'bash' | 'zsh' | 'fish') => {
      const { completionScripts } = await import('../completion/scripts.ts');
      console.log(completionScripts[shell](program.name() === 'kueuectl' ? 'kueuectl' : 'sluice'));
    });
  withExamples(command, {
    'For bash': 'completion bash > ~/.local/share/bash-completion/completions/sluice',
    'For zsh, after compinit': 'completion zsh >> ~/.zshrc',
    'For fish': 'completion fish > ~/.config/fish/completions/sluice.fish',
  });

  program
    .command('__complete', { hidden: true })
    .argument('[words...]')
    .helpOption(false)
    .allowUnknownOption()
    .action(async () => {
      // commander would swallow a word such as `--`, which is how every long flag begins.
      const words = process.argv.slice(process.argv[2] === '__complete' ? 3 : 2);
      await (await import('../completion/complete.ts')).complete(program, words);
    });
}

export function declareOptions(command: Command): void {
  command.action(() =>
    console.log(alignColumns(connectionOptions().map(({ flags, description }) => [flags, description]))),
  );
  withExamples(command, { 'List them': 'options' });
}

export function declareVersion(command: Command): void {
  // Scripts that were written for kueuectl read these two lines.
  const asKueuectl = programOf(command).name().includes('kueue');
  command
    .option('--manager', "also print the image of the cluster's manager, as kueuectl always does")
    .action(async (flags: ConnectionFlags & { manager?: boolean }) => {
      console.log(asKueuectl ? `Client Version: v${version}` : `sluice ${version}`);
      if (asKueuectl || flags.manager) await (await import('../cluster/managers.ts')).printManagerImages(flags);
    });
  withExamples(withConnectionFlags(command), { 'Compare this command with the cluster': 'version --manager' });
}
