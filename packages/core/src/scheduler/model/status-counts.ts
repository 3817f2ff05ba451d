import type { Charge, Pair } from '../quota/flavor-resources.ts';
import { addTo } from '../../base/amounts.ts';

/** What the status of a queue counts. */
export class Tally {
  pending = 0;
  reserving = 0;
  admitted = 0;
  readonly reserved = new Map<Pair, bigint>();
  readonly inUse = new Map<Pair, bigint>();

  countHolder(charges: readonly Charge[], isAdmitted: boolean, sign: 1 | -1): void {
    this.reserving += sign;
    if (isAdmitted) this.admitted += sign;
    for (const { pair, amount } of charges) {
      const change = sign > 0 ? amount : -amount;
      addTo(this.reserved, pair, change);
      if (isAdmitted) addTo(this.inUse, pair, change);
    }
  }
}
