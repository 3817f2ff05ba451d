// The objects that the benchmarks of the core feed to it.
import { ClusterQueue, defaultConfiguration, LocalQueue, Namespace, ResourceFlavor, timestamp } from '@sluice/api';
import type { Admission, ConfigurationInput, Workload } from '@sluice/api';
import { Scheduler, schedulerOptions, type Decision } from '@sluice/core';

export const NOW = Date.parse('2026-01-01T00:00:00Z');
const TIMES = Array.from({ length: 10_001 }, (_, second) => timestamp(NOW + second * 1000));
const apiVersion = 'kueue.x-k8s.io/v1beta2';

/** The namespace `bench` and the flavor `default`. */
export function baseObjects(): [Namespace, ResourceFlavor] {
  return [
    Namespace.parse({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'bench' } }),
    ResourceFlavor.parse({ apiVersion, kind: 'ResourceFlavor', metadata: { name: 'default' } }),
  ];
}

export function newScheduler(settings: ConfigurationInput = {}): Scheduler {
  const scheduler = new Scheduler(schedulerOptions(defaultConfiguration(settings)));
  for (const object of baseObjects()) scheduler.upsert(object, NOW);
  return scheduler;
}

/** A ClusterQueue with so many CPUs and as many GiB, and a LocalQueue of the same name. */
export function queueOf(name: string, cpus: number, rest: object = {}): [ClusterQueue, LocalQueue] {
  const resources = [
    { name: 'cpu', nominalQuota: cpus },
    { name: 'memory', nominalQuota: `${cpus}Gi` },
  ];
  const resourceGroups = [{ coveredResources: ['cpu', 'memory'], flavors: [{ name: 'default', resources }] }];
  const spec = { namespaceSelector: {}, resourceGroups, ...rest };
  const metadata = { name, namespace: 'bench' };
  return [
    ClusterQueue.parse({ apiVersion, kind: 'ClusterQueue', metadata: { name }, spec }),
    LocalQueue.parse({ apiVersion, kind: 'LocalQueue', metadata, spec: { clusterQueue: name } }),
  ];
}

export function addQueue(scheduler: Scheduler, name: string, cpus: number, rest: object = {}): void {
  for (const object of queueOf(name, cpus, rest)) scheduler.upsert(object, NOW);
}

/** One Pod of so many CPUs and as many GiB. A higher `index` makes it younger. */
export function workload(index: number, queueName: string, cpus: number, priority = 0): Workload {
  const containers = [{ name: 'main', resources: { requests: { cpu: `${cpus}`, memory: `${cpus}Gi` } } }];
  const uid = `00000000-0000-4000-8000-${String(index).padStart(12, '0')}`;
  return {
    apiVersion,
    kind: 'Workload',
    metadata: {
      name: `job-train-${index}`,
      namespace: 'bench',
      uid,
      creationTimestamp: TIMES[Math.floor(index / 100)],
    },
    spec: {
      queueName,
      priority,
      active: true,
      podSets: [{ name: 'main', count: 1, template: { spec: { containers } } }],
    },
  };
}

/** The Workload as it is stored once it has been admitted. */
export function admitted(waiting: Workload, admission: Admission): Workload {
  const state = { status: 'True', message: '', lastTransitionTime: TIMES[0]! } as const;
  const conditions = ['QuotaReserved', 'Admitted'].map((type) => ({ type, reason: type, ...state }));
  return { ...waiting, status: { admission, conditions } };
}

/** Runs cycles until the scheduler has nothing to do, and takes its changes after each, as the manager does. */
export function runToRest(scheduler: Scheduler, onDecision: (decision: Decision) => void): void {
  for (let decisions = scheduler.cycle(NOW); decisions; decisions = scheduler.cycle(NOW)) {
    for (const decision of decisions) onDecision(decision);
    scheduler.takeChanges();
  }
}
