import { batchJob } from '@sluice/adapter-batch-job';
import { pod } from '@sluice/adapter-pod';

import type { Dice } from './dice.ts';

export type Story = ReturnType<typeof storyFrom>;

/** What a run is about. */
export function storyFrom(dice: Dice) {
  const hasPods = dice.chance(0.4);
  const preemptionStrategies = ['LessThanOrEqualToFinalShare', 'LessThanInitialShare'];
  const requeuingStrategy = { backoffBaseSeconds: 2, backoffLimitCount: 2 };
  return {
    /** Users submit Pod groups if this is set, and else batch Jobs. */
    hasPods,
    adapter: hasPods ? pod : batchJob,
    hasTopology: hasPods && dice.chance(0.5),
    hasCheck: dice.chance(0.25),
    settings: {
      metrics: { enableClusterQueueResources: true },
      ...(dice.chance(0.3) && { fairSharing: { preemptionStrategies } }),
      ...(dice.chance(0.25) && { waitForPodsReady: { timeout: '10s', requeuingStrategy } }),
    },
  };
}
