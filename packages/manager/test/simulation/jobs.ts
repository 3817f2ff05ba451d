import { isDeepStrictEqual } from 'node:util';

import { type Condition, isTrue, type KubeObject, type PodTemplate, timestamp } from '@sluice/api';
import { ApiError, type ObjectRef } from '@sluice/kube';

import type { Dice } from './dice.ts';
import type { Store, Stored } from './store.ts';
import type { Timeline } from './timeline.ts';

export type Job = KubeObject & {
  spec: { suspend: boolean; parallelism: number; completions: number; template: PodTemplate };
  status?: { active?: number; ready?: number; succeeded?: number; startTime?: string; conditions?: Condition[] };
};

export function isFinished(job: Job): boolean {
  return isTrue(job, 'Complete') || isTrue(job, 'Failed');
}

/** The rules that make stopping a Job take several writes. */
export function validateJob(before: Stored, after: Stored): void {
  const [old, next] = [before as Job, after as Job];
  if (!isDeepStrictEqual(old.spec.template, next.spec.template) && (!old.spec.suspend || old.status?.startTime)) {
    throw new ApiError(422, 'Invalid', 'spec.template: field is immutable');
  }
  if (old.status?.startTime && !next.status?.startTime && !next.spec.suspend) {
    throw new ApiError(422, 'Invalid', 'status.startTime: cannot be removed for an unsuspended job');
  }
}

/** Kubernetes' Job controller, with its Pods reduced to the counts in the Job's status. */
export class JobController {
  /** While this is false, Pods run on and on. */
  podsMayEnd = true;
  readonly #store: Store;
  readonly #timeline: Timeline;
  readonly #dice: Dice;
  readonly #running = new Set<string | undefined>();

  constructor(store: Store, timeline: Timeline, dice: Dice) {
    this.#store = store;
    this.#timeline = timeline;
    this.#dice = dice;
    store.listeners.add(({ plural, before, after }) => {
      if (plural !== 'jobs' || !after || before?.metadata.generation === after.metadata.generation) return;
      timeline.after(dice.between(5, dice.pick([50, 3000])), () => this.#sync(after.metadata));
    });
  }

  resume(): void {
    this.podsMayEnd = true;
    for (const { metadata } of this.#store.list('jobs')) this.#sync(metadata);
  }

  #sync(ref: ObjectRef, { succeeded = 0, failed = false } = {}): void {
    const job = this.#store.get<Job>('jobs', ref);
    if (!job || isFinished(job)) return;
    const { suspend, parallelism, completions } = job.spec;
    const now = timestamp(this.#timeline.now);
    const done = (job.status?.succeeded ?? 0) + succeeded;
    const outcome = failed ? 'Failed' : done >= completions ? 'Complete' : undefined;
    const active = suspend || outcome ? 0 : Math.min(parallelism, completions - done);
    const status = {
      active: active || null,
      ready: active,
      succeeded: done || null,
      startTime: job.status?.startTime ?? (suspend ? null : now),
      conditions: outcome ? [{ type: outcome, status: 'True', lastTransitionTime: now }] : null,
    };
    this.#store.patchStatus('jobs', ref, { status });
    if (active > 0) this.#endPodLater(job);
  }

  #endPodLater({ metadata }: Job): void {
    if (this.#running.has(metadata.uid)) return;
    this.#running.add(metadata.uid);
    this.#timeline.after(this.#dice.between(100, this.#dice.pick([2000, 40_000])), () => {
      this.#running.delete(metadata.uid);
      const job = this.#store.get<Job>('jobs', metadata);
      if (!this.podsMayEnd || job?.metadata.uid !== metadata.uid || !job?.status?.active) return;
      this.#sync(metadata, this.#dice.chance(0.1) ? { failed: true } : { succeeded: 1 });
    });
  }
}
