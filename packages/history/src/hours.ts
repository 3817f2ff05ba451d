import type { Hours } from './questions.ts';

/** From amounts times seconds, by resource. */
export const hoursOf = (use: ReadonlyMap<string, number>): Hours =>
  Object.fromEntries(Array.from(use, ([resource, sum]) => [resource, sum / (resource === 'cpu' ? 3_600_000 : 3600)]));

export function addTo(sums: Map<string, number>, resource: string, amount: number): void {
  sums.set(resource, (sums.get(resource) ?? 0) + amount);
}
