import type { KubeObject, PodTemplate, TopologyRequest } from '@sluice/api';
import type { Adapter } from '@sluice/core';
import { Stage, type StageOptions } from './stage.ts';

/** One job as a user writes it, and what it must be queued as. */
export interface Sample extends StageOptions {
  readonly name: string;
  readonly job: KubeObject;
  /** Objects that are created after it, such as the other Pods of its group. */
  readonly members?: readonly KubeObject[];
  /** For a kind that is held by gates, the Pods that its controller makes of the stored job. */
  pods?(stored: never): readonly KubeObject[];
  /** The pod sets of each of its Workloads, in order. */
  readonly podSets: readonly ExpectedPodSet[];
  /** Set where a start respells the job, as by writing out a default template. A stop then restores only its pod sets. */
  readonly respelled?: boolean;
  /** What its operator reports once it has seen a start, before any Pod runs, and once it has carried out a stop. */
  readonly statuses?: { readonly started: object; readonly stopped: object };
  /** What a start has added to each pod set, for a kind that keeps that apart from its templates. */
  placements?(job: KubeObject): readonly PodTemplate[];
}

export interface ExpectedPodSet extends Pick<
  TopologyRequest,
  'podIndexLabel' | 'subGroupIndexLabel' | 'subGroupCount'
> {
  /** Any name will do if this is left out. */
  readonly name?: string;
  readonly count: number;
  /** The index that the operator gives its first Pod, which must become rank 0. The default is 0. */
  readonly firstIndex?: number;
  /** The pod-index offset on its template before any start, if there is one. */
  readonly storedOffset?: string;
}

/** A stage on which the sample has been created, and has its Workloads. */
export function queued(adapter: Adapter, sample: Sample): Stage {
  const stage = new Stage([adapter], sample);
  for (const object of [sample.job, ...(sample.members ?? [])]) {
    stage.submit(object);
    stage.settle();
  }
  for (const pod of sample.pods?.(stage.latest(sample.job) as never) ?? []) stage.submit(pod);
  stage.settle();
  return stage;
}

/** Admits every Workload, and makes up to `limit` of the writes that follow. Returns how many it made. */
export function admitAll(stage: Stage, limit?: number): number {
  for (const workload of stage.workloads) stage.admit(workload);
  return stage.settle(limit).length;
}

/** Like `admitAll`, for an eviction. */
export function evictAll(stage: Stage, limit?: number): number {
  for (const workload of stage.workloads) stage.evict(workload);
  return stage.settle(limit).length;
}

/** A stage on which the sample has been admitted and started. */
export function running(adapter: Adapter, sample: Sample): Stage {
  const stage = queued(adapter, sample);
  admitAll(stage);
  return stage;
}

/** The templates into which a start has written. */
export function placedTemplates(adapter: Adapter, sample: Sample, stage: Stage): readonly PodTemplate[] {
  const job = stage.latest(sample.job);
  return sample.placements?.(job) ?? adapter.podSets(job, stage.context)?.map(({ template }) => template) ?? [];
}
