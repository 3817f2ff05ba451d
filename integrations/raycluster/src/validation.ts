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
  return [
    ...errorIf(
      enableInTreeAutoscaling && !isElastic(job, configuration),
      at('enableInTreeAutoscaling'),
      'needs an elastic job, or the cluster would grow past its quota',
    ),
    ...errorIf(
      !headGroupSpec.template.spec?.containers?.length,
      at('headGroupSpec', 'template', 'spec', 'containers'),
      'must not be empty',
    ),
    ...errorIf(
      workerGroupSpecs.length >= MAX_POD_SETS,
      at('workerGroupSpecs'),
      `must have at most ${MAX_POD_SETS - 1} groups`,
    ),
    ...workerGroupSpecs.flatMap(({ groupName }, i) =>
      errorIf(groupName === 'head', at('workerGroupSpecs', i, 'groupName'), 'is the name of the head'),
    ),
  ];
}
