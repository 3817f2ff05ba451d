import type { Hours } from './questions.ts';

/** From amounts times seconds, by resource. */
export function hoursOf(use: ReadonlyMap<string, number>): Hours {
  const hours: Hours = {};
  for (const [resource, sum] of use) hours[resource] = sum / (resource === 'cpu' ? 3_600_000 : 3600);
  return hours;
}

export function addTo(sums: Map<string, number>, resource: string, amount: number): void {
  sums.set(resource, (sums.get(resource) ?? 0) + amount);
}
