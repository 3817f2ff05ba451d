import type { LogOptions } from '@sluice/manager';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { withExamples } from '../arguments/help.ts';
import { span } from '../arguments/times.ts';
import { wholeNumber } from '../arguments/values.ts';
import type { RunFlags } from '../run-manager.ts';

const NAMED_LEVELS = new Map<string, LogOptions['level']>([
  ['panic', 'panic'],
  ['error', 'error'],
  ['info', 0],
  // Nothing is logged at 1, which is zap's own meaning of this name.
  ['debug', 2],
]);

function logLevel(text: string): LogOptions['level'] {
  const level = /^\d+$/.test(text) ? Number(text) : NAMED_LEVELS.get(text.toLowerCase());
  if (level === undefined) throw new InvalidArgumentError('It must be error, info, debug, or a number such as 2.');
  return level;
}

const oneOf = (flag: string, description: string, choices: string): Option =>
  new Option(flag, description).choices(choices.split(' '));

export function declareRun(command: Command): void {
  command
    .option('--config <file>', "the Configuration file (default: Kueue's defaults)")
    .option('--kubeconfig <file>', "the kubeconfig (default: $KUBECONFIG, ~/.kube/config or the Pod's service account)")
    .option('--context <name>', "the kubeconfig's context to use")
    .option('--feature-gates <list>', 'gates to set, such as A=true,B=false')
    .option('--visibility-server-port <port>', 'the older form of visibilityServer.bindPort', wholeNumber(1, 65_535))
    .option('--zap-log-level <level>', 'error, info (the default), debug, or a number from 0 to 6', logLevel)
    .addOption(oneOf('--zap-encoder <format>', 'by default console on a terminal, and json elsewhere', 'json console'))
    .addOption(oneOf('--zap-stacktrace-level <level>', 'from which level faults keep their stack', 'info error panic'))
    .addOption(
      oneOf('--zap-time-encoding <form>', 'how time is logged', 'epoch millis nano iso8601 rfc3339 rfc3339nano'),
    )
    .addOption(oneOf('--zap-devel [bool]', 'default to console lines at the debug level', 'true false').preset('true'))
    .addOption(
      new Option(
        '--history <target>',
        'record every run in this SQLite file, or at this postgres:// URL, whose password is in PGPASSWORD',
      ).env('SLUICE_HISTORY'),
    )
    .option(
      '--history-retention <span>',
      'how long to keep a run after its end, such as 400d (default: for ever)',
      span,
    )
    .option('--local', 'run outside the cluster: install the CRDs and roles, and point the webhooks at this machine')
    .option('--take-over', 'with --local, replace an installation that no --local run made')
    .action(async (flags: RunFlags) => (await import('../run-manager.ts')).run(flags));
  withExamples(command, {
    'In a Pod, as the chart does': 'run --config /controller_manager_config.yaml',
    'On this machine, against a test cluster': 'run --local --context kind-test',
  });
}
