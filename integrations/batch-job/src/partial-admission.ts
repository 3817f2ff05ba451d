import { Keys, type FieldError } from '@sluice/api';
import { annotationPath, errorIf, wholeNumber } from '@sluice/core';
import { podCountOf, type Job } from './job.ts';

export const minCountOf = ({ metadata }: Job): number | undefined =>
  wholeNumber(metadata.annotations?.[Keys.jobMinParallelism]);

const completionsFollow = ({ metadata }: Job): boolean =>
  metadata.annotations?.[Keys.jobCompletionsEqualParallelism] === 'true';

/** A Job that may start with fewer Pods, set to run `count` of them. */
export function resized(job: Job, count: number | undefined): Job {
  if (minCountOf(job) === undefined || count === undefined || count === podCountOf(job.spec)) return job;
  return { ...job, spec: { ...job.spec, parallelism: count, ...(completionsFollow(job) && { completions: count }) } };
}

export function validatePartialAdmission(job: Job, old: Job | undefined): FieldError[] {
  const {
    spec,
    metadata: { annotations = {} },
  } = job;
  const minCount = minCountOf(job);
  const follows = annotations[Keys.jobCompletionsEqualParallelism];
  const followsPath = annotationPath(Keys.jobCompletionsEqualParallelism);
  const wasRunning = old && !old.spec.suspend ? old : undefined;
  return [
    ...errorIf(
      Keys.jobMinParallelism in annotations && !(minCount && minCount < podCountOf(spec)),
      annotationPath(Keys.jobMinParallelism),
      "must be a whole number, at least 1 and below the Job's number of Pods",
    ),
    ...errorIf(
      follows !== undefined && follows !== 'true' && follows !== 'false',
      followsPath,
      'must be "true" or "false"',
    ),
    ...errorIf(
      completionsFollow(job) && (spec.completionMode !== 'Indexed' || spec.completions !== spec.parallelism),
      followsPath,
      'needs an Indexed Job whose completions equal its parallelism',
    ),
    ...errorIf(
      wasRunning && minCountOf(wasRunning) !== undefined && wasRunning.spec.parallelism !== spec.parallelism,
      'spec.parallelism',
      'cannot change while a Job with a minimum parallelism runs',
    ),
    ...errorIf(
      wasRunning && completionsFollow(wasRunning) !== completionsFollow(job),
      followsPath,
      'cannot change while the Job runs',
    ),
  ];
}
