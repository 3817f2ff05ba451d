import { isTrue, looseObject } from '@sluice/api';
import { JobConditions, type JobPodSet } from '@sluice/core';
import { z } from 'zod';

export const ClusterStatus = looseObject({
  state: z.string().optional(),
  conditions: JobConditions,
  readyWorkerReplicas: z.int().optional(),
});
export type ClusterStatus = z.infer<typeof ClusterStatus>;

export const SUSPENDED = 'RayClusterSuspended';

/** KubeRay leaves this state only when the last Pod of a suspended cluster is gone. */
export const isUp = (status: ClusterStatus | undefined): boolean => status?.state === 'ready';

export const isHeadReady = (status: ClusterStatus | undefined): boolean => isTrue({ status }, 'HeadPodReady');

/** A cluster that grew before it was up is not `ready` while its new Pods are gated, so ready workers count too. */
export function isClusterReady(status: ClusterStatus | undefined, podSets: readonly JobPodSet[]): boolean {
  const workers = podSets.reduce((sum, { count, ranks }) => sum + (ranks?.podIndexLabel ? count : 0), 0);
  return isUp(status) || (isHeadReady(status) && (status?.readyWorkerReplicas ?? 0) >= workers);
}
