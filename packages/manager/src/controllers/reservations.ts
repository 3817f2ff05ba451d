import { defined, keyOf, kinds, type ReservationStatus } from '@sluice/api';
import { NO_EFFECTS, updateStatus } from '@sluice/core/internal';
import type { Module } from '../runtime.ts';

/** A status is made from all that runs and waits in its tree. So with many Reservations each is looked at less often. */
const intervalFor = (reservations: number): number => Math.max(1000, reservations * 100);

/** When the window in a status opens or closes next. */
function nextEdgeOf({ nextWindow }: ReservationStatus, now: number): number | undefined {
  return [nextWindow?.start, nextWindow?.end].map((time) => Date.parse(time ?? '')).find((time) => time > now);
}

/** Stores each Reservation's windows, and the Workloads that wait for it or are in its way. */
export const reservations: Module = ({ cache, reconcilers, scheduling, supervisor, clock }) => {
  const store = cache.watch(kinds.Reservation);
  /** By name, when its stored status was last found to be right, and when its next edge is due. */
  const checked = new Map<string, { readonly at: number; readonly edge: number | undefined }>();

  const enqueue = reconcilers.add('Reservation/status', {
    reconcile(name, { now }) {
      const reservation = store.get(name);
      if (!reservation) return NO_EFFECTS;
      const { at = -Infinity, edge = Infinity } = checked.get(name) ?? {};
      const due = Math.min(at + intervalFor(checked.size), edge);
      if (now < due) return { effects: [], wakeAt: due };
      const status = supervisor.read((scheduler) =>
        defined(scheduler.reservationStatus(name, now), 'the scheduler lacks a cached Reservation'),
      );
      const [effects, wakeAt] = [updateStatus(reservation, { ...reservation, status }), nextEdgeOf(status, now)];
      if (effects.length === 0) checked.set(name, { at: now, edge: wakeAt });
      return { effects: effects.map((effect) => ({ ...effect, urgency: 'report' })), wakeAt };
    },
  });

  scheduling.listen(({ workloads, clusterQueues, cohorts }) => {
    if (workloads.size + clusterQueues.size + cohorts.size > 0) for (const each of store.values()) enqueue(keyOf(each));
  });
  store.listen((reservation, old, name) => {
    const isStatusWrite =
      reservation &&
      reservation.metadata.uid === old?.metadata.uid &&
      reservation.metadata.generation === old?.metadata.generation;
    if (isStatusWrite) checked.set(name, { at: clock.now(), edge: nextEdgeOf(reservation.status ?? {}, clock.now()) });
    else checked.delete(name);
    enqueue(name);
  });
};
