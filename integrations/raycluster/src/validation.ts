import { MAX_POD_SETS, formatPath, type KubeObject, type FieldError } from '@sluice/api';
import { isElastic, errorIf, type Context, type Path } from '@sluice/core';
import type { ClusterSpec } from './cluster-spec.ts';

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
