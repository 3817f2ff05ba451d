import { isDeepStrictEqual } from 'node:util';

import { isTrue } from '@sluice/api';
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
  status({ spec, status }, { live, done, outcome, now }) {
    const type = outcome === 'failed' ? 'Failed' : 'Complete';
    return {
      active: live.length || null,
      ready: live.filter((pod) => isTrue(pod, 'Ready')).length,
      succeeded: done.size || null,
      startTime: status?.startTime ?? (spec.suspend ? null : now),
      conditions: status?.conditions ?? (outcome ? [{ type, status: 'True', lastTransitionTime: now }] : null),
    };
  },
};
