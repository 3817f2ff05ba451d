import type { GateName, ResourceType } from '@sluice/api';
import { resourceType } from '../cluster/resource-types.ts';

interface Bundled {
  /** Known without importing the adapter, since a job may descend from a kind that is not enabled. */
  readonly type: ResourceType;
  /** The feature gate that must be on to enable the adapter. */
  readonly gate?: GateName;
  /** The package whose default export is the adapter. */
  readonly from: string;
}

const bundled = (apiVersion: string, kind: string, name = kind.toLowerCase()): Bundled => ({
  type: resourceType(apiVersion, kind),
  from: `@sluice/adapter-${name}`,
});

/** The adapters that come with the command, by their name in `integrations.frameworks`. */
export const BUNDLED: Readonly<Record<string, Bundled>> = {
  'batch/job': bundled('batch/v1', 'Job', 'batch-job'),
  'jobset.x-k8s.io/jobset': bundled('jobset.x-k8s.io/v1alpha2', 'JobSet'),
  'kubeflow.org/mpijob': bundled('kubeflow.org/v2beta1', 'MPIJob'),
  'kubeflow.org/pytorchjob': bundled('kubeflow.org/v1', 'PyTorchJob'),
  'kubeflow.org/tfjob': bundled('kubeflow.org/v1', 'TFJob'),
  'kubeflow.org/xgboostjob': bundled('kubeflow.org/v1', 'XGBoostJob'),
  'kubeflow.org/paddlejob': bundled('kubeflow.org/v1', 'PaddleJob'),
  'kubeflow.org/jaxjob': bundled('kubeflow.org/v1', 'JAXJob'),
  'ray.io/raycluster': bundled('ray.io/v1', 'RayCluster'),
  'ray.io/rayjob': bundled('ray.io/v1', 'RayJob'),
  'ray.io/rayservice': bundled('ray.io/v1', 'RayService'),
  'trainer.kubeflow.org/trainjob': bundled('trainer.kubeflow.org/v1alpha1', 'TrainJob'),
  'workload.codeflare.dev/appwrapper': bundled('workload.codeflare.dev/v1beta2', 'AppWrapper'),
  'sparkoperator.k8s.io/sparkapplication': {
    ...bundled('sparkoperator.k8s.io/v1beta2', 'SparkApplication'),
    gate: 'SparkApplicationIntegration',
  },
  pod: bundled('v1', 'Pod'),
  deployment: bundled('apps/v1', 'Deployment'),
  statefulset: bundled('apps/v1', 'StatefulSet'),
  'leaderworkerset.x-k8s.io/leaderworkerset': bundled('leaderworkerset.x-k8s.io/v1', 'LeaderWorkerSet'),
};

/** The kinds that may stand between a job and its Pods in a chain of owners. */
export const intermediateKinds: readonly ResourceType[] = [
  ...Object.values(BUNDLED).map(({ type }) => type),
  resourceType('apps/v1', 'ReplicaSet'),
];
