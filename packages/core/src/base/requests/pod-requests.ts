import type { LimitRange, PodSpec, ResourceRequirements, RuntimeClass } from '@sluice/api';
import { firstStated, larger, largest, merge, nanosOf, smaller, sum, type Amounts } from '../amounts.ts';

/** What the API server would consult when it creates the Pod. */
export interface PodDefaults {
  /** Those of the Pod's namespace. The first default wins. */
  readonly limitRanges?: readonly LimitRange[];
  readonly runtimeClasses?: ReadonlyMap<string, RuntimeClass>;
}

export interface Requirements {
  readonly requests: Amounts;
  readonly limits: Amounts;
}

/** What a namespace's LimitRanges say about one type, in billionths. */
export interface Bounds {
  readonly min: Amounts;
  readonly max: Amounts;
  readonly defaultLimits: Amounts;
  readonly defaultRequests: Amounts;
}

/** Merges the ranges into the lowest `max`, the highest `min` and the first default. */
export function boundsOf(ranges: readonly LimitRange[], type: 'Container' | 'Pod'): Bounds {
  const items = ranges.flatMap(({ spec }) => spec.limits).filter((item) => item.type === type);
  const stated = (field: 'min' | 'max' | 'default' | 'defaultRequest'): Amounts[] =>
    items.map((item) => nanosOf(item[field]));
  return {
    min: largest(...stated('min')),
    max: merge(stated('max'), smaller),
    defaultLimits: firstStated(...stated('default')),
    defaultRequests: firstStated(...stated('defaultRequest')),
  };
}

/** What one Pod costs, in billionths: at its busiest moment, after defaults, with its overhead. */
export function podRequests(spec: PodSpec, { limitRanges = [], runtimeClasses }: PodDefaults = {}): Amounts {
  const cost = new Map(containersCost(spec, boundsOf(limitRanges, 'Container')));
  if (spec.resources) {
    for (const [resource, amount] of withDefaults(spec.resources, boundsOf(limitRanges, 'Pod')).requests) {
      if (isPodLevel(resource)) cost.set(resource, larger(amount, cost.get(resource) ?? 0n));
    }
  }
  const overhead = spec.overhead ?? runtimeClasses?.get(spec.runtimeClassName ?? '')?.overhead?.podFixed;
  return sum(cost, nanosOf(overhead));
}

/** A missing request takes the stated limit before it takes a LimitRange's default. */
export function withDefaults(stated: ResourceRequirements | undefined, bounds: Bounds): Requirements {
  const limits = nanosOf(stated?.limits);
  return {
    requests: firstStated(nanosOf(stated?.requests), limits, bounds.defaultRequests),
    limits: firstStated(limits, bounds.defaultLimits),
  };
}

function containersCost({ containers = [], initContainers = [] }: PodSpec, bounds: Bounds): Amounts {
  let sidecars: Amounts = new Map();
  let startUp: Amounts = new Map();
  for (const { resources, restartPolicy } of initContainers) {
    const withSidecars = sum(sidecars, withDefaults(resources, bounds).requests);
    if (restartPolicy === 'Always') sidecars = withSidecars;
    else startUp = largest(startUp, withSidecars);
  }
  const running = sum(sidecars, ...containers.map(({ resources }) => withDefaults(resources, bounds).requests));
  return largest(running, startUp);
}

function isPodLevel(resource: string): boolean {
  return resource === 'cpu' || resource === 'memory' || resource.startsWith('hugepages-');
}
