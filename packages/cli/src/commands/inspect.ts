// The commands that look at a whole cluster.
import type { Command } from 'commander';
import { withConnectionFlags, withUserFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import { outputOption, wholeNumber } from '../arguments/values.ts';
import type { DashboardFlags } from '../dashboard/run-dashboard.ts';
import type { DoctorFlags } from '../doctor/run-doctor.ts';
import type { StatusFlags } from '../status/show-status.ts';

export function declareStatus(command: Command): void {
  command
    .description(
      'Show the tree of Cohorts and ClusterQueues, with a bar for the quota that is reserved of each flavor and resource. ' +
        "Each queue lists its first pending Workloads, in the scheduler's order, with why they wait. Above them it lists the evicted or finished Workloads that still hold quota for their Pods.",
    )
    .argument('[clusterqueue]', 'show only this ClusterQueue, or this Cohort')
    .option('-w, --watch', 'keep it up to date, until Ctrl-C')
    .option('--waiting <count>', 'how many Workloads to name for each queue', wholeNumber(0, 100_000), 3)
    .addOption(outputOption('print it for programs', 'json').conflicts('watch'))
    .action(async (name: string | undefined, flags: StatusFlags) =>
      (await import('../status/show-status.ts')).showStatus(name, flags),
    );
  withExamples(withConnectionFlags(withUserFlags(command)), {
    'The whole cluster': 'status',
    'Why your own jobs wait': 'status --mine',
    'Follow one Cohort': 'status research --watch',
  });
}

export function declareDashboard(command: Command): void {
  command
    .option('--port <port>', 'the port to listen on; 0 takes any free one', wholeNumber(0, 65_535), 8080)
    .option('--host <address>', 'the address to listen on; beyond loopback, visitors need a token', '127.0.0.1')
    .option('--require-token', 'ask visitors for a bearer token on loopback too')
    .option('--config <file>', "the manager's Configuration (default: the installed one)")
    .action(async (flags: DashboardFlags) => (await import('../dashboard/run-dashboard.ts')).runDashboard(flags));
  withExamples(withConnectionFlags(command), { 'Look at the current cluster in a browser': 'dashboard' });
}

export function declareDoctor(command: Command): void {
  command
    .description(
      'Check a cluster for the usual causes of stuck jobs, and say how to fix each. It changes nothing, skips what you ' +
        'may not read, and ends with status 1 if it finds an error.',
    )
    .addOption(outputOption('print it for programs', 'json'))
    .option('--config <file>', "the manager's Configuration (default: the installed one)")
    .action(async (flags: DoctorFlags) => (await import('../doctor/run-doctor.ts')).runDoctor(flags));
  withExamples(withConnectionFlags(command), { 'Check the current cluster': 'doctor' });
}
