import { updateSet } from '../../base/maps.ts';
import type { WorkloadInfo } from './workload-info.ts';

/**
 * Who has preempted whom in one tree since a Workload last came, went or was edited there. Some mixes of policies let
 * Workloads preempt each other in a ring. Refusing a repeat ends every such ring.
 */
export class PreemptionHistory {
  readonly #victims = new Map<WorkloadInfo, Set<WorkloadInfo>>();

  note(preemptor: WorkloadInfo, victim: WorkloadInfo): void {
    updateSet(this.#victims, preemptor, victim, 1);
  }

  /** Whether preempting the candidate would be a repeat. It is none while the candidate has yet to release its quota. */
  includes(preemptor: WorkloadInfo, candidate: WorkloadInfo): boolean {
    return this.#victims.size > 0 && !candidate.isEvicted && (this.#victims.get(preemptor)?.has(candidate) ?? false);
  }

  clear(): void {
    if (this.#victims.size > 0) this.#victims.clear();
  }
}
