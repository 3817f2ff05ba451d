import { parseQuantity, type LocalQueue } from '@sluice/api';
import type { Charge } from '../quota/flavor-resources.ts';
import type { ClusterQueueState } from './cluster-queue.ts';
import type { Consumption } from './consumption.ts';
import { StatusCounts } from './status-counts.ts';
import type { WorkloadInfo } from './workload-info.ts';

/** A LocalQueue. It exists here as soon as a Workload names it. */
export class LocalQueueState {
  readonly key: string;
  object: LocalQueue | undefined = undefined;
  queue: ClusterQueueState | undefined = undefined;
  readonly workloads = new Set<WorkloadInfo>();
  readonly counts = new StatusCounts();
  consumption: Consumption | undefined = undefined;
  /** What admission fair sharing orders it by. */
  usage = 0;

  constructor(key: string) {
    this.key = key;
  }

  get isStopped(): boolean {
    return this.object !== undefined && this.object.spec.stopPolicy !== 'None';
  }

  get held(): Charge[] {
    return Array.from(this.counts.reserved, ([flavorResource, amount]) => ({ flavorResource, amount }));
  }

  /** Call this after its consumption or its weight has changed. */
  updateUsage(): void {
    if (!this.consumption) return;
    const weight = Number(parseQuantity(this.object?.spec.fairSharing?.weight ?? 1)) / 1e9;
    this.usage = weight > 0 ? this.consumption.total / weight : Infinity;
  }
}
