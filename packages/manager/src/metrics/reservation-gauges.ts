import { findCondition, isTrue, type Reservation } from '@sluice/api';
import { own } from './families/own.ts';
import { numberOf } from './policy-gauges.ts';
import type { Recorder } from './registry.ts';

/** From the stored status, so that every replica tells the same. */
export function gaugeReservations(all: Iterable<Reservation>, set: Recorder): void {
  for (const object of all) {
    const { metadata, spec, status = {} } = object;
    const reservation = metadata.name;
    const reason = findCondition(object, 'Active')?.reason ?? 'Unknown';
    set(own.reservationActive, { reservation, reason }, Number(isTrue(object, 'Active')));
    set(own.reservationOpen, { reservation }, Number(isTrue(object, 'Open')));
    for (const [edge, time] of Object.entries(status.nextWindow ?? {}))
      set(own.reservationWindow, { reservation, edge }, Date.parse(time) / 1000);
    for (const [resource, amount] of Object.entries(status.resources ?? {}))
      set(own.reservationQuota, { reservation, flavor: spec.flavor, resource }, numberOf(amount));
    set(own.reservationWorkloads, { reservation, state: 'waiting' }, status.waiting?.count ?? 0);
    set(own.reservationWorkloads, { reservation, state: 'in_the_way' }, status.inTheWay?.count ?? 0);
  }
}
