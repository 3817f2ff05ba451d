// The commands that start a control plane on this machine.
import type { Command } from 'commander';
import { withExamples } from '../arguments/help.ts';
import { wholeNumber } from '../arguments/values.ts';
import type { SandboxFlags } from '../sandbox/run-sandbox.ts';

export function declareDemo(command: Command): void {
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

export function declareSandbox(command: Command): void {
  command
    .option('--config <file>', "the manager's Configuration file")
    .option('--nodes <count>', 'how many nodes to simulate', wholeNumber(0, 5000), 8)
    .option('--queue <name>', 'a queue with the quota of all nodes, to create in the namespace default')
    .option('--job-seconds <seconds>', "how long a Job's Pod runs if it does not say", wholeNumber(0, 86_400), 30)
    .option('--workers <count>', 'how many more clusters to start, as MultiKueue workers', wholeNumber(0, 20), 0)
    .action(async (options: SandboxFlags) => (await import('../sandbox/run-sandbox.ts')).runSandbox(options));
  withExamples(command, {
    'Start one, and learn how to point kubectl at it': 'sandbox',
    'With a queue, ready for "sluice submit"': 'sandbox --queue main',
    'As a hub that sends its jobs to two more clusters': 'sandbox --workers 2',
    'With fair sharing': 'sandbox --config examples/fair-sharing/configuration.yaml',
  });
}
