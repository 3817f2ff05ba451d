import { defaultConfiguration } from '@sluice/api';
import { BUNDLED } from '@sluice/cli/install';
import type { Dice } from '@sluice/manager/cluster';

import { kinds } from './kinds.ts';

export type Story = ReturnType<typeof storyFrom>;

const adapters = Object.fromEntries(
  await Promise.all(Object.entries(BUNDLED).map(async ([name, { from }]) => [name, (await import(from)).default])),
);

/** The kinds with the most rules of their own come up more often. */
const weightedKinds = [...Object.keys(kinds), 'Job', 'Job', 'Job', 'Job', 'Job', 'PodGroup', 'PodGroup', 'StatefulSet'];

/** The job kinds and features that one seed exercises. */
export function storyFrom(dice: Dice) {
  const jobKinds = [...new Set([dice.pick(weightedKinds), dice.pick(weightedKinds)])].map((name) => kinds[name]);
  const frameworks = [...new Set(jobKinds.map(({ framework }) => framework))];
  const preemptionStrategies = ['LessThanOrEqualToFinalShare', 'LessThanInitialShare'];
  const requeuingStrategy = { backoffBaseSeconds: 2, backoffLimitCount: 2 };
  const hasPolicy = dice.chance(0.4);
  return {
    kinds: jobKinds,
    adapters: frameworks.map((name) => adapters[name]),
    isElastic: jobKinds.some(({ canBeElastic }) => canBeElastic) && dice.chance(0.5),
    hasTopology: dice.chance(0.3),
    hasCheck: dice.chance(0.2),
    hasPolicy,
    hasUserLimits: hasPolicy && dice.chance(0.6),
    hasExtensions: hasPolicy && dice.chance(0.6),
    configuration: defaultConfiguration({
      integrations: { frameworks },
      featureGates: { SparkApplicationIntegration: true },
      metrics: { enableClusterQueueResources: true },
      ...(dice.chance(0.3) && { fairSharing: { preemptionStrategies } }),
      ...(dice.chance(0.2) && { waitForPodsReady: { timeout: '10s', requeuingStrategy } }),
    }),
  };
}
