import type { Command } from 'commander';

import { withExamples } from './help.ts';

export default function addDemo(program: Command): void {
  const command = program
    .command('demo')
    .description('Watch Jobs wait for quota, borrow it and give it back, on a local control plane.')
    .action(async () => (await import('../demo/play-demo.ts')).playDemo());
  withExamples(command, { 'Play the story. It needs no cluster, and ends by itself': 'demo' });
}
