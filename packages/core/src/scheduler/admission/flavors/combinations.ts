// The second search for flavors. Kueue's takes the best flavor for each pod set in turn, which can leave none for a later one.
import type { AdmissionAttempt } from '../../model/attempt.ts';
import type { QueueFlavor } from '../../model/cluster-queue.ts';
import { smallestCountOf } from '../../model/shapes.ts';
import type { Steps } from '../../model/steps.ts';
import { addCharges, type Charge } from '../../quota/flavor-resources.ts';
import { exceedsMax } from '../../quota/usage.ts';
import { isOpenTo, ruledOutBy } from './eligibility.ts';
import { chargesIn, needsOf } from './needs.ts';

export interface FlavorOption {
  readonly flavor: QueueFlavor;
  readonly charges: readonly Charge[];
  readonly podSets: readonly string[];
}

/** For each flavor scan of the Workload, in order, the flavors that its pod sets could use alone and at their smallest. */
export function flavorOptionsOf({ workload, queue, options }: AdmissionAttempt): FlavorOption[][] {
  return workload.shape.podSetGroups.flatMap((group) => {
    const needs = needsOf(group, smallestCountOf, queue, options);
    if ('uncovered' in needs) return [[]];
    const podSets = group.map(({ podSet }) => podSet.name);
    return needs.byGroup.map(({ flavors, amounts }) =>
      flavors
        .filter((flavor) => isOpenTo(workload, flavor) && !ruledOutBy(flavor, group, queue, options))
        .map((flavor) => ({ flavor, charges: chargesIn(flavor, amounts), podSets }))
        .filter(({ charges }) => !charges.some((charge) => exceedsMax(queue.node, charge))),
    );
  });
}

/** Each choice of one option for every scan whose total charges pass the test, in the order of the queue's flavors. */
export function* combinationsOf(
  scans: readonly (readonly FlavorOption[])[],
  isPossible: (total: Charge) => boolean,
  steps: Steps,
  chosen: readonly FlavorOption[] = [],
  taken: readonly Charge[] = [],
): Generator<readonly FlavorOption[], void, void> {
  const options = scans[chosen.length];
  if (!options) return yield chosen;
  for (const option of options) {
    steps.spend(2);
    const total = addCharges(taken, option.charges);
    const isOfFlavor = ({ flavorResource }: Charge): boolean =>
      flavorResource.flavor === option.flavor.object.metadata.name;
    if (total.filter(isOfFlavor).every(isPossible))
      yield* combinationsOf(scans, isPossible, steps, [...chosen, option], total);
  }
}
