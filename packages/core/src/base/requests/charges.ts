import { nanosToAmount, type Configuration } from '@sluice/api';
import { addTo, type Amounts, larger, mapAmounts, nanosOf, sum } from '../amounts.ts';

/** How a Pod's requests turn into what quota counts. */
export type ChargeRules = Pick<Configuration['resources'], 'excludeResourcePrefixes' | 'transformations'>;

const ONE = 1_000_000_000n;

/** What one Pod is charged, in the integers that quota counts, given its requests in billionths. */
export function podCharges(requests: Amounts, { excludeResourcePrefixes, transformations }: ChargeRules): Amounts {
  const kept = new Map(
    [...requests].filter(([resource]) => !excludeResourcePrefixes.some((prefix) => resource.startsWith(prefix))),
  );
  // A product of three values in billionths has 27 decimals, which are kept until the outputs are summed.
  const products = new Map<string, bigint>();
  for (const { input, strategy, multiplyBy = '', outputs } of transformations) {
    const amount = requests.get(input);
    if (amount === undefined) continue;
    const multiplier = requests.get(multiplyBy) ?? ONE;
    for (const [output, factor] of nanosOf(outputs)) addTo(products, output, amount * factor * multiplier);
    if (strategy === 'Replace') kept.delete(input);
  }
  const produced = mapAmounts(products, (product) => (larger(0n, product) + ONE * ONE - 1n) / (ONE * ONE));
  return mapAmounts(sum(kept, produced), (nanos, resource) => larger(0n, nanosToAmount(resource, nanos)));
}
