// The Pods and child objects that operators would make.
import assert from 'node:assert/strict';

import { Pod, range } from '../objects.ts';
import { JOB_INDEX, REPLICA_INDEX } from './cluster.ts';

/** Creates the job, waits until it is unsuspended, and returns it as then stored. */
export async function started(t, object) {
  await t.create(object);
  return t.eventually(async () => {
    const stored = await t.get(object);
    assert.equal(
      (stored.spec.runPolicy ?? stored.spec).suspend ?? false,
      false,
      `${object.metadata.name} is suspended`,
    );
    return stored;
  });
}

const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [{ apiVersion, kind, name, uid, controller: true }];

const podFrom = (owner, { metadata, spec }, name, labels, annotations) => ({
  ...Pod,
  metadata: {
    name,
    labels: { ...metadata?.labels, ...labels },
    annotations: { ...metadata?.annotations, ...annotations },
    ownerReferences: ownedBy(owner),
  },
  spec,
});

/** Creates the odd-numbered objects backwards, lets their Pods land, then the rest: no order of arrival or name gives the ranks. */
export async function createShuffled(t, objects, podsEach = 1) {
  const live = (await t.list(Pod)).filter((p) => !p.metadata.deletionTimestamp && p.status.phase === 'Running').length;
  const odd = objects.filter((_, i) => i % 2 === 1).reverse();
  await t.create(...odd);
  await t.running('', live + odd.length * podsEach);
  await t.create(...objects.filter((_, i) => i % 2 === 0).reverse());
}

export const jobPod = (stored, index, suffix = '') =>
  podFrom(stored, stored.spec.template, `${stored.metadata.name}-${index}${suffix}`, {
    'job-name': stored.metadata.name,
    [JOB_INDEX]: String(index),
  });

/** Starts a handRunJob with all its Pods. */
export async function runByHand(t, object) {
  const stored = await started(t, object);
  await t.create(...range(stored.spec.parallelism).map((index) => jobPod(stored, index)));
  await t.running(`job-name=${stored.metadata.name}`, stored.spec.parallelism);
  return stored;
}

/** The child Jobs of one replicated Job. */
export function jobSetJobs(stored, part, owner = stored) {
  const {
    replicas,
    template: { spec },
  } = stored.spec.replicatedJobs.find((r) => r.name === part);
  return range(replicas).map((index) => {
    const labels = {
      'jobset.sigs.k8s.io/jobset-name': stored.metadata.name,
      'jobset.sigs.k8s.io/replicatedjob-name': part,
      'jobset.sigs.k8s.io/replicatedjob-replicas': String(replicas),
      'jobset.sigs.k8s.io/job-index': String(index),
    };
    const metadata = { ...spec.template.metadata, labels: { ...spec.template.metadata?.labels, ...labels } };
    return {
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: `${stored.metadata.name}-${part}-${index}`, labels, ownerReferences: ownedBy(owner) },
      spec: { ...spec, template: { ...spec.template, metadata } },
    };
  });
}

/** The launcher, then the workers. As a worker, the launcher has index 0 and the others count from 1. */
export function mpiPods(stored) {
  const {
    metadata: { name },
    spec: {
      mpiReplicaSpecs: { Launcher, Worker },
      runLauncherAsWorker,
    },
  } = stored;
  const labels = (role, index) => ({
    'training.kubeflow.org/operator-name': 'mpi-operator',
    'training.kubeflow.org/job-name': name,
    'training.kubeflow.org/job-role': role,
    ...(index !== undefined && { [REPLICA_INDEX]: String(index) }),
  });
  return [
    podFrom(stored, Launcher.template, `${name}-launcher`, labels('launcher', runLauncherAsWorker ? 0 : undefined)),
    ...range(Worker.replicas).map((i) =>
      podFrom(stored, Worker.template, `${name}-worker-${i}`, labels('worker', runLauncherAsWorker ? i + 1 : i)),
    ),
  ];
}

/** The master, then the workers. Each replica type counts from 0. */
export const pyTorchPods = (stored, owner = stored) =>
  ['Master', 'Worker'].flatMap((type) => {
    const { replicas, template } = stored.spec.pytorchReplicaSpecs[type];
    return range(replicas).map((index) =>
      podFrom(owner, template, `${stored.metadata.name}-${type.toLowerCase()}-${index}`, {
        'training.kubeflow.org/operator-name': 'pytorchjob-controller',
        'training.kubeflow.org/job-name': stored.metadata.name,
        'training.kubeflow.org/replica-type': type.toLowerCase(),
        [REPLICA_INDEX]: String(index),
      }),
    );
  });

/** One Pod of a worker group, or of 'headgroup'. */
export function rayPod(stored, group, suffix) {
  const workers = stored.spec.workerGroupSpecs.find((g) => g.groupName === group);
  return podFrom(
    stored,
    (workers ?? stored.spec.headGroupSpec).template,
    `${stored.metadata.name}-${group}-${suffix}`,
    {
      'ray.io/cluster': stored.metadata.name,
      'ray.io/group': group,
      'ray.io/node-type': workers ? 'worker' : 'head',
    },
  );
}

/**
 * One group, leader first. A LeaderWorkerSet's Pods belong to StatefulSets and get their index from the operator's
 * webhook; here each Pod has a StatefulSet to itself, whose template carries that label.
 */
export function leaderWorkerParts(stored, group = 0) {
  const { size, leaderTemplate, workerTemplate } = stored.spec.leaderWorkerTemplate;
  const nameOf = (index) => `${stored.metadata.name}-${group}-part${index}`;
  return range(size).map((index) => {
    const labels = {
      'leaderworkerset.sigs.k8s.io/name': stored.metadata.name,
      'leaderworkerset.sigs.k8s.io/group-index': String(group),
      'leaderworkerset.sigs.k8s.io/worker-index': String(index),
    };
    const annotations = {
      'leaderworkerset.sigs.k8s.io/size': String(size),
      ...(index > 0 && { 'leaderworkerset.sigs.k8s.io/leader-name': `${nameOf(0)}-0` }),
    };
    const { metadata, spec } = (index === 0 && leaderTemplate) || workerTemplate;
    return {
      apiVersion: 'apps/v1',
      kind: 'StatefulSet',
      metadata: { name: nameOf(index), labels, ownerReferences: ownedBy(stored) },
      spec: {
        selector: { matchLabels: labels },
        template: {
          metadata: {
            labels: { ...metadata.labels, ...labels },
            annotations: { ...metadata.annotations, ...annotations },
          },
          spec: { ...spec, restartPolicy: 'Always' },
        },
      },
    };
  });
}
