import type { GateName, ResourceType } from '@sluice/api';

interface Bundled {
  /** Known without importing the adapter, since a job may descend from a kind that is not enabled. */
  readonly type: ResourceType;
  /** The feature gate that must be on to enable it. */
  readonly gate?: GateName;
  /** The package whose default export it is. */
  readonly from: string;
}

const type = (apiVersion: string, kind: string): ResourceType => ({
  apiVersion,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced: true,
});

/** The adapters that come with the command, by their name in `integrations.frameworks`. */
export const BUNDLED: Readonly<Record<string, Bundled>> = {
  'batch/job': { type: type('batch/v1', 'Job'), from: '@sluice/adapter-batch-job' },
  'jobset.x-k8s.io/jobset': {
    type: type('jobset.x-k8s.io/v1alpha2', 'JobSet'),
    from: '@sluice/adapter-jobset',
  },
  'kubeflow.org/mpijob': { type: type('kubeflow.org/v2beta1', 'MPIJob'), from: '@sluice/adapter-mpijob' },
  'kubeflow.org/pytorchjob': {
    type: type('kubeflow.org/v1', 'PyTorchJob'),
    from: '@sluice/adapter-pytorchjob',
  },
  'kubeflow.org/tfjob': { type: type('kubeflow.org/v1', 'TFJob'), from: '@sluice/adapter-tfjob' },
  'kubeflow.org/xgboostjob': {
    type: type('kubeflow.org/v1', 'XGBoostJob'),
    from: '@sluice/adapter-xgboostjob',
  },
  'kubeflow.org/paddlejob': {
    type: type('kubeflow.org/v1', 'PaddleJob'),
    from: '@sluice/adapter-paddlejob',
  },
  'kubeflow.org/jaxjob': { type: type('kubeflow.org/v1', 'JAXJob'), from: '@sluice/adapter-jaxjob' },
  'ray.io/raycluster': { type: type('ray.io/v1', 'RayCluster'), from: '@sluice/adapter-raycluster' },
  'ray.io/rayjob': { type: type('ray.io/v1', 'RayJob'), from: '@sluice/adapter-rayjob' },
  'ray.io/rayservice': { type: type('ray.io/v1', 'RayService'), from: '@sluice/adapter-rayservice' },
  'trainer.kubeflow.org/trainjob': {
    type: type('trainer.kubeflow.org/v1alpha1', 'TrainJob'),
    from: '@sluice/adapter-trainjob',
  },
  'workload.codeflare.dev/appwrapper': {
    type: type('workload.codeflare.dev/v1beta2', 'AppWrapper'),
    from: '@sluice/adapter-appwrapper',
  },
  'sparkoperator.k8s.io/sparkapplication': {
    type: type('sparkoperator.k8s.io/v1beta2', 'SparkApplication'),
    gate: 'SparkApplicationIntegration',
    from: '@sluice/adapter-sparkapplication',
  },
  pod: { type: type('v1', 'Pod'), from: '@sluice/adapter-pod' },
  deployment: { type: type('apps/v1', 'Deployment'), from: '@sluice/adapter-deployment' },
  statefulset: { type: type('apps/v1', 'StatefulSet'), from: '@sluice/adapter-statefulset' },
  'leaderworkerset.x-k8s.io/leaderworkerset': {
    type: type('leaderworkerset.x-k8s.io/v1', 'LeaderWorkerSet'),
    from: '@sluice/adapter-leaderworkerset',
  },
};

export const intermediateKinds: readonly ResourceType[] = [
  ...Object.values(BUNDLED).map((bundled) => bundled.type),
  type('apps/v1', 'ReplicaSet'),
];
