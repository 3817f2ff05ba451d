import type { Command } from 'commander';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import { wholeNumber } from '../arguments/numbers.ts';
import type { DashboardFlags } from '../dashboard/run-dashboard.ts';

export default function declareDashboard(command: Command): void {
  command
    .option('--port <port>', 'the port to listen on; 0 takes any free one', wholeNumber(0, 65_535), 8080)
    .option('--host <address>', 'the address to listen on; beyond loopback, visitors need a token', '127.0.0.1')
    .option('--require-token', 'ask visitors for a bearer token on loopback too')
    .option('--config <file>', "the manager's Configuration (default: the installed one)")
    .action(async (flags: DashboardFlags) => (await import('../dashboard/run-dashboard.ts')).runDashboard(flags));
  withExamples(withConnectionFlags(command), { 'Look at the current cluster in a browser': 'dashboard' });
}
