// Jobs of the kinds with derived Pod templates, with fields that Sluice and Kueue might treat differently.
import { setIn } from '@sluice/core';

import { pod } from '../objects.ts';
import { appWrapper, deployment, sparkApplication, trainJob } from './builders.ts';

const image = 'example.invalid/work';
const env = [{ name: 'A', value: '1' }];
const volumes = ['data', 'more'].map((name) => ({ name, emptyDir: {} }));

function step(name, label, container) {
  const resources = { requests: { cpu: '0.5' } };
  const own = {
    name: container,
    image,
    env,
    resources,
    ports: [{ containerPort: 80 }],
    volumeMounts: [{ name: 'data', mountPath: '/data' }],
  };
  const metadata = { labels: { 'trainer.kubeflow.org/trainjob-ancestor-step': label } };
  return { name, template: { metadata, spec: { template: { spec: { containers: [own], volumes } } } } };
}

/** Kueue keeps the `lasting` jobs running, but computes other requests for the `restarted` ones. */
export function derivedJobs() {
  const replicatedJobs = [
    step('dataset-initializer', 'dataset-initializer', 'dataset-initializer'),
    step('node', 'trainer', 'node'),
  ];
  const runtime = {
    apiVersion: 'trainer.kubeflow.org/v1alpha1',
    kind: 'TrainingRuntime',
    metadata: { name: 'runtime' },
    spec: { mlPolicy: { numNodes: 1, torch: {} }, template: { spec: { replicatedJobs } } },
  };
  const containers = [{ name: 'node', volumeMounts: [{ name: 'more', mountPath: '/more' }] }];
  const trainingRuntimeSpec = {
    template: {
      spec: { replicatedJobs: [{ name: 'node', template: { spec: { template: { spec: { containers } } } } }] },
    },
  };
  const tuned = trainJob('tuned', 'main', 'runtime', {
    initializer: { dataset: { storageUri: 's3://data', env, secretRef: { name: 'keys' } } },
    trainer: {
      numNodes: 2,
      command: ['train'],
      env: [{ name: 'B', value: '2' }],
      resourcesPerNode: { requests: { cpu: '1' } },
    },
    runtimePatches: [{ manager: 'example.com/user', trainingRuntimeSpec }],
  });
  const one = pod('one', undefined, { cpu: 1 });
  const detailed = setIn(one, ['spec', 'containers', 0], {
    ...one.spec.containers[0],
    image,
    env,
    ports: [{ containerPort: 80 }],
  });
  const sidecar = { name: 'logs', image, restartPolicy: 'Always', resources: { requests: { cpu: 1 } } };
  return {
    crds: ['jobsets', 'trainjobs', 'trainingruntimes', 'clustertrainingruntimes', 'appwrappers', 'sparkapplications'],
    config: {
      featureGates: { SparkApplicationIntegration: true },
      integrations: {
        frameworks: [
          'batch/job',
          'jobset.x-k8s.io/jobset',
          'trainer.kubeflow.org/trainjob',
          'workload.codeflare.dev/appwrapper',
          'sparkoperator.k8s.io/sparkapplication',
        ],
      },
    },
    runtime,
    lasting: [
      trainJob('plain', 'main', 'runtime'),
      tuned,
      appWrapper('wrapped', 'main', [detailed, deployment('many', undefined, 2, { cpu: 1 })]),
    ],
    restarted: [
      appWrapper('sidecar', 'main', [setIn(one, ['spec', 'initContainers'], [sidecar])]),
      sparkApplication('spark', 'main', 2),
    ],
  };
}
