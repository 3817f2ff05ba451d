import type { Command } from 'commander';

import { withExamples } from '../arguments/help.ts';

export default function declareDemo(command: Command): void {
  command
    .option('--dashboard', 'instead of the story, keep the cluster busy and serve the dashboard until Ctrl-C')
    .action(async ({ dashboard }: { dashboard?: boolean }) =>
      dashboard
        ? (await import('../demo/busy-cluster.ts')).showBusyCluster()
        : (await import('../demo/play-demo.ts')).playDemo(),
    );
  withExamples(command, {
    'Play the story. It needs no cluster, and ends by itself': 'demo',
    'Watch a busy cluster in a browser': 'demo --dashboard',
  });
}
