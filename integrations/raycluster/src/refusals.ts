import { MAX_POD_SETS, formatPath, type KubeObject, type Refusal } from '@sluice/api';
import { isElastic, refuseIf, type Context, type Path } from '@sluice/core';
import type { ClusterSpec } from './cluster-spec.ts';

/** What a queued `job` may not say about the cluster that it describes at `path`. */
export function clusterRefusals(job: KubeObject, spec: ClusterSpec, path: Path, { configuration }: Context): Refusal[] {
  const { headGroupSpec, workerGroupSpecs = [], enableInTreeAutoscaling } = spec;
  const at = (...steps: Path): string => formatPath([...path, ...steps]);
  return [
    ...refuseIf(
      enableInTreeAutoscaling && !isElastic(job, configuration),
      at('enableInTreeAutoscaling'),
      'needs an elastic job, or the cluster would grow past its quota',
    ),
    ...refuseIf(
      !headGroupSpec.template.spec?.containers?.length,
      at('headGroupSpec', 'template', 'spec', 'containers'),
      'must not be empty',
    ),
    ...refuseIf(
      workerGroupSpecs.length >= MAX_POD_SETS,
      at('workerGroupSpecs'),
      `must have at most ${MAX_POD_SETS - 1} groups`,
    ),
    ...workerGroupSpecs.flatMap(({ groupName }, i) =>
      refuseIf(groupName === 'head', at('workerGroupSpecs', i, 'groupName'), 'is the name of the head'),
    ),
  ];
}
