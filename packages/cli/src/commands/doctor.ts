import { Option, type Command } from 'commander';
import { withConnectionFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import type { DoctorFlags } from '../doctor/run-doctor.ts';

export default function declareDoctor(command: Command): void {
  command
    .description(
      'Check a cluster for the usual causes of stuck jobs, and say how to fix each. It changes nothing, skips what you ' +
        'may not read, and ends with status 1 if it finds an error.',
    )
    .addOption(new Option('-o, --output <format>', 'print it for programs').choices(['json']))
    .action(async (flags: DoctorFlags) => (await import('../doctor/run-doctor.ts')).runDoctor(flags));
  withExamples(withConnectionFlags(command), { 'Check the current cluster': 'doctor' });
}
