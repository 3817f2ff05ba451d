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
  const { annotations = {} } = job.metadata;
  const { completionMode, completions, parallelism } = job.spec;
  const running = old && !old.spec.suspend ? old : undefined;
  const minCount = minCountOf(job);
  const hasBadMinimum = Keys.jobMinParallelism in annotations && !(minCount && minCount < podCountOf(job.spec));
  const follows = annotations[Keys.jobCompletionsEqualParallelism] ?? 'false';
  const cannotFollow = completionsFollow(job) && (completionMode !== 'Indexed' || completions !== parallelism);
  const isResized = running && minCountOf(running) !== undefined && running.spec.parallelism !== parallelism;
  const changesFollowing = running && completionsFollow(running) !== completionsFollow(job);
  const minimumPath = annotationPath(Keys.jobMinParallelism);
  const followsPath = annotationPath(Keys.jobCompletionsEqualParallelism);
  return [
    ...errorIf(hasBadMinimum, minimumPath, "must be a whole number, at least 1 and below the Job's number of Pods"),
    ...errorIf(follows !== 'true' && follows !== 'false', followsPath, 'must be "true" or "false"'),
    ...errorIf(cannotFollow, followsPath, 'needs an Indexed Job whose completions equal its parallelism'),
    ...errorIf(isResized, 'spec.parallelism', 'cannot change while a Job with a minimum parallelism runs'),
    ...errorIf(changesFollowing, followsPath, 'cannot change while the Job runs'),
  ];
}
