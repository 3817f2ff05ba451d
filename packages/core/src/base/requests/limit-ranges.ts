import type { LimitRange } from '@sluice/api';
import { type Amounts, firstStated, largest, merge, nanosOf, smaller } from '../amounts.ts';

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
