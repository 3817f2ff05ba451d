import { addTo } from '../../base/amounts.ts';
import type { Charge, FlavorResource } from '../quota/flavor-resources.ts';

/** What the status of a queue counts. */
export class StatusCounts {
  pending = 0;
  reserving = 0;
  admitted = 0;
  readonly reserved = new Map<FlavorResource, bigint>();
  readonly inUse = new Map<FlavorResource, bigint>();

  countReserved(charges: readonly Charge[], isAdmitted: boolean, sign: 1 | -1): void {
    this.reserving += sign;
    if (isAdmitted) this.admitted += sign;
    for (const { flavorResource, amount } of charges) {
      const change = sign > 0 ? amount : -amount;
      addTo(this.reserved, flavorResource, change);
      if (isAdmitted) addTo(this.inUse, flavorResource, change);
    }
  }
}
