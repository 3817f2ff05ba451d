import { type Defaults, standInDefinition } from '@sluice/sandbox';

interface Kind {
  apiVersion: string;
  kind: string;
  namespaced?: boolean;
  /** Those defaults of the operator's own CRD that an adapter reads. */
  defaults?: Defaults;
}

const kubeflow = (kind: string, apiVersion = 'kubeflow.org/v1'): Kind => ({
  apiVersion,
  kind,
  defaults: { 'spec.runPolicy.suspend': false },
});

const ray = (kind: string, clusterSpec: string, defaults?: Defaults): Kind => ({
  apiVersion: 'ray.io/v1',
  kind,
  defaults: {
    [`${clusterSpec}.workerGroupSpecs[].replicas`]: 0,
    [`${clusterSpec}.workerGroupSpecs[].minReplicas`]: 0,
    [`${clusterSpec}.workerGroupSpecs[].maxReplicas`]: 2 ** 31 - 1,
    [`${clusterSpec}.workerGroupSpecs[].numOfHosts`]: 1,
    ...defaults,
  },
});

const trainer = 'trainer.kubeflow.org/v1alpha1';
const runtimeDefaults = { 'spec.template.spec.replicatedJobs[].replicas': 1 };

/** By plural name. No operator runs: a scenario plays that part. */
const kinds = {
  appwrappers: { apiVersion: 'workload.codeflare.dev/v1beta2', kind: 'AppWrapper' },
  clustertrainingruntimes: {
    apiVersion: trainer,
    kind: 'ClusterTrainingRuntime',
    namespaced: false,
    defaults: runtimeDefaults,
  },
  jaxjobs: kubeflow('JAXJob'),
  jobsets: {
    apiVersion: 'jobset.x-k8s.io/v1alpha2',
    kind: 'JobSet',
    defaults: { 'spec.replicatedJobs[].replicas': 1 },
  },
  leaderworkersets: {
    apiVersion: 'leaderworkerset.x-k8s.io/v1',
    kind: 'LeaderWorkerSet',
    defaults: { 'spec.replicas': 1, 'spec.leaderWorkerTemplate.size': 1, 'spec.startupPolicy': 'LeaderCreated' },
  },
  mpijobs: kubeflow('MPIJob', 'kubeflow.org/v2beta1'),
  paddlejobs: kubeflow('PaddleJob'),
  provisioningrequests: { apiVersion: 'autoscaling.x-k8s.io/v1', kind: 'ProvisioningRequest' },
  pytorchjobs: kubeflow('PyTorchJob'),
  rayclusters: ray('RayCluster', 'spec'),
  rayjobs: ray('RayJob', 'spec.rayClusterSpec', { 'spec.submissionMode': 'K8sJobMode' }),
  rayservices: ray('RayService', 'spec.rayClusterConfig'),
  sparkapplications: { apiVersion: 'sparkoperator.k8s.io/v1beta2', kind: 'SparkApplication' },
  tfjobs: kubeflow('TFJob'),
  trainingruntimes: { apiVersion: trainer, kind: 'TrainingRuntime', defaults: runtimeDefaults },
  trainjobs: {
    apiVersion: trainer,
    kind: 'TrainJob',
    defaults: {
      'spec.suspend': false,
      'spec.managedBy': 'trainer.kubeflow.org/trainjob-controller',
      'spec.runtimeRef.apiGroup': 'trainer.kubeflow.org',
      'spec.runtimeRef.kind': 'ClusterTrainingRuntime',
    },
  },
  xgboostjobs: kubeflow('XGBoostJob'),
} satisfies Record<string, Kind>;

export type ThirdPartyKind = keyof typeof kinds;
export const thirdPartyKinds = Object.keys(kinds) as ThirdPartyKind[];

export function definitionOf(plural: ThirdPartyKind) {
  const { defaults, ...type }: Kind = kinds[plural];
  return standInDefinition({ plural, namespaced: true, ...type }, defaults);
}
