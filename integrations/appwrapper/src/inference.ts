import { batchJob } from '@sluice/adapter-batch-job';
import { jobSet } from '@sluice/adapter-jobset';
import { pyTorchJob } from '@sluice/adapter-pytorchjob';
import { getIn, type Adapter, type Context, type JobPodSet, type Path } from '@sluice/core';
import type { Wrapped } from './app-wrapper.ts';

/** Where a wrapped object keeps a Pod template, and how many Pods it makes from it. */
export type Located = Pick<JobPodSet, 'path' | 'count' | 'ranks'>;

type Inference = (object: Wrapped, context: Context) => readonly Located[];

const like =
  (adapter: Adapter): Inference =>
  (object, context) =>
    adapter.podSets(adapter.kind.schema.parse({ metadata: {}, ...object }), context) ?? [];

function replicated(object: Wrapped, path: Path): Located {
  const replicas = getIn(object, [...path, 'replicas']);
  return { path: [...path, 'template'], count: Number.isInteger(replicas) ? Number(replicas) : 1 };
}

// AppWrapper counts fewer Pods than our Ray adapters do, and its count applies once it is in the status.
const ray =
  (...path: Path): Inference =>
  (object) => {
    const groups = getIn(object, [...path, 'workerGroupSpecs']);
    return [
      { path: [...path, 'headGroupSpec', 'template'], count: 1 },
      ...(Array.isArray(groups) ? groups : []).map((_, i) => replicated(object, [...path, 'workerGroupSpecs', i])),
    ];
  };

const INFERENCES = new Map<string, Inference>([
  ['v1/Pod', () => [{ path: [], count: 1 }]],
  ['apps/v1/Deployment', (object) => [replicated(object, ['spec'])]],
  ['apps/v1/StatefulSet', (object) => [replicated(object, ['spec'])]],
  ['ray.io/v1/RayCluster', ray('spec')],
  ['ray.io/v1/RayJob', ray('spec', 'rayClusterSpec')],
  ...[batchJob, jobSet, pyTorchJob].map(
    (adapter) => [`${adapter.kind.apiVersion}/${adapter.kind.kind}`, like(adapter)] as const,
  ),
]);

/** The pod sets that AppWrapper's controller finds in an object. Throws a ZodError if it is malformed. */
export const infer: Inference = (object, context) =>
  INFERENCES.get(`${object.apiVersion}/${object.kind}`)?.(object, context) ?? [];
