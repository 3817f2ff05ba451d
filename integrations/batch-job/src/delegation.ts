// A Job on a MultiKueue hub. The API server checks the status of a Job that another controller manages.
import { isTrue } from '@sluice/api';
import { setIn, withLabels, type Delegation } from '@sluice/core';
import { GENERATED_LABELS, valuesOf, type Job } from './job.ts';

const SUSPENDED = { type: 'Suspended', status: 'True', reason: 'JobSuspended', message: 'It is suspended on the hub' };

function statusOf(job: Job, remote: Job | undefined): Job['status'] {
  const own = job.status ?? {};
  const hasEnded = (one: Job): boolean => isTrue(one, 'Complete') || isTrue(one, 'Failed');
  if (hasEnded(job)) return job.status;
  if (!remote) return own.active ? { ...own, active: undefined, ready: 0, terminating: 0 } : job.status;
  const isHeld = job.spec.suspend && !hasEnded(remote);
  if (isHeld && !remote.spec.suspend) {
    // A running status would lock the template that the hub has yet to start, or to restore.
    const others = own.conditions?.filter(({ type }) => type !== SUSPENDED.type) ?? [];
    return isTrue(job, 'Suspended') ? own : { ...own, conditions: [...others, SUSPENDED] };
  }
  // The start time may not change and these counts may not fall, though a Job that is dispatched anew restarts.
  const most = (field: 'failed' | 'succeeded'): number | undefined =>
    Math.max(own[field] ?? 0, remote.status?.[field] ?? 0) || undefined;
  const startTime = isHeld ? own.startTime : (own.startTime ?? remote.status?.startTime);
  return { ...remote.status, startTime, failed: most('failed'), succeeded: most('succeeded') };
}

export const delegation: Delegation<Job> = {
  operator: 'kubernetes.io/job-controller',
  statusOf,
  // The worker's API server makes these anew, for the UID that it gives the Job.
  copy: (remote) =>
    remote.spec.manualSelector
      ? remote
      : setIn(remote, ['spec'], {
          ...remote.spec,
          selector: undefined,
          template: withLabels(remote.spec.template, valuesOf(GENERATED_LABELS)),
        }),
  resize: ({ spec: { parallelism, completions } }, remote) => ({
    ...remote,
    spec: { ...remote.spec, parallelism, completions },
  }),
};
