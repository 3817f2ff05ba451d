import { formatAmount, type Taint } from '@sluice/api';
import { describeFailure, type PlacementFailure } from '../topology/placement/failure.ts';

/** Too little of one resource in one flavor. Amounts are in the integers that quota counts. */
export interface Shortfall {
  readonly kind: 'shortfall';
  readonly flavor: string;
  readonly resource: string;
  /** What the pod set needs, with what earlier pod sets took of this flavor. */
  readonly needed: bigint;
  /** How much of that was missing when the Workload was last tried. */
  readonly missing: bigint;
  /** The most that the ClusterQueue could get if nothing ran. */
  readonly reach: bigint;
  /** The setting that ran out, on the ClusterQueue or Cohort `of`. */
  readonly limit: { readonly field: 'nominalQuota' | 'borrowingLimit'; readonly of: string };
}

/** Why a pod set cannot have a flavor, or a resource at all. */
export type Obstacle =
  | Shortfall
  | { readonly kind: 'taint'; readonly flavor: string; readonly taint: Taint }
  | { readonly kind: 'nodeLabels'; readonly flavor: string }
  | { readonly kind: 'topology'; readonly flavor: string; readonly problem: string }
  /** Other Workloads are in its way on the nodes. */
  | { readonly kind: 'crowded'; readonly flavor: string; readonly failure: PlacementFailure }
  /** It would find no nodes even if no Workload ran. */
  | { readonly kind: 'unplaceable'; readonly flavor: string; readonly failure: PlacementFailure }
  | { readonly kind: 'uncovered'; readonly resource: string };

/** "Does not fit": the pod sets that failed together, and what stood in their way in each flavor. */
export interface FitFailure {
  readonly podSets: readonly string[];
  readonly obstacles: readonly Obstacle[];
}

/** The kind of change that could remove an obstacle. */
export type Remedy = 'releaseQuota' | 'raiseQuota' | 'changeFlavors' | 'addNodes';

export function remedyFor(obstacle: Obstacle): Remedy {
  if (obstacle.kind === 'crowded') return 'releaseQuota';
  if (obstacle.kind === 'unplaceable') return 'addNodes';
  if (obstacle.kind !== 'shortfall') return 'changeFlavors';
  return obstacle.needed > obstacle.reach ? 'raiseQuota' : 'releaseQuota';
}

export const isEasedByRelease = ({ obstacles }: FitFailure): boolean =>
  obstacles.some((obstacle) => remedyFor(obstacle) === 'releaseQuota');

/** The Kubernetes reason is that of the mildest obstacle. */
export function reasonOfFitFailure({ obstacles }: FitFailure): string {
  const remedies = obstacles.map(remedyFor);
  if (remedies.includes('addNodes')) return 'TopologyPlacementFailed';
  if (remedies.includes('releaseQuota')) return 'WaitingForQuota';
  return remedies.includes('raiseQuota') ? 'ExceedsMaxQuota' : 'NoMatchingFlavor';
}

/** It leaves out whatever moves with usage, so that it changes only when its cause does. */
export const describeFitFailure = ({ podSets, obstacles }: FitFailure): string =>
  `Pod set ${podSets.join(' with ')} does not fit: ${obstacles.map(describeObstacle).join('; ')}`;

/** The data of an obstacle that `describeObstacle` shows. */
export function shownOf(obstacle: Obstacle): unknown {
  if (obstacle.kind === 'crowded') return [obstacle.flavor, obstacle.failure.isOverShare];
  if (obstacle.kind !== 'shortfall') return obstacle;
  const { flavor, resource, needed, reach } = obstacle;
  return [flavor, resource, needed, needed > reach && reach];
}

function describeObstacle(obstacle: Obstacle): string {
  switch (obstacle.kind) {
    case 'uncovered':
      return `the ClusterQueue has no quota for ${obstacle.resource}`;
    case 'nodeLabels':
      return `flavor ${obstacle.flavor} does not match its node selector or affinity`;
    case 'topology':
      return `flavor ${obstacle.flavor} ${obstacle.problem}`;
    case 'crowded':
      if (obstacle.failure.isOverShare) return describeFailure(obstacle.failure);
      return `other Workloads leave it no place on the nodes of flavor ${obstacle.flavor}`;
    case 'unplaceable':
      return describeFailure(obstacle.failure);
    case 'taint': {
      const { key, value, effect } = obstacle.taint;
      return `flavor ${obstacle.flavor} has the untolerated taint ${value ? `${key}=${value}` : key}:${effect}`;
    }
    case 'shortfall': {
      const { flavor, resource, needed, reach } = obstacle;
      const need = `${formatAmount(resource, needed)} ${resource}`;
      return needed > reach
        ? `flavor ${flavor} can give at most ${formatAmount(resource, reach)} of the ${need} that it needs`
        : `flavor ${flavor} does not have ${need} free`;
    }
  }
}
