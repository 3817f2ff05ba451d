import { keyOf } from '@sluice/api';
import type { AdmissionCheck, ClusterQueue, Cohort, LimitRange, LocalQueue, Namespace } from '@sluice/api';
import type { Node, Pod, QueuePolicy, ResourceFlavor, RuntimeClass, Topology, Workload } from '@sluice/api';
import type { PersistentVolume, PersistentVolumeClaim } from '@sluice/api';
import { sameJson } from '../../base/json.ts';
import { storedHolding } from '../policies/budgets/runs.ts';
import { boundPodOf } from '../topology/nodes/pods.ts';
import type { Workbench } from './cache.ts';
import type { Directory } from './queue-cache.ts';
import type { Entry } from '../model/workload-info.ts';
import type { RoomKeeper } from './topology-sync.ts';

export type SchedulerInput =
  | Workload
  | ClusterQueue
  | LocalQueue
  | Cohort
  | ResourceFlavor
  | AdmissionCheck
  | Namespace
  | LimitRange
  | RuntimeClass
  | QueuePolicy
  | Topology
  | Node
  | Pod
  | PersistentVolume
  | PersistentVolumeClaim;

/** Hands each stored object to the part of the scheduler that keeps its kind. */
export class Intake {
  readonly #bench: Workbench;
  readonly #directory: Directory;
  readonly #keeper: RoomKeeper;

  constructor(bench: Workbench, directory: Directory, keeper: RoomKeeper) {
    this.#bench = bench;
    this.#directory = directory;
    this.#keeper = keeper;
  }

  set(object: SchedulerInput, exists: boolean, now: number): void {
    this.#directory.policies.remember(now);
    const { name, namespace = '' } = object.metadata;
    const present = <T>(value: T): T | undefined => (exists ? value : undefined);
    switch (object.kind) {
      case 'Workload':
        return this.#setWorkload(object, exists, now);
      case 'ClusterQueue':
        return this.#directory.setClusterQueue(name, present(object));
      case 'LocalQueue':
        return this.#directory.setLocalQueue(object, present(object), now);
      case 'Cohort':
        return this.#directory.setCohort(name, present(object));
      case 'ResourceFlavor':
        return this.#directory.setFlavor(name, present(object));
      case 'QueuePolicy':
        return this.#directory.setPolicy(name, present(object), now);
      case 'Topology':
        return this.#directory.setTopology(name, present(object));
      case 'Node':
        return this.#keeper.setNode(name, present(object));
      case 'Pod':
        return this.#bench.lodging.room.pods.set(keyOf(object), exists ? boundPodOf(object) : undefined);
      case 'PersistentVolume':
        return this.#bench.lodging.room.volumes.setVolume(object, exists);
      case 'PersistentVolumeClaim':
        return this.#bench.lodging.room.volumes.setClaim(object, exists);
      case 'AdmissionCheck':
        return this.#directory.setCheck(name, present(object));
      case 'Namespace':
        return this.#setNamespace(name, present(object.metadata.labels ?? {}));
      case 'LimitRange':
        this.#bench.roster.shapes.setLimitRange(namespace, name, present(object));
        return this.#bench.roster.reshape(this.#directory.entriesIn(namespace));
      case 'RuntimeClass':
        this.#bench.roster.shapes.setRuntimeClass(name, present(object));
        return this.#bench.roster.reshape(this.#bench.filing.entries.values().filter((entry) => runsIn(entry, name)));
    }
  }

  #setWorkload(workload: Workload, exists: boolean, now: number): void {
    const key = keyOf(workload);
    const before = storedHolding(this.#bench.filing.entries.get(key));
    this.#bench.lodging.note(key, exists ? workload : undefined, now);
    if (exists) this.#bench.roster.upsert(workload, now);
    else this.#bench.roster.remove(key);
    const entry = this.#bench.filing.entries.get(key);
    this.#bench.lodging.file(key, entry);
    if (entry) this.#keeper.placementKeys.update(entry);
    this.#directory.policies.spending.note(workload, exists, before, storedHolding(entry), now);
  }

  #setNamespace(name: string, labels: Record<string, string> | undefined): void {
    const { namespaces } = this.#bench.filing;
    if (sameJson(namespaces.get(name), labels)) return;
    this.#bench.lodging.room.setNamespace(name, labels);
    this.#bench.filing.refile(this.#directory.entriesIn(name), () =>
      labels ? namespaces.set(name, labels) : namespaces.delete(name),
    );
  }
}

const runsIn = ({ shape }: Entry, runtimeClass: string): boolean =>
  shape.demands.some(({ podSet }) => podSet.template.spec?.runtimeClassName === runtimeClass);
