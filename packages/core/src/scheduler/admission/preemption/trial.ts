import type { AdmissionAttempt, TopologyPlan, Victim } from '../../model/attempt.ts';
import type { ReservedWorkload } from '../../model/workload-info.ts';
import type { Charge, FlavorResource } from '../../quota/flavor-resources.ts';
import { UsageOverlay, fitsAll } from '../../quota/usage.ts';
import { Placer } from '../../topology/placement/place.ts';

/** What a victim search must make room for. */
export interface PreemptionGoal {
  readonly request: readonly Charge[];
  readonly contested: readonly FlavorResource[];
  readonly topology?: TopologyPlan;
}

/** A trial in which Workloads are removed one by one until a request fits. */
export class PreemptionTrial {
  readonly usage: UsageOverlay;
  readonly #attempt: AdmissionAttempt;
  readonly #goal: PreemptionGoal;
  readonly #withinNominal: boolean;
  readonly #removed: Victim[] = [];
  readonly #placer: Placer | undefined;

  constructor(attempt: AdmissionAttempt, goal: PreemptionGoal, { withinNominal = false } = {}) {
    this.usage = new UsageOverlay(attempt.usage);
    this.#attempt = attempt;
    this.#goal = goal;
    this.#withinNominal = withinNominal;
    this.#placer = goal.topology && new Placer(goal.topology.toPlace, attempt.nodes);
  }

  /** Returns whether the request now fits. */
  remove(victim: Victim): boolean {
    this.#removed.push(victim);
    this.#take(victim.workload);
    return this.#fits();
  }

  /** Once the request fits, gives back each Workload that it can do without, and returns the rest. */
  victims(): Victim[] {
    const needed = this.#removed.slice(-1);
    for (const victim of this.#removed.slice(0, -1).reverse()) {
      this.#restore(victim.workload);
      if (this.#fits()) continue;
      this.#take(victim.workload);
      needed.push(victim);
    }
    return needed.reverse();
  }

  #take({ quota, facts }: ReservedWorkload): void {
    this.#placer?.remove(this.#attempt.nodes.capacity.usageOf(facts.key));
    this.usage.remove(quota.queue.node, quota.charges);
  }

  #restore({ quota, facts }: ReservedWorkload): void {
    this.#placer?.add(this.#attempt.nodes.capacity.usageOf(facts.key));
    this.usage.add(quota.queue.node, quota.charges);
  }

  #fits(): boolean {
    const { node } = this.#attempt.queue;
    const { request } = this.#goal;
    const borrows = ({ flavorResource, amount }: Charge): boolean =>
      this.usage.used(node.cell(flavorResource)) + amount > node.cell(flavorResource).quota.nominal;
    const hasQuota = fitsAll(this.usage, node, request) && !(this.#withinNominal && request.some(borrows));
    return hasQuota && (!this.#placer || 'placements' in this.#placer.place());
  }
}
