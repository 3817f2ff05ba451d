export interface Operator {
  /** What `kubectl apply` takes to install its pinned release. */
  readonly source: `--filename=${string}` | `--kustomize=${string}`;
  readonly namespace: string;
  readonly frameworks: readonly string[];
}

export const OPERATORS: Readonly<Record<string, Operator>> = {
  jobset: {
    source: '--filename=https://github.com/kubernetes-sigs/jobset/releases/download/v0.12.0/manifests.yaml',
    namespace: 'jobset-system',
    frameworks: ['jobset.x-k8s.io/jobset'],
  },
  lws: {
    source: '--filename=https://github.com/kubernetes-sigs/lws/releases/download/v0.10.0/manifests.yaml',
    namespace: 'lws-system',
    frameworks: ['leaderworkerset.x-k8s.io/leaderworkerset'],
  },
  mpi: {
    source:
      '--filename=https://raw.githubusercontent.com/kubeflow/mpi-operator/v0.8.0/deploy/v2beta1/mpi-operator.yaml',
    namespace: 'mpi-operator',
    frameworks: ['kubeflow.org/mpijob'],
  },
  // Its own MPIJob is of another version than the MPI Operator's, and a cluster can have only one.
  training: {
    source: '--kustomize=https://github.com/kubeflow/trainer/manifests/overlays/standalone?ref=v1.9.4',
    namespace: 'kubeflow',
    frameworks: ['pytorchjob', 'tfjob', 'xgboostjob', 'paddlejob', 'jaxjob'].map((kind) => `kubeflow.org/${kind}`),
  },
  // It brings the JobSet release that it needs.
  trainer: {
    source: '--kustomize=https://github.com/kubeflow/trainer/manifests/overlays/manager?ref=v2.3.0',
    namespace: 'kubeflow-system',
    frameworks: ['jobset.x-k8s.io/jobset', 'trainer.kubeflow.org/trainjob'],
  },
  appwrapper: {
    source: '--filename=https://github.com/project-codeflare/appwrapper/releases/download/v1.2.1/install.yaml',
    namespace: 'appwrapper-system',
    frameworks: ['workload.codeflare.dev/appwrapper'],
  },
  kuberay: {
    source: '--kustomize=https://github.com/ray-project/kuberay/ray-operator/config/default?ref=v1.7.0',
    namespace: 'default',
    frameworks: ['ray.io/raycluster', 'ray.io/rayjob', 'ray.io/rayservice'],
  },
};
