// The commands that look at what has run, and at who has had how much.
import { GROUPINGS, isGrouping, RUN_STATES, type Grouping, type RunState } from '@sluice/history';
import { InvalidArgumentError, type Command } from 'commander';
import { withConnectionFlags, withUserFlags } from '../arguments/connection.ts';
import { withExamples } from '../arguments/help.ts';
import { pastTime } from '../arguments/times.ts';
import { commaList, outputOption, wholeNumber } from '../arguments/values.ts';
import type { HistoryFlags } from '../history/show-history.ts';
import type { ShareFlags } from '../history/show-share.ts';
import type { UsageFlags } from '../history/show-usage.ts';

function runState(text: string): RunState {
  const state = RUN_STATES.find((name) => name.toLowerCase() === text.toLowerCase());
  if (!state) throw new InvalidArgumentError(`It must be one of ${RUN_STATES.join(', ')}.`);
  return state;
}

function groupings(text: string, earlier: Grouping[] = []): Grouping[] {
  const names = commaList(text).map((name) => name.replace(/^[^:]*/, (word) => word.toLowerCase()));
  if (names.length > 0 && names.every(isGrouping)) return [...new Set([...earlier, ...names])];
  throw new InvalidArgumentError(
    `It must be one or more of ${GROUPINGS.join(', ')} and label:KEY, with commas between.`,
  );
}

const withFilters = (command: Command): Command =>
  withUserFlags(command)
    .option('-A, --all-namespaces', 'in all namespaces whose Workloads you may list')
    .option('--queue <name>', 'only those of this ClusterQueue, or else of LocalQueues with this name')
    .option('--since <time>', 'from this date in UTC, such as 2027-01-31, or a span ago, such as 7d', (text) =>
      pastTime(text),
    )
    .option('--until <time>', 'up to this date or span ago, and not including it', (text) => pastTime(text));

export function declareHistory(command: Command): void {
  withFilters(command)
    .description(
      'List the runs that held quota in a period, the last admitted first, also after their jobs are deleted. ' +
        'The CSV is a trace for simulate. The manager must run with --history.',
    )
    .option('--state <state>', `only those in this state: ${RUN_STATES.join(', ')}`, runState)
    .option('--limit <count>', 'list no more than this many (default: all)', wholeNumber(1, 1e9))
    .addOption(outputOption('print data, not text', 'json', 'csv'))
    .action(async (flags: HistoryFlags) => (await import('../history/show-history.ts')).showHistory(flags));
  withExamples(withConnectionFlags(command), {
    'What ran in this namespace in the last week': 'history --since 7d',
    'Who was preempted today, and by whom': 'history -A --since today --state Preempted',
    'A month as a trace for simulate': 'history -A --since 2027-01 --until 2027-02 -o csv',
  });
}

export function declareUsage(command: Command): void {
  withFilters(command)
    .description(
      "Add up the resource-hours for which quota was held, cut exactly at the period's edges. The manager must run with --history.",
    )
    .option(
      '--by <groupings>',
      `any of ${GROUPINGS.join(', ')} and label:KEY, with commas between (default: user)`,
      groupings,
    )
    .addOption(outputOption('print data, not text', 'json', 'csv'))
    .action(async (flags: UsageFlags) => (await import('../history/show-usage.ts')).showUsage(flags));
  withExamples(withConnectionFlags(command), {
    'Who used what in January': 'usage -A --by user,flavor --since 2027-01 --until 2027-02',
    'Each team by day, for a spreadsheet': 'usage -A --by label:team,day --since 30d -o csv',
  });
}

export function declareShare(command: Command): void {
  command
    .description(
      "Show each queue's weight, its share now and its past share, and whose turn is next. It needs no history.",
    )
    .argument('[cohort]', 'show only this Cohort, or this ClusterQueue')
    .addOption(outputOption('print data, not text', 'json'))
    .action(async (name: string | undefined, flags: ShareFlags) =>
      (await import('../history/show-share.ts')).showShare(name, flags),
    );
  withExamples(withConnectionFlags(command), { 'The queues of one Cohort': 'share research' });
}
