import { findCondition, type Reservation } from '@sluice/api';
import type { ReservationRow } from '../protocol.ts';
import { totalOf } from './amounts.ts';

const NONE = { count: 0, workloads: [] };

export function reservationRow(reservation: Reservation): ReservationRow {
  const { metadata, spec, status = {} } = reservation;
  const active = findCondition(reservation, 'Active');
  return {
    name: metadata.name,
    target: spec.targetRef,
    flavor: spec.flavor,
    amounts: totalOf(status.resources ?? spec.resources),
    nodes: status.nodes,
    clusterQueues: spec.clusterQueues ?? [],
    policy: spec.policy,
    schedule: spec.schedule && `${spec.schedule} (${spec.timeZone ?? 'UTC'})`,
    problem: active?.status === 'False' && active.reason !== 'Ended' ? active.message : undefined,
    windows: (status.windows ?? []).map(({ start, end, unmet }) => ({
      start: Date.parse(start),
      end: Date.parse(end),
      unmet,
    })),
    waiting: status.waiting ?? NONE,
    inTheWay: status.inTheWay ?? NONE,
  };
}
