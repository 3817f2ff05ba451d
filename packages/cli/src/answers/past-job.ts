// `explain` for a job that has no Workload any more.
import { preemptorText, type Run, type RunsPage, type RunState } from '@sluice/history';
import { ApiError } from '@sluice/kube';
import type { Cluster } from '../cluster/open.ts';
import { answerTo } from '../cluster/query.ts';
import { formatSpan } from '../terminal/age.ts';
import { count, paint, sanitize } from '../terminal/text.ts';

export interface PastJob {
  readonly title: string;
  readonly state: 'gone';
  /** The last admitted first. */
  readonly runs: readonly [Run, ...Run[]];
}

const MOST_RUNS = 10;

const ENDINGS: Readonly<Record<RunState, string>> = {
  Running: 'was still running when it was last recorded',
  Succeeded: 'succeeded',
  Failed: 'failed',
  Finished: 'finished',
  Preempted: 'was preempted',
  Evicted: 'was evicted',
  TimedOut: 'timed out',
  Deactivated: 'was deactivated',
  Cancelled: 'was cancelled',
  Resized: 'was resized',
  HandedOver: 'held quota for its admission checks',
  Unknown: 'ended in a way that was not recorded',
};

/** Nothing if the manager keeps no history, or has no run of it. */
export async function pastJobOf(
  { client, namespace }: Cluster,
  { kind, name, since }: { kind: string; name: string; since?: string },
): Promise<PastJob | undefined> {
  const title = `${kind.toLowerCase()}/${name}`;
  const spec = { ...(kind === 'Workload' ? { workload: name } : { job: title }), since, limit: MOST_RUNS };
  const page = await answerTo<RunsPage>(client, { resource: 'histories', namespace, spec }).catch((error: unknown) => {
    if (!(error instanceof ApiError)) throw error;
    return undefined;
  });
  const [last, ...earlier] = page?.runs ?? [];
  return last && { title, state: 'gone', runs: [last, ...earlier] };
}

function describeRun(run: Run, now: number): string {
  const { state, released, seconds, estimated, localQueue, clusterQueue, message } = run;
  const preemptor = preemptorText(run);
  const about = estimated ? 'about ' : '';
  const when = released ? ` ${about}${formatSpan(now - Date.parse(released))} ago` : '';
  const ran = `after ${about}${formatSpan(seconds * 1000)} in ${localQueue} (ClusterQueue ${clusterQueue})`;
  return sanitize(
    `${ENDINGS[state]}${preemptor ? ` by ${preemptor}` : ''}${when}, ${ran}${message ? `: ${message.replace(/\.$/, '')}` : ''}.`,
  );
}

export function drawPastJob({ title, runs: [last, ...earlier] }: PastJob, now: number): string {
  return [
    `${paint('bold', title)} is gone from the queues. Its last run ${describeRun(last, now)}`,
    ...(earlier.length > 0 ? [`The ${count(earlier.length, 'run')} of that name before it:`] : []),
    ...earlier.map((run) => `  One ${describeRun(run, now)}`),
  ].join('\n');
}
