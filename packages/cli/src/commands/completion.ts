import { Argument, type Command } from 'commander';
import { programOf, withExamples } from '../arguments/help.ts';

export default function declareCompletion(command: Command): void {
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
