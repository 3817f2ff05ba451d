import type { Amounts } from '../base/amounts.ts';
import { claimCharges, Unchargeable, type ClaimContext, type Mapping } from './claims.ts';
import type { InventoryReader } from './inventory.ts';
import type { Steps } from './tasks.ts';

/** By the name of a ResourceClaimTemplate, what a claim from it is charged, or why that is not known. */
export type ClaimResults = ReadonlyMap<string, Amounts | string>;

/** All the claims of one Workload may take `STEPS_PER_DEVICE` for each device, and `SPARE_STEPS` more. */
const STEPS_PER_DEVICE = 400;
const SPARE_STEPS = 1_000_000;
const TEMPLATE_STEPS = 100;

class OverLimit extends Unchargeable {}

/** Works out the claims of one Workload. Past the limit on its steps, the remaining templates get no result. */
export function* evaluateClaims(
  templates: readonly string[],
  mappings: readonly Mapping[],
  reader: InventoryReader,
): Steps<ClaimResults> {
  let total = 0;
  const counted = new Set<object>();
  const count: ClaimContext['count'] = (path, steps, shared) => {
    if (shared && counted.has(shared)) return;
    if (shared) counted.add(shared);
    total += steps;
    if (total > SPARE_STEPS && total > SPARE_STEPS + STEPS_PER_DEVICE * reader.deviceCount())
      throw new OverLimit(
        `${path}: the Workload's claims together take too many steps for a cluster of this many devices`,
      );
  };

  const results = new Map<string, Amounts | string>();
  for (const name of templates) {
    yield TEMPLATE_STEPS;
    const template = reader.template(name);
    try {
      const charges = template && (yield* claimCharges(template, { mappings, reader, count }));
      results.set(name, charges ?? `ResourceClaimTemplate ${name} does not exist`);
    } catch (error) {
      results.set(name, `ResourceClaimTemplate ${name}, ${(error as Error).message}`);
      if (error instanceof OverLimit) break;
    }
  }
  return results;
}
