import { InputError, type Configuration, type GateName, type ResourceType } from '@sluice/api';
import type { Adapter } from '@sluice/core';

interface Bundled {
  /** Known without importing the adapter, since a job may descend from a kind that is not enabled. */
  readonly type: ResourceType;
  /** The feature gate that must be on to enable it. */
  readonly gate?: GateName;
  load(): Promise<{ default: Adapter }>;
}

const type = (apiVersion: string, kind: string): ResourceType => ({
  apiVersion,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced: true,
});

/** The adapters that come with the command, by their name in `integrations.frameworks`. */
const BUNDLED: Readonly<Record<string, Bundled>> = {
  'batch/job': { type: type('batch/v1', 'Job'), load: () => import('@sluice/adapter-batch-job') },
  'jobset.x-k8s.io/jobset': {
    type: type('jobset.x-k8s.io/v1alpha2', 'JobSet'),
    load: () => import('@sluice/adapter-jobset'),
  },
  'kubeflow.org/mpijob': { type: type('kubeflow.org/v2beta1', 'MPIJob'), load: () => import('@sluice/adapter-mpijob') },
  'kubeflow.org/pytorchjob': {
    type: type('kubeflow.org/v1', 'PyTorchJob'),
    load: () => import('@sluice/adapter-pytorchjob'),
  },
  'kubeflow.org/tfjob': { type: type('kubeflow.org/v1', 'TFJob'), load: () => import('@sluice/adapter-tfjob') },
  'kubeflow.org/xgboostjob': {
    type: type('kubeflow.org/v1', 'XGBoostJob'),
    load: () => import('@sluice/adapter-xgboostjob'),
  },
  'kubeflow.org/paddlejob': {
    type: type('kubeflow.org/v1', 'PaddleJob'),
    load: () => import('@sluice/adapter-paddlejob'),
  },
  'kubeflow.org/jaxjob': { type: type('kubeflow.org/v1', 'JAXJob'), load: () => import('@sluice/adapter-jaxjob') },
  'ray.io/raycluster': { type: type('ray.io/v1', 'RayCluster'), load: () => import('@sluice/adapter-raycluster') },
  'ray.io/rayjob': { type: type('ray.io/v1', 'RayJob'), load: () => import('@sluice/adapter-rayjob') },
  'ray.io/rayservice': { type: type('ray.io/v1', 'RayService'), load: () => import('@sluice/adapter-rayservice') },
  'trainer.kubeflow.org/trainjob': {
    type: type('trainer.kubeflow.org/v1alpha1', 'TrainJob'),
    load: () => import('@sluice/adapter-trainjob'),
  },
  'workload.codeflare.dev/appwrapper': {
    type: type('workload.codeflare.dev/v1beta2', 'AppWrapper'),
    load: () => import('@sluice/adapter-appwrapper'),
  },
  'sparkoperator.k8s.io/sparkapplication': {
    type: type('sparkoperator.k8s.io/v1beta2', 'SparkApplication'),
    gate: 'SparkApplicationIntegration',
    load: () => import('@sluice/adapter-sparkapplication'),
  },
  pod: { type: type('v1', 'Pod'), load: () => import('@sluice/adapter-pod') },
  deployment: { type: type('apps/v1', 'Deployment'), load: () => import('@sluice/adapter-deployment') },
  statefulset: { type: type('apps/v1', 'StatefulSet'), load: () => import('@sluice/adapter-statefulset') },
  'leaderworkerset.x-k8s.io/leaderworkerset': {
    type: type('leaderworkerset.x-k8s.io/v1', 'LeaderWorkerSet'),
    load: () => import('@sluice/adapter-leaderworkerset'),
  },
};

export const intermediateKinds: readonly ResourceType[] = [
  ...Object.values(BUNDLED).map((bundled) => bundled.type),
  type('apps/v1', 'ReplicaSet'),
];

/** Imports the enabled adapters, and no other. */
export async function loadAdapters({ integrations, featureGates }: Configuration, file: string): Promise<Adapter[]> {
  const load = async (name: string, index: number): Promise<Adapter> => {
    const entry = `${file}: integrations.frameworks[${index}]: ${JSON.stringify(name)}`;
    const bundled = Object.hasOwn(BUNDLED, name) ? BUNDLED[name] : undefined;
    if (!bundled) throw new InputError(`${entry} is not one of ${Object.keys(BUNDLED).join(', ')}`);
    const { gate } = bundled;
    if (gate && !featureGates[gate]) throw new InputError(`${entry} needs the feature gate ${gate}`);
    return (await bundled.load()).default;
  };
  return Promise.all(integrations.frameworks.map(load));
}
