import type { Charge, FlavorResource } from '../../quota/flavor-resources.ts';
import { bottleneck, free } from '../../quota/usage.ts';
import { larger } from '../../../base/amounts.ts';
import type { PodSetInfo } from '../../model/shapes.ts';
import type { AdmissionAttempt } from '../nominate.ts';
import type { QueueFlavor } from '../../model/cluster-queue.ts';
import { ruledOutBy } from './eligibility.ts';
import { BEST, Mode, isBetter, fitOf, NO_FIT, stopsScan, type ResourceFit } from './fit.ts';
import type { Obstacle, Shortfall } from '../../model/fit-failure.ts';
import type { GroupRequest } from './needs.ts';

/** How one flavor would serve a draw. */
export interface FlavorFit {
  readonly queueFlavor: QueueFlavor;
  readonly worst: ResourceFit;
  readonly level: number;
  /** The pairs that are not free. */
  readonly contested: readonly FlavorResource[];
  readonly obstacles: readonly Obstacle[];
}

export interface Scan {
  /** The flavor that it takes, if any will do. */
  readonly taken?: FlavorFit;
  /** What is wrong with each flavor that it looked at. */
  readonly obstacles: readonly Obstacle[];
  /** Where the next scan starts if this one comes to nothing. */
  readonly next: number;
}

export interface ScanOptions {
  readonly group: readonly PodSetInfo[];
  readonly from: number;
  /** What a pair is asked for, given the gang's own amount. */
  amountOf(flavorResource: FlavorResource, own: bigint): bigint;
  allows(queueFlavor: QueueFlavor): boolean;
}

/** Goes through the flavors of one resource group in their order, until one is good enough. */
export function scan(attempt: AdmissionAttempt, groupRequest: GroupRequest, scanOptions: ScanOptions): Scan {
  const fungibility = attempt.queue.spec.flavorFungibility;
  const obstacles: Obstacle[] = [];
  let best: FlavorFit | undefined;
  for (let index = scanOptions.from; index < groupRequest.flavors.length; index++) {
    const queueFlavor = groupRequest.flavors[index]!;
    if (!scanOptions.allows(queueFlavor)) continue;
    const fit = rate(attempt, queueFlavor, groupRequest, scanOptions);
    obstacles.push(...fit.obstacles);
    if (stopsScan(fit.worst, fungibility))
      return { taken: fit, obstacles, next: (index + 1) % groupRequest.flavors.length };
    if (isBetter(fit.worst, best?.worst ?? NO_FIT, fungibility)) best = fit;
  }
  return { taken: best, obstacles, next: 0 };
}

function rate(
  attempt: AdmissionAttempt,
  queueFlavor: QueueFlavor,
  { amounts }: GroupRequest,
  scanOptions: ScanOptions,
): FlavorFit {
  const { queue } = attempt;
  const refused = (obstacles: Obstacle[]): FlavorFit => ({
    queueFlavor,
    worst: NO_FIT,
    level: 0,
    contested: [],
    obstacles,
  });
  const mismatch = ruledOutBy(queueFlavor, scanOptions.group, queue, attempt.options);
  if (mismatch) return refused([mismatch]);

  const charges = amounts.map(([resource, own]): Charge => {
    const flavorResource = queueFlavor.flavorResources.get(resource)!;
    return { flavorResource, amount: scanOptions.amountOf(flavorResource, own) };
  });
  const beyondReach = charges.filter(
    ({ flavorResource, amount }) => amount > queue.node.cell(flavorResource).maxAvailable,
  );
  if (beyondReach.length > 0) return refused(beyondReach.map((charge) => shortfallOf(attempt, charge)));

  let [worst, level] = [BEST, 0];
  const contested: FlavorResource[] = [];
  const obstacles: Obstacle[] = [];
  for (const charge of charges) {
    const mark = fitOf(attempt, charge);
    if (isBetter(worst, mark, queue.spec.flavorFungibility)) worst = mark;
    level = Math.max(level, mark.level);
    if (mark.mode === Mode.Fit) continue;
    contested.push(charge.flavorResource);
    obstacles.push(shortfallOf(attempt, charge));
  }
  return { queueFlavor, worst, level, contested, obstacles };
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
