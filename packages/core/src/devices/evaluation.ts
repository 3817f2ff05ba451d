import type { Amounts } from '../base/amounts.ts';
import { claimCharges, Unchargeable, type ClaimContext, type DeviceSettings } from './claims.ts';
import type { InventoryReader } from './inventory.ts';
import { needsOfExtendedResource, needsOfTemplate } from './node-needs.ts';
import type { Steps } from './tasks.ts';

/** What the Pods of one Workload get their devices through. */
export interface DeviceSources {
  readonly templates: readonly string[];
  /** Those that a DeviceClass stands for. They need evaluating only for placement. */
  readonly extendedResources: readonly string[];
}

interface ClaimResult {
  /** What it is charged, or why that is not known. */
  readonly charge: Amounts | string;
  readonly nodeNeeds: Amounts;
}

/** For a claim from each template, and one device of each extended resource. Only the latter have a slash in their names. */
export type ClaimResults = ReadonlyMap<string, ClaimResult>;

const NOTHING: Amounts = new Map();

/** All the claims of one Workload may take `STEPS_PER_DEVICE` for each device, and `SPARE_STEPS` more. */
const STEPS_PER_DEVICE = 400;
const SPARE_STEPS = 1_000_000;
const TEMPLATE_STEPS = 100;

class OverLimit extends Unchargeable {}

/** Works out the claims of one Workload. Past the limit on its steps, the remaining templates get no result. */
export function* evaluateClaims(
  { templates, extendedResources }: DeviceSources,
  settings: DeviceSettings,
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

  const context = { ...settings, reader, count };
  const results = new Map<string, ClaimResult>();
  for (const name of [...templates, ...extendedResources]) {
    yield TEMPLATE_STEPS;
    const isTemplate = results.size < templates.length;
    const template = isTemplate ? reader.template(name) : undefined;
    // A Workload that runs keeps its devices, even if it could not be charged now.
    let nodeNeeds = NOTHING;
    try {
      if (!isTemplate) nodeNeeds = yield* needsOfExtendedResource(name, context);
      else if (template && settings.features.placement) nodeNeeds = yield* needsOfTemplate(template, context);
      const charge = template ? yield* claimCharges(template, context) : NOTHING;
      const isMissing = isTemplate && !template;
      results.set(name, { charge: isMissing ? `ResourceClaimTemplate ${name} does not exist` : charge, nodeNeeds });
    } catch (error) {
      const subject = isTemplate ? `ResourceClaimTemplate ${name}, ` : '';
      results.set(name, { charge: subject + (error as Error).message, nodeNeeds });
      if (error instanceof OverLimit) break;
    }
  }
  return results;
}
