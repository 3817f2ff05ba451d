import { MAX_POD_SETS, formatPath, type KubeObject, type FieldError } from '@sluice/api';
import { isElastic, errorIf, type Context, type Path } from '@sluice/core';
import type { ClusterSpec } from './cluster-spec.ts';
import { scalesOnWorker } from './worker-scaling.ts';

/** What a queued `job` may not say about the cluster that it describes at `path`. */
export function validateCluster(
  job: KubeObject,
  spec: ClusterSpec,
  path: Path,
  { configuration }: Context,
): FieldError[] {
  const { headGroupSpec, workerGroupSpecs = [], enableInTreeAutoscaling } = spec;
  const at = (...steps: Path): string => formatPath([...path, ...steps]);
  const grows = enableInTreeAutoscaling && !isElastic(job, configuration);
  const isHeadEmpty = !headGroupSpec.template.spec?.containers?.length;
  const maxGroups = MAX_POD_SETS - 1;
  return [
    ...errorIf(grows, at('enableInTreeAutoscaling'), 'needs an elastic job, or the cluster would grow past its quota'),
    ...errorIf(isHeadEmpty, at('headGroupSpec', 'template', 'spec', 'containers'), 'must not be empty'),
    ...errorIf(workerGroupSpecs.length > maxGroups, at('workerGroupSpecs'), `must have at most ${maxGroups} groups`),
    ...workerGroupSpecs.flatMap(({ groupName }, i) =>
      errorIf(groupName === 'head', at('workerGroupSpecs', i, 'groupName'), 'is the name of the head'),
    ),
  ];
}

type Cluster = KubeObject & { readonly spec: ClusterSpec };

/** An edit on the hub would have no effect while the worker's autoscaler sets the replicas. */
export function validateReplicas(cluster: Cluster, old: Cluster | undefined, context: Context): FieldError[] {
  if (!old || !scalesOnWorker(old, old.spec, context)) return [];
  return (cluster.spec.workerGroupSpecs ?? []).flatMap(({ groupName, replicas }, i) => {
    const before = old.spec.workerGroupSpecs?.find((group) => group.groupName === groupName);
    const path = formatPath(['spec', 'workerGroupSpecs', i, 'replicas']);
    return errorIf(before && before.replicas !== replicas, path, 'is set by the autoscaler on the worker cluster');
  });
}
