import { larger } from '../../../base/amounts.ts';
import type { AdmissionAttempt } from '../../model/attempt.ts';
import type { QueueFlavor } from '../../model/cluster-queue.ts';
import type { Obstacle, Shortfall } from '../../model/fit-failure.ts';
import type { PodSetInfo } from '../../model/shapes.ts';
import type { Charge, FlavorResource } from '../../quota/flavor-resources.ts';
import { bottleneck, exceedsMax, free } from '../../quota/usage.ts';
import { ruledOutBy } from './eligibility.ts';
import { BEST, Mode, NO_FIT, fitOf, isBetter, stopsScan, type ResourceFit } from './fit.ts';
import { chargesIn, type GroupRequest } from './needs.ts';

/** How one flavor would serve a request. */
export interface FlavorFit {
  readonly flavor: QueueFlavor;
  readonly worst: ResourceFit;
  readonly level: number;
  /** The resources that are not free. */
  readonly contested: readonly FlavorResource[];
  readonly obstacles: readonly Obstacle[];
}

export interface Scan {
  /** The flavor that is taken, if any will do. */
  readonly taken?: FlavorFit;
  /** What is wrong with each flavor that was looked at. */
  readonly obstacles: readonly Obstacle[];
  /** Where the next scan starts if this one comes to nothing. */
  readonly next: number;
}

export interface ScanOptions {
  readonly group: readonly PodSetInfo[];
  readonly from: number;
  /** The group's own charge, with what the Workload's earlier pod sets have taken of the same resource. */
  withEarlier(own: Charge): Charge;
  allows(flavor: QueueFlavor): boolean;
}

/** Goes through the flavors of one resource group in their order, until one is good enough. */
export function scan(attempt: AdmissionAttempt, { flavors, amounts }: GroupRequest, options: ScanOptions): Scan {
  const fungibility = attempt.queue.spec.flavorFungibility;
  const obstacles: Obstacle[] = [];
  let best: FlavorFit | undefined;
  for (let index = options.from; index < flavors.length; index++) {
    const flavor = flavors[index]!;
    if (!options.allows(flavor)) continue;
    attempt.steps.spend(1);
    const charges = chargesIn(flavor, amounts).map((charge) => options.withEarlier(charge));
    const fit = flavorFitOf(attempt, flavor, charges, options.group, flavors.length > 1 && !attempt.chosenFlavors);
    obstacles.push(...fit.obstacles);
    if (stopsScan(fit.worst, fungibility)) return { taken: fit, obstacles, next: (index + 1) % flavors.length };
    if (isBetter(fit.worst, best?.worst ?? NO_FIT, fungibility)) best = fit;
  }
  return { taken: best, obstacles, next: 0 };
}

function flavorFitOf(
  attempt: AdmissionAttempt,
  flavor: QueueFlavor,
  charges: readonly Charge[],
  group: readonly PodSetInfo[],
  hasChoice: boolean,
): FlavorFit {
  const { queue } = attempt;
  const mismatch = ruledOutBy(flavor, group, queue, attempt.options);
  const tooLarge = charges.filter((charge) => exceedsMax(queue.node, charge));
  const obstacles: Obstacle[] = mismatch ? [mismatch] : tooLarge.map((charge) => shortfallOf(attempt, charge));
  if (obstacles.length > 0) return { flavor, worst: NO_FIT, level: 0, contested: [], obstacles };

  let [worst, level] = [BEST, 0];
  const contested: FlavorResource[] = [];
  for (const charge of charges) {
    const fit = fitOf(attempt, charge, hasChoice);
    if (isBetter(worst, fit, queue.spec.flavorFungibility)) worst = fit;
    level = Math.max(level, fit.level);
    if (fit.mode === Mode.Fit) continue;
    contested.push(charge.flavorResource);
    obstacles.push(shortfallOf(attempt, charge));
  }
  return { flavor, worst, level, contested, obstacles };
}

function shortfallOf({ queue, usage }: AdmissionAttempt, { flavorResource, amount }: Charge): Shortfall {
  const cell = queue.node.cell(flavorResource);
  const { node } = bottleneck(usage, cell);
  return {
    kind: 'shortfall',
    flavor: flavorResource.flavor,
    resource: flavorResource.resource,
    needed: amount,
    missing: amount - larger(0n, free(usage, cell)),
    reach: cell.maxAvailable,
    limit: { field: node.parent ? 'borrowingLimit' : 'nominalQuota', of: node.name },
  };
}
