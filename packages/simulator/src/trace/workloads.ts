import {
  extendedLimitOf,
  dependenciesOf,
  extensionOf,
  findCondition,
  InputError,
  PODS_REMAINING,
  USER_ANNOTATION,
  type KubeObject,
  type Workload,
} from '@sluice/api';
import { essentialPodSets } from '@sluice/core/internal';
import type { Submission } from '../manifests/take-in.ts';
import { kubectlName, titleOf } from '../model/state.ts';
import { BadCell, spanOf, type CellReader } from './cells.ts';
import { timeOf } from './times.ts';
import { countIn, TraceBuilder, type Trace } from './trace.ts';

const RUNTIME = 'sluice.dev/runtime';
const ARRIVAL = 'sluice.dev/arrival';

export const UNTIL_LIMIT = `a job runs until its time limit, since it has not finished and has no annotation ${RUNTIME}`;
const REACTIVATED = 'a deactivated Workload is active';

const DIALECT = { delimiter: ',', isSlurm: false };

/** A job's run time is its annotation, else how long it held quota (up to `now`), else its time limit. */
export function traceOfJobs(submissions: readonly Submission[], source: string, now = 0): Trace {
  const trace = new TraceBuilder();
  for (const { job, workloads, problem } of submissions) {
    if (problem) countIn(trace.leftOut, problem);
    const created = Date.parse(job.metadata.creationTimestamp ?? '') / 1000 || 0;
    for (const workload of workloads) {
      const { queueName: queue, priority, maximumExecutionTimeSeconds: ownLimit } = workload.spec;
      const timeLimit = extensionOf(workload)?.granted ? extendedLimitOf(workload) : ownLimit;
      const runtime = annotated(job, RUNTIME, spanOf, source) ?? timeRun(workload, now);
      const assumptions = [
        // The replay counts those whose limit depends on its policies.
        ...(runtime === undefined && extendedLimitOf(workload) < Infinity ? [UNTIL_LIMIT] : []),
        ...(runtime === undefined && !workload.spec.active ? [REACTIVATED] : []),
      ];
      trace.add(
        {
          name: titleOf(workload),
          arrival: annotated(job, ARRIVAL, timeOf, source) ?? created,
          runtime: runtime ?? extendedLimitOf(workload),
          timeLimit,
          user: workload.metadata.annotations?.[USER_ANNOTATION],
          podSets: trace.shared(essentialPodSets({ ...workload, status: undefined })),
          route: trace.shared({ namespace: workload.metadata.namespace, queue, priority }),
          dependencies: dependenciesOf(workload),
        },
        assumptions,
      );
    }
  }
  return trace;
}

function annotated(
  { kind, metadata }: KubeObject,
  key: string,
  read: CellReader<number>,
  source: string,
): number | undefined {
  const text = metadata.annotations?.[key];
  try {
    return text === undefined ? undefined : read(text.trim().slice(0, 100), DIALECT, {});
  } catch (error) {
    if (!(error instanceof BadCell)) throw error;
    const place = `${source}: ${kubectlName({ kind, name: metadata.name })}: metadata.annotations[${key}]`;
    throw new InputError(`${place}: ${JSON.stringify(text)} ${error.message}`);
  }
}

function timeRun(workload: Workload, now: number): number | undefined {
  const [admitted, finished, pods] = ['Admitted', 'Finished', PODS_REMAINING].map((type) =>
    findCondition(workload, type),
  );
  if (finished?.status !== 'True') return undefined;
  if (admitted?.status !== 'True') return 0;
  const until = (time: number): number => (time - Date.parse(admitted.lastTransitionTime)) / 1000;
  const held = pods ? until(pods.status === 'True' ? now : Date.parse(pods.lastTransitionTime)) : 0;
  // A replay would take a run past the time limit for one that timed out.
  return Math.max(1, until(Date.parse(finished.lastTransitionTime)), Math.min(held, extendedLimitOf(workload)));
}
