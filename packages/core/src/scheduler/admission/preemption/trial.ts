import { plannedNodesOf, type Allocation } from '../../model/allocation.ts';
import type { AdmissionAttempt, TopologyPlan, Victim } from '../../model/attempt.ts';
import type { Charge, FlavorResource } from '../../quota/flavor-resources.ts';
import { UsageOverlay, fitsAll } from '../../quota/usage.ts';
import { endsAtHost } from '../../topology/assignment.ts';
import { forEachDomain, type NodeUsage, type PodSetPlacement } from '../../topology/nodes/usage.ts';
import type { Placer } from '../../topology/placement/place.ts';

/** What a victim search must make room for. */
export interface PreemptionGoal {
  readonly request: readonly Charge[];
  /** Another queue counts as a borrower if it borrows one of these. */
  readonly contested: readonly FlavorResource[];
  readonly topology?: TopologyPlan;
}

export interface FoundVictims {
  readonly victims: readonly Victim[];
  /** Where the preemptor's Pods go once they have gone. */
  readonly taken?: NodeUsage;
}

/** Placing is costly, so the Pods are placed again only once the removals have grown by one part in this many. */
const BATCH_DIVISOR = 32;

/** Removes allocations one by one until a request fits, and then puts back each that was not needed. */
export class PreemptionTrial {
  readonly usage: UsageOverlay;
  readonly #attempt: AdmissionAttempt;
  readonly #goal: PreemptionGoal;
  readonly #withinNominal: boolean;
  readonly #placer: Placer | undefined;
  readonly #removed = new Map<Allocation, Victim>();
  /** The last placement that worked, and the leaves that it uses. */
  #placed: { readonly usage: NodeUsage; readonly leaves: ReadonlySet<string> } | undefined;
  /** How many had been removed at the last placement. */
  #placedAfter = 0;

  /** Trials may share a placer, one after the other. */
  constructor(attempt: AdmissionAttempt, goal: PreemptionGoal, placer: Placer | undefined, withinNominal = false) {
    this.usage = new UsageOverlay(attempt.usage);
    this.#attempt = attempt;
    this.#goal = goal;
    this.#placer = placer;
    this.#withinNominal = withinNominal;
  }

  get needsNodes(): boolean {
    return this.#placer !== undefined;
  }

  has(allocation: Allocation): boolean {
    return this.#removed.has(allocation);
  }

  /** Returns whether the request is now known to fit. */
  remove(victim: Victim): boolean {
    this.#removed.set(victim.allocation, victim);
    this.#move(victim.allocation, 'remove');
    const { size } = this.#removed;
    return this.hasQuota() && (!this.#placer || size - this.#placedAfter >= size / BATCH_DIVISOR) && this.hasNodes();
  }

  /** Whether the Pods could be placed now, whatever the quota. */
  hasNodes(): boolean {
    if (!this.#placer) return true;
    if (this.#removed.size > this.#placedAfter) {
      this.#placedAfter = this.#removed.size;
      this.#placed = undefined;
      this.#place();
    }
    return this.#placed !== undefined;
  }

  /** Ends the trial. If the request fits, it returns the victims that cannot be spared. */
  finish(): FoundVictims | undefined {
    if (this.#removed.size === 0) return undefined;
    if (!this.hasQuota() || !this.hasNodes()) {
      this.#restoreNodes();
      return undefined;
    }
    for (const allocation of [...this.#removed.keys()].reverse()) {
      this.#move(allocation, 'add');
      if (this.hasQuota() && this.#keepsNodes(allocation)) this.#removed.delete(allocation);
      else this.#move(allocation, 'remove');
    }
    this.#restoreNodes();
    return this.#removed.size > 0 ? { victims: [...this.#removed.values()], taken: this.#placed?.usage } : undefined;
  }

  #restoreNodes(): void {
    if (this.#placer) for (const allocation of this.#removed.keys()) this.#placer.add(this.#nodesOf(allocation));
  }

  #move(allocation: Allocation, way: 'add' | 'remove'): void {
    this.usage[way](allocation.queue.node, allocation.charges);
    this.#attempt.steps.spend(0.5);
    if (!this.#placer) return;
    const nodes = this.#nodesOf(allocation);
    this.#placer[way](nodes);
    for (const { assigned } of nodes) this.#attempt.steps.spend(assigned.domains.length);
  }

  #nodesOf({ workload }: Allocation): NodeUsage {
    return plannedNodesOf(workload, this.#attempt.nodes.capacity);
  }

  hasQuota(): boolean {
    const { node } = this.#attempt.queue;
    const { request } = this.#goal;
    const borrows = ({ flavorResource, amount }: Charge): boolean =>
      this.usage.used(node.cell(flavorResource)) + amount > node.cell(flavorResource).quota.nominal;
    return fitsAll(this.usage, node, request) && !(this.#withinNominal && request.some(borrows));
  }

  /** Whether the Pods still have nodes with the allocation put back. */
  #keepsNodes(allocation: Allocation): boolean {
    if (!this.#placer || !this.#placed) return true;
    if (isApart(this.#nodesOf(allocation), this.#placed.usage, this.#placed.leaves)) return true;
    // Late in a long search, a victim on the chosen nodes is kept without a look for other nodes.
    const { steps } = this.#attempt;
    return steps.left > this.#removed.size * 4 + this.#placer.steps && this.#place();
  }

  #place(): boolean {
    if (!this.#placer) return true;
    this.#attempt.steps.spend(this.#placer.steps);
    const placement = this.#placer.place();
    if ('explain' in placement) return false;
    const leaves = new Set<string>();
    forEachDomain(placement.placements, (domainId) => leaves.add(domainId));
    this.#placed = { usage: placement.placements, leaves };
    return true;
  }
}

/** Whether a Workload's Pods can have no effect on a placement that uses these leaves. */
function isApart(other: NodeUsage, placed: NodeUsage, leaves: ReadonlySet<string>): boolean {
  const [sample] = placed;
  const isLocal = ({ flavor, assigned, conflictSpec }: PodSetPlacement): boolean =>
    !conflictSpec?.terms.length &&
    (flavor === sample?.flavor || (endsAtHost(assigned.levels) && endsAtHost(sample?.assigned.levels ?? [])));
  let isElsewhere = other.every(isLocal) && placed.every(isLocal);
  forEachDomain(other, (domainId) => (isElsewhere &&= !leaves.has(domainId)));
  return isElsewhere;
}
