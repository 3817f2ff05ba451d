import type { Configuration, Workload } from '@sluice/api';
import { controllerOf, typeKey, type Adapter, type JobPodSet, type Lookup } from '@sluice/core/internal';
import type { Clock } from '@sluice/kube';

interface Context {
  readonly adapters: readonly Adapter[];
  readonly clock: Clock;
  readonly configuration: Configuration;
}

/** Reads the jobs that own Workloads, to tell which start a Pod was made for. */
export class OwningJobs {
  readonly #runtime: Context;

  constructor(runtime: Context) {
    this.#runtime = runtime;
  }

  isHeldBySuspension(workload: Workload): boolean {
    return this.#adapterOf(workload)?.heldBy === 'suspend';
  }

  /** Empty if the job is suspended or gone. */
  startedPodSetsOf(workload: Workload, cluster: Lookup): readonly JobPodSet[] {
    const { clock, configuration } = this.#runtime;
    const [owner, adapter] = [controllerOf(workload), this.#adapterOf(workload)];
    const job = owner && adapter && cluster.get(adapter.kind, owner.name, workload.metadata.namespace);
    return (
      (job && !adapter.isSuspended(job) && adapter.podSets(job, { cluster, configuration, now: clock.now() })) || []
    );
  }

  #adapterOf(workload: Workload): Adapter | undefined {
    const owner = controllerOf(workload);
    return owner && this.#runtime.adapters.find(({ kind }) => typeKey(kind) === typeKey(owner));
  }
}
