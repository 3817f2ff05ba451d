import { keyOf } from '@sluice/api';
import type { InputOf, Workload } from '@sluice/api';
import { sameJson } from '../../base/json.ts';
import { storedQuota } from '../policies/budgets/runs.ts';
import { boundPodOf } from '../topology/nodes/pods.ts';
import type { Workbench } from './cache.ts';
import type { QueueCache } from './queue-cache.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import type { TopologySync } from './topology-sync.ts';

export type SchedulerInput = InputOf<'scheduler'>;

/** Hands each stored object to the part of the scheduler that keeps its kind. */
export class Intake {
  readonly #bench: Workbench;
  readonly #queueCache: QueueCache;
  readonly #topologySync: TopologySync;

  constructor(bench: Workbench, queueCache: QueueCache, topologySync: TopologySync) {
    this.#bench = bench;
    this.#queueCache = queueCache;
    this.#topologySync = topologySync;
  }

  set(object: SchedulerInput, exists: boolean, now: number): void {
    this.#queueCache.policies.remember(now);
    const { name, namespace = '' } = object.metadata;
    const present = <T>(value: T): T | undefined => (exists ? value : undefined);
    switch (object.kind) {
      case 'Workload':
        return this.#setWorkload(object, exists, now);
      case 'ClusterQueue':
        return this.#queueCache.setClusterQueue(name, present(object));
      case 'LocalQueue':
        return this.#queueCache.setLocalQueue(object, present(object), now);
      case 'Cohort':
        return this.#queueCache.setCohort(name, present(object));
      case 'ResourceFlavor':
        return this.#queueCache.setFlavor(name, present(object));
      case 'QueuePolicy':
        return this.#queueCache.setPolicy(name, present(object), now);
      case 'Topology':
        return this.#queueCache.setTopology(name, present(object));
      case 'Node':
        return this.#topologySync.setNode(name, present(object));
      case 'Pod':
        return this.#bench.topology.capacity.pods.set(keyOf(object), exists ? boundPodOf(object) : undefined);
      case 'PersistentVolume':
        return this.#bench.topology.capacity.volumes.setVolume(object, exists);
      case 'PersistentVolumeClaim':
        return this.#bench.topology.capacity.volumes.setClaim(object, exists);
      case 'AdmissionCheck':
        return this.#queueCache.setCheck(name, present(object));
      case 'Namespace':
        return this.#setNamespace(name, present(object.metadata.labels ?? {}));
      case 'LimitRange':
        this.#bench.workloadCache.shapes.setLimitRange(namespace, name, present(object));
        return this.#bench.workloadCache.reshape(this.#queueCache.entriesIn(namespace));
      case 'RuntimeClass':
        this.#bench.workloadCache.shapes.setRuntimeClass(name, present(object));
        return this.#bench.workloadCache.reshape(
          this.#bench.index.workloads.values().filter((workload) => runsIn(workload, name)),
        );
    }
  }

  #setWorkload(object: Workload, exists: boolean, now: number): void {
    const key = keyOf(object);
    const before = storedQuota(this.#bench.index.workloads.get(key));
    this.#bench.topology.setWorkload(key, exists ? object : undefined, now);
    if (exists) this.#bench.workloadCache.upsert(object, now);
    else this.#bench.workloadCache.remove(key);
    const workload = this.#bench.index.workloads.get(key);
    this.#bench.topology.updateUsage(key, workload);
    if (workload) this.#topologySync.placementKeys.update(workload);
    this.#queueCache.policies.spending.note(object, exists, before, storedQuota(workload), now);
  }

  #setNamespace(name: string, labels: Record<string, string> | undefined): void {
    const { namespaces } = this.#bench.index;
    if (sameJson(namespaces.get(name), labels)) return;
    this.#bench.topology.capacity.setNamespace(name, labels);
    this.#bench.index.reindex(this.#queueCache.entriesIn(name), () =>
      labels ? namespaces.set(name, labels) : namespaces.delete(name),
    );
  }
}

const runsIn = ({ shape }: WorkloadInfo, runtimeClass: string): boolean =>
  shape.podSetInfos.some(({ podSet }) => podSet.template.spec?.runtimeClassName === runtimeClass);
