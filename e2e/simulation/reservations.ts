import { HOSTNAME_LABEL, kinds, timestamp } from '@sluice/api';
import { Dice } from '@sluice/manager/cluster';
import { RESERVED_NODE } from '../invariants/reservations.ts';
import type { World } from './world.ts';

/** Gives a third of the stories a Reservation. Its window opens among the faults, and closes among them or after the first rest. */
export function reserve(world: World, seed: number, queues: readonly string[]): void {
  // Dice of its own leave every other story as it is.
  const dice = new Dice(seed ^ 0x5e7a51de);
  if (!dice.chance(1 / 3)) return;
  const what =
    world.story.hasTopology && dice.chance(0.5)
      ? { nodeSelector: { [HOSTNAME_LABEL]: RESERVED_NODE } }
      : { resources: { cpu: dice.between(1, 6) }, clusterQueues: dice.chance(0.6) ? [dice.pick(queues)] : [] };
  const spec = {
    targetRef: { kind: 'Cohort', name: 'shared' },
    flavor: 'reserved',
    ...what,
    start: timestamp(world.timeline.now + dice.between(15, 70) * 1000),
    duration: dice.pick(['15s', '240h']),
    ...dice.pick([{ policy: 'Evict' }, { policy: 'Evict' }, { drainFor: '5s' }, {}]),
  };
  world.create(kinds.Reservation, 'window', { spec });
}

export function cancelReservations(world: World): void {
  for (const reservation of world.store.list('reservations')) world.delete('reservations', reservation);
}
