import { isDeepStrictEqual } from 'node:util';

import { findCondition, isTrue } from '@sluice/api';
import { ApiError } from '@sluice/kube';

import { type JobKind, slotsOf } from './operator.ts';
import type { Stored } from './store.ts';

/** The rules that make stopping a Job take several writes. */
export function validateJob(old: Stored, next: Stored): void {
  if (!isDeepStrictEqual(old.spec.template, next.spec.template) && (!old.spec.suspend || old.status?.startTime)) {
    throw new ApiError(422, 'Invalid', 'spec.template: field is immutable');
  }
  if (old.status?.startTime && !next.status?.startTime && !next.spec.suspend) {
    throw new ApiError(422, 'Invalid', 'status.startTime: cannot be removed for an unsuspended job');
  }
}

/** `Suspended`, as operators keep it: a job that was never seen suspended has none. */
export function suspension(job: Stored, isSuspended: boolean, now: string, type = 'Suspended') {
  const [known, status] = [findCondition(job, type), isSuspended ? 'True' : 'False'];
  if (known ? known.status === status : !isSuspended) return known ? [known] : [];
  return [{ type, status, reason: isSuspended ? 'Suspended' : 'Resumed', lastTransitionTime: now }];
}

/** The first is set at once, and the second when no Pod is terminating any more. */
const ENDINGS = { succeeded: ['SuccessCriteriaMet', 'Complete'], failed: ['FailureTarget', 'Failed'] };

/** Kubernetes' Job controller. */
export const batchJobs: JobKind = {
  type: { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs', namespaced: true },
  isSuspended: ({ spec }) => spec.suspend,
  slots: ({ spec }, done) =>
    slotsOf('main', spec.completions, spec.template)
      .filter(({ name }) => !done.has(name))
      .slice(0, spec.parallelism),
  hasSucceeded: ({ spec }, done) => done.size >= spec.completions,
  hasFinished: (job) => isTrue(job, 'Complete') || isTrue(job, 'Failed'),
  status(job, { live, terminating, done, outcome, now }) {
    const { spec, status, metadata } = job;
    // It acknowledges only while it manages the Pods.
    const isSuspended = outcome || metadata.deletionTimestamp ? isTrue(job, 'Suspended') : spec.suspend;
    const isResumed = isTrue(job, 'Suspended') && !isSuspended;
    const endings = (ENDINGS[outcome] ?? []).slice(0, terminating.length > 0 ? 1 : 2);
    return {
      active: live.length || null,
      ready: live.filter((pod) => isTrue(pod, 'Ready')).length,
      terminating: terminating.length,
      succeeded: done.size || null,
      startTime: isResumed ? now : (status?.startTime ?? (spec.suspend ? null : now)),
      conditions: [
        ...suspension(job, isSuspended, now),
        ...endings.map((type) => findCondition(job, type) ?? { type, status: 'True', lastTransitionTime: now }),
      ],
    };
  },
};
