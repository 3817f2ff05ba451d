import { isTrue, type Workload } from '@sluice/api';

import { EXTENDED_BY } from '../invariants/extensions.ts';
import type { World } from './world.ts';

/** An administrator gives runs more time, or takes it back. Now and then the run is over already, or has not begun. */
export function extendRuns(world: World, durationMs: number): void {
  const { dice, store, story } = world;
  if (!story.hasExtensions) return;
  function extend(): void {
    const all = store.list<Workload>('workloads');
    const among = dice.chance(0.8) ? all.filter((one) => isTrue(one, 'Admitted') && !isTrue(one, 'Finished')) : all;
    const annotations = { [EXTENDED_BY]: dice.pick(['10s', '20s', '45s', '2h', '2h', null]) };
    if (among.length > 0) world.patch('workloads', dice.pick(among), { metadata: { annotations } });
  }
  world.schedule([extend], [2, 10], durationMs);
}
