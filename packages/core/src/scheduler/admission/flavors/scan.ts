import type { Charge, Pair } from '../../quota/flavor-resources.ts';
import { bottleneck, free } from '../../quota/usage.ts';
import { larger } from '../../../base/amounts.ts';
import type { Demand } from '../../model/shapes.ts';
import type { Hearing } from '../nominate.ts';
import type { Offer } from '../../model/cluster-queue.ts';
import { ruledOutBy } from './eligibility.ts';
import { BEST, Grade, isBetter, markOf, NO_FIT, stopsScan, type Mark } from './fit.ts';
import type { Obstacle, Shortfall } from '../../model/fit-failure.ts';
import type { Draw } from './needs.ts';

/** How one flavor would serve a draw. */
export interface Rating {
  readonly offer: Offer;
  readonly worst: Mark;
  readonly level: number;
  /** The pairs that are not free. */
  readonly contested: readonly Pair[];
  readonly obstacles: readonly Obstacle[];
}

export interface Scan {
  /** The flavor that it takes, if any will do. */
  readonly taken?: Rating;
  /** What is wrong with each flavor that it looked at. */
  readonly obstacles: readonly Obstacle[];
  /** Where the next scan starts if this one comes to nothing. */
  readonly next: number;
}

export interface Course {
  readonly gang: readonly Demand[];
  readonly from: number;
  /** What a pair is asked for, given the gang's own amount. */
  amountOf(pair: Pair, own: bigint): bigint;
  allows(offer: Offer): boolean;
}

/** Goes through the flavors of one resource group in their order, until one is good enough. */
export function scan(hearing: Hearing, draw: Draw, course: Course): Scan {
  const fungibility = hearing.queue.spec.flavorFungibility;
  const obstacles: Obstacle[] = [];
  let best: Rating | undefined;
  for (let index = course.from; index < draw.offers.length; index++) {
    const offer = draw.offers[index]!;
    if (!course.allows(offer)) continue;
    const rating = rate(hearing, offer, draw, course);
    obstacles.push(...rating.obstacles);
    if (stopsScan(rating.worst, fungibility))
      return { taken: rating, obstacles, next: (index + 1) % draw.offers.length };
    if (isBetter(rating.worst, best?.worst ?? NO_FIT, fungibility)) best = rating;
  }
  return { taken: best, obstacles, next: 0 };
}

function rate(hearing: Hearing, offer: Offer, { amounts }: Draw, course: Course): Rating {
  const { queue } = hearing;
  const refused = (obstacles: Obstacle[]): Rating => ({ offer, worst: NO_FIT, level: 0, contested: [], obstacles });
  const mismatch = ruledOutBy(offer, course.gang, queue, hearing.options);
  if (mismatch) return refused([mismatch]);

  const charges = amounts.map(([resource, own]): Charge => {
    const pair = offer.pairs.get(resource)!;
    return { pair, amount: course.amountOf(pair, own) };
  });
  const beyondReach = charges.filter(({ pair, amount }) => amount > queue.node.cell(pair).reach);
  if (beyondReach.length > 0) return refused(beyondReach.map((charge) => shortfallOf(hearing, charge)));

  let [worst, level] = [BEST, 0];
  const contested: Pair[] = [];
  const obstacles: Obstacle[] = [];
  for (const charge of charges) {
    const mark = markOf(hearing, charge);
    if (isBetter(worst, mark, queue.spec.flavorFungibility)) worst = mark;
    level = Math.max(level, mark.level);
    if (mark.grade === Grade.Fit) continue;
    contested.push(charge.pair);
    obstacles.push(shortfallOf(hearing, charge));
  }
  return { offer, worst, level, contested, obstacles };
}

function shortfallOf({ queue, usage }: Hearing, { pair, amount }: Charge): Shortfall {
  const cell = queue.node.cell(pair);
  const { node } = bottleneck(usage, cell);
  return {
    kind: 'shortfall',
    flavor: pair.flavor,
    resource: pair.resource,
    needed: amount,
    missing: amount - larger(0n, free(usage, cell)),
    reach: cell.reach,
    limit: { field: node.parent ? 'borrowingLimit' : 'nominalQuota', of: node.name },
  };
}
