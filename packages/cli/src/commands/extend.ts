import type { Command } from 'commander';
import { withConnectionFlags, type ConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';

export function declareExtend(command: Command): void {
  command
    .description(
      'Add to the time limit of the run under way, without restarting it. It needs the right to patch Workloads. ' +
        'If runtime.max or a budget allows less, it changes nothing, says how much would be allowed, and ends with status 1.',
    )
    .argument('<type/name>', 'a job of any kind, or a Workload')
    .argument('<duration>', 'how much longer, such as 45m or 2h')
    .action(async (target: string, duration: string, flags: ConnectionFlags) =>
      (await import('../extend/extend.ts')).extend(target, duration, flags),
    );
  withExamples(withConnectionFlags(command), { 'Two more hours for a Job': 'extend job/train 2h' });
}
