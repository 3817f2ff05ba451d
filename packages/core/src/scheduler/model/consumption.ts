// Admission fair sharing: what a LocalQueue has used recently.
import { formatNanos, parseQuantity, timestamp, type ResourceList } from '@sluice/api';
import type { Charge } from '../quota/flavor-resources.ts';
import type { AdmissionFairSharingOptions } from './options.ts';

/** By resource, in cores, bytes and units. */
type Use = Map<string, number>;

export interface ConsumptionStatus {
  readonly consumedResources: ResourceList;
  readonly lastUpdate: string;
}

export class Consumption {
  readonly #options: AdmissionFairSharingOptions;
  readonly #consumed: Use = new Map();
  /** The reservations that are not stored yet, by Workload. */
  readonly #penalties = new Map<string, readonly Charge[]>();
  #updatedAt: number;

  constructor(options: AdmissionFairSharingOptions, stored: ConsumptionStatus | undefined, now: number) {
    this.#options = options;
    this.#updatedAt = stored ? Date.parse(stored.lastUpdate) : now;
    for (const [resource, quantity] of Object.entries(stored?.consumedResources ?? {})) {
      this.#consumed.set(resource, Number(parseQuantity(quantity)) / 1e9);
    }
  }

  /** The weighted sum of what it consumed and its penalties. */
  get total(): number {
    const use = new Map(this.#consumed);
    for (const charges of this.#penalties.values()) this.#addPenalty(use, charges);
    let total = 0;
    for (const [resource, amount] of use) total += this.#options.weightOf(resource) * amount;
    return total;
  }

  get status(): ConsumptionStatus {
    const quantities = [...this.#consumed].map(([name, amount]): [string, string] => [
      name,
      formatNanos(BigInt(Math.round(amount * 1e9))),
    ]);
    return { consumedResources: Object.fromEntries(quantities), lastUpdate: timestamp(this.#updatedAt) };
  }

  /** Moves the average towards what is held now. */
  sample(held: readonly Charge[], now: number): void {
    const alpha = this.#alpha(Math.max(0, now - this.#updatedAt));
    for (const [resource, amount] of this.#consumed) this.#consumed.set(resource, (1 - alpha) * amount);
    addScaled(this.#consumed, held, alpha);
    this.#updatedAt = now;
  }

  /** Adds the entry penalty, which makes a reservation count before the next sample would show it. */
  penalize(workload: string, charges: readonly Charge[]): void {
    this.#penalties.set(workload, charges);
  }

  /** Returns whether there was a penalty to drop. */
  dropPenalty(workload: string): boolean {
    return this.#penalties.delete(workload);
  }

  /** The reservation is stored, so its penalty becomes consumption. */
  confirm(workload: string, held: readonly Charge[], now: number): void {
    this.sample(held, now);
    this.#addPenalty(this.#consumed, this.#penalties.get(workload) ?? []);
    this.#penalties.delete(workload);
  }

  #addPenalty(use: Use, charges: readonly Charge[]): void {
    addScaled(use, charges, this.#alpha(this.#options.samplingInterval));
  }

  #alpha(elapsed: number): number {
    const { halfLife } = this.#options;
    return halfLife > 0 ? -Math.expm1((-Math.LN2 * elapsed) / halfLife) : 0;
  }
}

function addScaled(use: Use, charges: readonly Charge[], factor: number): void {
  for (const { flavorResource, amount } of charges) {
    const units = flavorResource.resource === 'cpu' ? Number(amount) / 1000 : Number(amount);
    use.set(flavorResource.resource, (use.get(flavorResource.resource) ?? 0) + factor * units);
  }
}
