// The alpha kinds behind the feature gate DynamicQuotaOrchestration.
import { z } from 'zod';
import { conditionList } from '../kubernetes/conditions.ts';
import { ResourceList } from '../kubernetes/pod-template.ts';
import { namedList, objectName, optionalObject } from '../schema/fields.ts';
import { Quantity } from '../values/quantity.ts';
import { controllerName, controllerParameters } from './admission-check.ts';
import { ALPHA_API_VERSION, customKind } from './header.ts';

export const MOST_EFFECTIVE_FLAVORS = 128;
export const MOST_FLAVOR_RESOURCES = 64;

const flavorName = objectName.describe('The ResourceFlavor.');

const FlavorCapacity = z.object({
  name: flavorName,
  resources: ResourceList.meta({ maxProperties: MOST_FLAVOR_RESOURCES }).describe(
    'How much there is of each resource. Of one that is not listed there is none.',
  ),
});
export type FlavorCapacity = z.infer<typeof FlavorCapacity>;

const CapacityProviderSpec = z.object({
  controllerName: controllerName.describe('The controller that writes the status. It cannot be changed.'),
  orchestratedFlavors: namedList(z.object({ name: flavorName }), 64)
    .min(1)
    .describe('The flavors that it speaks for. Any other in the status is ignored.'),
  parameters: controllerParameters,
});

export const CapacityProvider = customKind(ALPHA_API_VERSION, 'CapacityProvider', {
  spec: CapacityProviderSpec.default({ controllerName: '', orchestratedFlavors: [] }).describe(
    'Who reports, and on which flavors.',
  ),
  status: optionalObject({
    conditions: conditionList.describe(
      'The capacity counts only while CapacitySynchronized is True for the current generation.',
    ),
    capacity: optionalObject({
      flavors: namedList(FlavorCapacity, 64).min(1).describe('The capacity by flavor.'),
    }).describe('What there is now.'),
  }).describe('What the controller reports.'),
}).describe('A CapacityProvider is where a controller of your own reports how much of some flavors exists.');
export type CapacityProvider = z.infer<typeof CapacityProvider>;

const Contribution = z.object({
  name: objectName.min(1).describe('The CapacityProvider.'),
  effectiveCapacityMultiplier: Quantity.default(1).describe(
    'Its capacity is multiplied by this, such as "0.9" to leave headroom. It must not be negative.',
  ),
});

const DynamicQuotaOrchestratorSpec = z.object({
  capacityDiscovery: z
    .object({ providers: namedList(Contribution, 8).min(1).describe('Their capacities are added up.') })
    .describe('Where the capacity comes from.'),
  capacityDistribution: optionalObject({
    subtreeRootQuotaRef: z
      .object({
        kind: z.enum(['ClusterQueue', 'Cohort']).describe('Its kind.'),
        name: objectName.min(1).describe('Its name.'),
      })
      .describe('The queue, or the cohort with all below it, that shares the capacity in proportion to nominalQuota.'),
  }).describe('Who gets the capacity. If this is unset, it is only reported.'),
});

export const DynamicQuotaOrchestrator = customKind(ALPHA_API_VERSION, 'DynamicQuotaOrchestrator', {
  spec: DynamicQuotaOrchestratorSpec.default({ capacityDiscovery: { providers: [] } }).describe(
    'Whose capacity goes to whom.',
  ),
  status: optionalObject({
    conditions: conditionList.describe(
      'EffectiveCapacityComputed says whether the capacity is known, and Distributed whether the queues have it.',
    ),
    effectiveCapacity: optionalObject({
      flavors: namedList(FlavorCapacity, MOST_EFFECTIVE_FLAVORS).min(1).describe('The capacity by flavor.'),
    }).describe('The sum over the providers, after their multipliers. It is unset while one of them is not ready.'),
  }).describe('What was found, and whether it was handed out.'),
}).describe('A DynamicQuotaOrchestrator makes the quotas of some queues follow the capacity that exists.');
export type DynamicQuotaOrchestrator = z.infer<typeof DynamicQuotaOrchestrator>;
