import { formatAmount, nanosToAmount, type PodSpec, type FieldError } from '@sluice/api';
import { type Amounts, largest, merge, smaller } from '../amounts.ts';
import { boundsOf, podRequests, withDefaults } from './pod-requests.ts';
import type { Bounds, PodDefaults, Requirements } from './pod-requests.ts';

/** Why the API server would refuse this Pod's resources. Each path starts with `path`. */
export function validateRequests(spec: PodSpec, defaults: PodDefaults, path: string): FieldError[] {
  const containerBounds = boundsOf(defaults.limitRanges ?? [], 'Container');
  const podBounds = boundsOf(defaults.limitRanges ?? [], 'Pod');
  const at = (field: string, messages: string[]): FieldError[] =>
    messages.map((message) => ({ path: path + field, message }));

  const ofContainers = (['initContainers', 'containers'] as const).flatMap((list) =>
    (spec[list] ?? []).flatMap(({ resources }, index) => {
      const { requests, limits } = withDefaults(resources, containerBounds);
      return at(`.${list}[${index}].resources`, [
        ...aboveLimits({ requests, limits }),
        ...aboveMax(largest(requests, limits), containerBounds),
        ...belowMin(merge([requests, limits], smaller), containerBounds),
      ]);
    }),
  );
  const cost = podRequests(spec, defaults);
  return [
    ...ofContainers,
    ...at('.resources', spec.resources ? aboveLimits(withDefaults(spec.resources, podBounds)) : []),
    ...at('', [...aboveMax(cost, podBounds), ...belowMin(cost, podBounds)]),
  ];
}

const aboveLimits = ({ requests, limits }: Requirements): string[] => breaches(requests, 'above', limits, 'its limit');
const aboveMax = (amounts: Amounts, { max }: Bounds): string[] => breaches(amounts, 'above', max, 'the LimitRange max');
const belowMin = (amounts: Amounts, { min }: Bounds): string[] => breaches(amounts, 'below', min, 'the LimitRange min');

function breaches(amounts: Amounts, side: 'above' | 'below', bounds: Amounts, name: string): string[] {
  return [...amounts].flatMap(([resource, amount]) => {
    const bound = bounds.get(resource) ?? amount;
    if (side === 'above' ? amount <= bound : amount >= bound) return [];
    const show = (nanos: bigint): string => formatAmount(resource, nanosToAmount(resource, nanos));
    return [`${show(amount)} ${resource} is ${side} ${name} of ${show(bound)}`];
  });
}
