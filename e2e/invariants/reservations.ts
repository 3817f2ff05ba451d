// There is one Reservation at most. It has one window, on the one Cohort, of CPUs or of the node n1 for maintenance.
import { type ClusterQueue, findCondition, isTrue, keyOf, type Reservation, type Workload } from '@sluice/api';
import type { Change } from '@sluice/manager/cluster';
import { secondsIn } from './policies.ts';
import { availableIn, limitsOf, type Objects, placesOf, reservedOf, sum, type Use, usesOf } from './quota.ts';
import { ensure } from './violation.ts';

export const RESERVED_NODE = 'n1';

const startOf = ({ spec }: Reservation) => Date.parse(spec.start);
const endOf = (reservation: Reservation) => startOf(reservation) + secondsIn(reservation.spec.duration) * 1000;
const isMember = (queue?: ClusterQueue) => queue?.spec.cohortName !== undefined;
const totalOf = (queues: ClusterQueue[], flavor: string) =>
  sum(queues.filter(isMember).map((queue) => limitsOf(queue, flavor).nominal));

/** Takes back what the named queue uses of the amount, if the window is open at some time from `from` to `until`. */
export function grantedIn(objects: Objects, uses: Use[], from: number, until: number): Use[] {
  const all = objects.list<Reservation>('reservations');
  const open = all.filter((one) => one.spec.resources && startOf(one) <= until && from < endOf(one));
  return open.flatMap((reservation) => split(reservation, [], uses).uses.slice(-1));
}

/** The Reservation, if its window is open and can be met. */
export function openIn(objects: Objects, queues: ClusterQueue[], now: number): Reservation | undefined {
  return objects.list<Reservation>('reservations').find((reservation) => {
    const { flavor, resources, clusterQueues = [] } = reservation.spec;
    const hasMember = (name?: string) => queues.some((one) => isMember(one) && (!name || one.metadata.name === name));
    const canBeMet = resources
      ? Number(resources.cpu) <= totalOf(queues, flavor)
      : objects.get('nodes', { name: RESERVED_NODE });
    return startOf(reservation) <= now && now < endOf(reservation) && canBeMet && hasMember(clusterQueues[0]);
  });
}

/** The uses without what the named queue has of the amount, and what is left of that and of the rest. */
function split({ spec }: Reservation, queues: ClusterQueue[], uses: Use[]) {
  const [amount, named] = [Number(spec.resources.cpu), spec.clusterQueues?.[0]];
  const heldBy = (name?: string) =>
    sum(uses.map((use) => (use.queue === name && use.flavor === spec.flavor ? use.cpus : 0)));
  const covered = named ? Math.min(amount, heldBy(named)) : 0;
  const held = sum(queues.filter(isMember).map(({ metadata }) => heldBy(metadata.name)));
  return {
    named,
    uses: [...uses, { queue: named, flavor: spec.flavor, cpus: -covered }],
    unused: amount - covered,
    rest: totalOf(queues, spec.flavor) - amount - (held - covered),
  };
}

/** As `availableIn`, in the window of a Reservation if one is given. */
export function availableBeside(
  open: Reservation | undefined,
  queue: ClusterQueue,
  flavor: string,
  queues: ClusterQueue[],
  all: Use[],
): number {
  if (!open?.spec.resources || open.spec.flavor !== flavor || !isMember(queue))
    return availableIn(queue, flavor, queues, all);
  const { named, uses, unused, rest } = split(open, queues, all);
  return Math.min(availableIn(queue, flavor, queues, uses), rest) + (queue.metadata.name === named ? unused : 0);
}

export const closedNodeOf = (open: Reservation | undefined, queue: ClusterQueue) =>
  open?.spec.nodeSelector && isMember(queue) ? RESERVED_NODE : undefined;

/** Only `Evict` evicts, no earlier than it must, and never from the named queue. */
export function checkEviction(objects: Objects, { before, after }: Change<Workload>): void {
  const evicted = findCondition(after, 'Evicted');
  const [reservation] = objects.list<Reservation>('reservations');
  if (evicted.reason !== 'Reservation' || !reservation) return;
  const { policy, clusterQueues = [] } = reservation.spec;
  const grace = Math.max(
    ...after.spec.podSets.map(({ template }) => template.spec.terminationGracePeriodSeconds ?? 30),
  );
  ensure(policy === 'Evict', `${keyOf(after)} was evicted by a drain.`);
  ensure(
    !clusterQueues.includes(before.status.admission.clusterQueue),
    `${keyOf(after)} was evicted for its own queue.`,
  );
  const early = startOf(reservation) - (grace + 5) * 1000 - Date.parse(evicted.lastTransitionTime);
  ensure(early <= 0, `${keyOf(after)} was evicted ${early} ms too early.`);
}

/** At rest the status is up to date, and the amount is there but for the Workloads that a drain names. */
export function checkReservation(objects: Objects, now: number): void {
  const [[reservation], queues] = [objects.list<Reservation>('reservations'), objects.list('clusterqueues')];
  if (!reservation) return;
  const open = openIn(objects, queues, now);
  ensure(isTrue(reservation, 'Open') === !!open, `The Reservation's status is wrong about whether it is open.`);
  if (!open) return;
  const named = open.status.inTheWay?.workloads ?? [];
  ensure(open.spec.policy === 'Drain' || named.length === 0, `${named.join(', ')} was not evicted.`);
  const others = reservedOf(objects).filter((workload) => !named.includes(keyOf(workload)));
  if (open.spec.resources) {
    const inNamed = ({ queue }: Use) => open.spec.clusterQueues?.includes(queue);
    const uses = usesOf(others);
    // After a cut in quota the named queue alone may hold more than there is.
    const rest = Math.max(...[uses, uses.filter((use) => !inNamed(use))].map((some) => split(open, queues, some).rest));
    return ensure(rest >= 0, `The Reservation lacks ${-rest} CPUs.`);
  }
  const isBound = ({ status }: Workload) =>
    isMember(objects.get('clusterqueues', { name: status.admission.clusterQueue }));
  const there = others.filter((one) => isBound(one) && placesOf(one).some(({ node }) => node === RESERVED_NODE));
  ensure(there.length === 0, `${there.map(keyOf).join(', ')} is on the node that is set aside.`);
}
