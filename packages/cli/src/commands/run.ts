import type { Command } from 'commander';

export interface RunFlags {
  config?: string;
  kubeconfig?: string;
  context?: string;
  featureGates?: string;
  local?: boolean;
  takeOver?: boolean;
  zapLogLevel?: string;
}

export function addRun(program: Command): void {
  program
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
}
