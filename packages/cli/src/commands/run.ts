import type { Command } from 'commander';

import { withExamples } from './help.ts';

export interface RunFlags {
  config?: string;
  kubeconfig?: string;
  context?: string;
  featureGates?: string;
  local?: boolean;
  takeOver?: boolean;
  zapLogLevel?: string;
}

export default function addRun(program: Command): void {
  const command = program
    .command('run')
    .description('Run the manager.')
    .option('--config <file>', "the Configuration file (default: Kueue's defaults)")
    .option('--kubeconfig <file>', "the kubeconfig (default: $KUBECONFIG, ~/.kube/config or the Pod's service account)")
    .option('--context <name>', "the kubeconfig's context to use")
    .option('--feature-gates <list>', 'gates to set, such as A=true,B=false')
    .option('--zap-log-level <level>', 'info, or debug', 'info')
    .option('--local', 'run outside the cluster: install the CRDs and roles, and point the webhooks at this machine')
    .option('--take-over', 'with --local, replace an installation that no --local run made')
    .action(async (flags: RunFlags) => (await import('../run-manager.ts')).run(flags));
  withExamples(command, {
    'In a Pod, as the chart does': 'run --config /controller_manager_config.yaml',
    'On this machine, against a test cluster': 'run --local --context kind-test',
  });
}
