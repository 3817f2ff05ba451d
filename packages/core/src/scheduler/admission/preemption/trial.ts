import type { Siting } from '../placement.ts';
import type { Charge, Pair } from '../../quota/flavor-resources.ts';
import { fitsAll, Overlay } from '../../quota/usage.ts';
import type { Holder } from '../../model/workload-info.ts';
import type { Hearing } from '../nominate.ts';
import type { PreemptionReason } from '../../model/standing.ts';
import { Prospect } from '../../topology/placement/place.ts';

/** What a victim search must make room for. */
export interface Claim {
  readonly request: readonly Charge[];
  readonly contested: readonly Pair[];
  readonly siting?: Siting;
}

export interface Victim {
  readonly holder: Holder;
  readonly reason: PreemptionReason;
}

/** A trial in which Workloads are removed one by one until a request fits. */
export class Clearing {
  readonly usage: Overlay;
  readonly #hearing: Hearing;
  readonly #claim: Claim;
  readonly #withinNominal: boolean;
  readonly #removed: Victim[] = [];
  readonly #prospect: Prospect | undefined;

  constructor(hearing: Hearing, claim: Claim, { withinNominal = false } = {}) {
    this.usage = new Overlay(hearing.usage);
    this.#hearing = hearing;
    this.#claim = claim;
    this.#withinNominal = withinNominal;
    this.#prospect = claim.siting && new Prospect(claim.siting.applicants, hearing.ground);
  }

  /** Returns whether the request now fits. */
  remove(victim: Victim): boolean {
    this.#removed.push(victim);
    this.#take(victim.holder);
    return this.#fits();
  }

  /** Once the request fits, gives back each Workload that it can do without, and returns the rest. */
  victims(): Victim[] {
    const needed = this.#removed.slice(-1);
    for (const victim of this.#removed.slice(0, -1).reverse()) {
      this.#restore(victim.holder);
      if (this.#fits()) continue;
      this.#take(victim.holder);
      needed.push(victim);
    }
    return needed.reverse();
  }

  #take({ holding, facts }: Holder): void {
    this.#prospect?.remove(this.#hearing.ground.room.footprintOf(facts.key));
    this.usage.remove(holding.queue.node, holding.charges);
  }

  #restore({ holding, facts }: Holder): void {
    this.#prospect?.add(this.#hearing.ground.room.footprintOf(facts.key));
    this.usage.add(holding.queue.node, holding.charges);
  }

  #fits(): boolean {
    const { node } = this.#hearing.queue;
    const { request } = this.#claim;
    const borrows = ({ pair, amount }: Charge): boolean =>
      this.usage.used(node.cell(pair)) + amount > node.cell(pair).quota.nominal;
    const hasQuota = fitsAll(this.usage, node, request) && !(this.#withinNominal && request.some(borrows));
    return hasQuota && (!this.#prospect || 'tenancies' in this.#prospect.place());
  }
}
