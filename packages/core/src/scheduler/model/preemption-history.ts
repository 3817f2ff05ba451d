import { updateSet } from '../../base/maps.ts';
import type { WorkloadInfo } from './workload-info.ts';

/**
 * Who has preempted whom in one tree since a Workload last came, went or was edited there. Some mixes of policies let
 * Workloads preempt each other in a ring. Refusing a repeat ends every such ring.
 */
export class PreemptionHistory {
  readonly #victims = new Map<string, Set<string>>();

  note(preemptor: WorkloadInfo, victim: WorkloadInfo): void {
    updateSet(this.#victims, preemptor.facts.family, victim.facts.family, 1);
  }

  includes(preemptor: WorkloadInfo, candidate: WorkloadInfo): boolean {
    return this.#victims.size > 0 && (this.#victims.get(preemptor.facts.family)?.has(candidate.facts.family) ?? false);
  }

  /** Returns whether there was any. */
  clear(): boolean {
    const hadAny = this.#victims.size > 0;
    if (hadAny) this.#victims.clear();
    return hadAny;
  }
}
