import { findCondition, firstFew, isTrue, type Reservation } from '@sluice/api';
import { count } from '../terminal/text.ts';
import { error, warning, type Finding } from './finding.ts';

const FIXES: Readonly<Record<string, string>> = {
  TargetNotFound: 'Correct spec.targetRef, or create what it names.',
  FlavorNotFound: 'Correct spec.flavor.',
  ClusterQueueNotFound: 'Correct spec.clusterQueues.',
  ExceedsQuota: 'Lower spec.resources, or raise the quota.',
  TopologyNotFound: 'Give the flavor a Topology, or set spec.resources in place of spec.nodeSelector.',
  NodesNotFound: 'Correct spec.nodeSelector.',
  Overlaps: 'Move or shrink one of them.',
};

/** `reservations` is undefined if their CRD is not installed. */
export function* checkReservations(reservations: readonly Reservation[] | undefined): Iterable<Finding> {
  if (!reservations) {
    const fix = 'Apply the CRDs of this release: sluice manifests | kubectl apply --server-side -f -';
    yield warning('The CRD reservations.sluice.dev is not installed, so no Reservation can be made.', fix);
  }
  for (const reservation of reservations ?? []) {
    const { metadata, spec, status: { nextWindow, windows = [], inTheWay } = {} } = reservation;
    const [title, active] = [`Reservation ${metadata.name}`, findCondition(reservation, 'Active')];
    if (active?.status === 'False' && active.reason !== 'Ended') {
      const fix = FIXES[active.reason] ?? `kubectl edit reservation ${metadata.name}`;
      yield error(`${title} cannot be met, and sets nothing aside: ${active.message}.`, fix);
      continue;
    }
    const later = windows.find(({ unmet }) => unmet);
    if (later)
      yield warning(`${title} cannot be met from ${later.start}: ${later.unmet}.`, 'Move or shrink one of them.');
    // Under Evict they are stopped in time, so only those that are still there in the window are of concern.
    if (!inTheWay || (spec.policy === 'Evict' && !isTrue(reservation, 'Open'))) continue;
    yield warning(
      `${count(inTheWay.count, 'Workload')} (${firstFew(inTheWay.workloads)}) in the way of ${title}, whose window is from ${nextWindow?.start}.`,
      spec.policy === 'Evict' ? 'Look for Pods that are slow to stop.' : 'Stop them, or set spec.policy to Evict.',
    );
  }
}
