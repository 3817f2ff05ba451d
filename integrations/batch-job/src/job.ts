import { PodTemplate, isTrue, looseMap, looseObject } from '@sluice/api';
import { JobConditions, jobSchema } from '@sluice/core';
import { z } from 'zod';

const count = z.int().optional();

/** The part of a Job's spec that says what it runs. Kinds that embed Jobs use it too. */
export const JobSpec = looseObject({
  parallelism: count,
  completions: count,
  completionMode: z.string().optional(),
  selector: looseObject({ matchLabels: looseMap(z.string()).optional() }).optional(),
  suspend: z.boolean().optional(),
  template: PodTemplate,
});
export type JobSpec = z.infer<typeof JobSpec>;

export const Job = jobSchema(JobSpec.out.shape, {
  conditions: JobConditions,
  startTime: z.string().optional(),
  active: count,
  terminating: count,
  ready: count,
  succeeded: count,
  failed: count,
  completedIndexes: z.string().optional(),
  failedIndexes: z.string().optional(),
  uncountedTerminatedPods: looseObject({ succeeded: z.array(z.string()).optional() }).optional(),
});
export type Job = z.infer<typeof Job>;

export const COMPLETION_INDEX_LABEL = 'batch.kubernetes.io/job-completion-index';

/** The most Pods that a Job runs at once. */
export const podCountOf = ({ parallelism = 1, completions = parallelism }: JobSpec): number =>
  Math.min(parallelism, completions);

/** How many indexes below `end` a list such as "1,3-5" names. */
function countIndexes(list: string | undefined, end: number): number {
  const ranges = list ? list.split(',').map((range) => range.split('-').map(Number)) : [];
  return ranges.reduce(
    (sum, [first = 0, last = first]) => sum + (Math.max(0, Math.min(last + 1, end) - first) || 0),
    0,
  );
}

/** The Pods that no remaining completion needs. */
export function surplusPodsOf(job: Job): number {
  const { spec, status = {} } = job;
  // It makes no more Pods, but a Pod on a dead node keeps it from finishing. Any other success is over at once.
  if (isTrue(job, 'FailureTarget') || (isEnding(job) && status.terminating)) return podCountOf(spec);
  const { parallelism = 1, completions = parallelism } = spec;
  const done =
    spec.completionMode === 'Indexed'
      ? countIndexes(status.completedIndexes, completions) + countIndexes(status.failedIndexes, completions)
      : (status.succeeded ?? 0);
  if (parallelism <= 1 || done === 0) return 0;
  return Math.max(0, podCountOf(spec) - Math.max(completions - done, 0));
}

/** The Job's outcome is decided. Its controller only waits for Pods to stop, and acknowledges no suspension. */
export const isEnding = (job: Job): boolean => isTrue(job, 'FailureTarget') || isTrue(job, 'SuccessCriteriaMet');

/** Whether every Pod that may still run is ready, of the `count` that the Job runs at once. */
export function isJobReady(job: Job, count: number): boolean {
  const { spec, status = {} } = job;
  if (isEnding(job)) return true;
  const { ready = 0, active = 0, uncountedTerminatedPods } = status;
  const succeeded = (status.succeeded ?? 0) + (uncountedTerminatedPods?.succeeded?.length ?? 0);
  // With no number of completions, no Pod is made after the first success.
  if (spec.completions === undefined && succeeded > 0) return ready >= active || ready + succeeded >= count;
  const { completions = Infinity } = spec;
  return ready + succeeded >= Math.min(count, completions - countIndexes(status.failedIndexes, completions));
}

/** The API server puts these on the template. They belong to one Job, so its Workload does without them. */
export const GENERATED_LABELS = ['job-name', 'controller-uid', 'batch.kubernetes.io/controller-uid'];

export const valuesOf = (
  keys: readonly string[],
  labels: Record<string, string> = {},
): Record<string, string | undefined> => Object.fromEntries(keys.map((key) => [key, labels[key]]));
