// The gate MultiKueueRayInTreeAutoscaling. The autoscaler resizes a cluster on the worker. The hub notes those counts on
// its own job, whose slices then follow them, and the worker ungates the new Pods once such a slice is admitted there.
import { Keys, type KubeObject } from '@sluice/api';
import { getIn, isElastic, type Context, type JobPodSet } from '@sluice/core';
import { z } from 'zod';
import type { ClusterSpec } from './cluster-spec.ts';

export const REPLICA_SIZES = 'kueue.x-k8s.io/raycluster-podset-replica-sizes';

const Sizes = z.array(z.object({ name: z.string(), count: z.int32().min(0) }));

export const scalesOnWorker = (
  job: KubeObject,
  spec: ClusterSpec,
  { configuration }: Pick<Context, 'configuration'>,
): boolean =>
  configuration.featureGates.MultiKueueRayInTreeAutoscaling &&
  spec.enableInTreeAutoscaling === true &&
  getIn(job, ['spec', 'managedBy']) === Keys.multiKueue &&
  isElastic(job, configuration);

function sizesOn({ metadata }: KubeObject): z.infer<typeof Sizes> {
  try {
    return Sizes.safeParse(JSON.parse(metadata.annotations?.[REPLICA_SIZES] ?? '[]')).data ?? [];
  } catch {
    return [];
  }
}

/** The pod sets of a hub's job at the counts that its worker has. A job that was stopped starts again as its spec says. */
export function asScaledOnWorker(
  job: KubeObject,
  spec: ClusterSpec,
  podSets: [JobPodSet, ...JobPodSet[]],
  context: Pick<Context, 'configuration'>,
): [JobPodSet, ...JobPodSet[]] {
  if (!scalesOnWorker(job, spec, context) || getIn(job, ['spec', 'suspend']) || getIn(spec, ['suspend']))
    return podSets;
  const counts = new Map(sizesOn(job).map(({ name, count }) => [name, count]));
  const scaled = (podSet: JobPodSet): JobPodSet => ({ ...podSet, count: counts.get(podSet.name) ?? podSet.count });
  const [head, ...workers] = podSets;
  return [scaled(head), ...workers.map(scaled)];
}
