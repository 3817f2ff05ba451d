// The alpha kinds behind the feature gate DynamicQuotaOrchestration.
import { z } from 'zod';
import { conditionList } from '../kubernetes/conditions.ts';
import { ResourceList } from '../kubernetes/pod-template.ts';
import { keyedList, objectName, rules, text, UNSTORED_DEFAULT } from '../schema/fields.ts';
import { Quantity } from '../values/quantity.ts';
import { controllerParameters } from './admission-check.ts';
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
  controllerName: text(253)
    .min(1)
    .meta(rules({ 'controllerName is immutable': 'self == oldSelf' }))
    .describe('The controller that writes the status. It cannot be changed.'),
  orchestratedFlavors: keyedList(z.object({ name: flavorName }), 'name')
    .min(1)
    .max(64)
    .describe('The flavors that it speaks for. Any other in the status is ignored.'),
  parameters: controllerParameters,
});

export const CapacityProvider = customKind(ALPHA_API_VERSION, 'CapacityProvider', {
  spec: CapacityProviderSpec.default({ controllerName: '', orchestratedFlavors: [] })
    .meta(UNSTORED_DEFAULT)
    .describe('Who reports, and on which flavors.'),
  status: z
    .object({
      conditions: conditionList.describe(
        'The capacity counts only while CapacitySynchronized is True for the current generation.',
      ),
      capacity: z
        .object({ flavors: keyedList(FlavorCapacity, 'name').min(1).max(64).describe('The capacity by flavor.') })
        .optional()
        .describe('What there is now.'),
    })
    .optional()
    .describe('What the controller reports.'),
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
    .object({ providers: keyedList(Contribution, 'name').min(1).max(8).describe('Their capacities are added up.') })
    .describe('Where the capacity comes from.'),
  capacityDistribution: z
    .object({
      subtreeRootQuotaRef: z
        .object({
          kind: z.enum(['ClusterQueue', 'Cohort']).describe('Its kind.'),
          name: objectName.min(1).describe('Its name.'),
        })
        .describe(
          'The queue, or the cohort with all below it, that shares the capacity in proportion to nominalQuota.',
        ),
    })
    .optional()
    .describe('Who gets the capacity. If this is unset, it is only reported.'),
});

export const DynamicQuotaOrchestrator = customKind(ALPHA_API_VERSION, 'DynamicQuotaOrchestrator', {
  spec: DynamicQuotaOrchestratorSpec.default({ capacityDiscovery: { providers: [] } })
    .meta(UNSTORED_DEFAULT)
    .describe('Whose capacity goes to whom.'),
  status: z
    .object({
      conditions: conditionList.describe(
        'EffectiveCapacityComputed says whether the capacity is known, and Distributed whether the queues have it.',
      ),
      effectiveCapacity: z
        .object({
          flavors: keyedList(FlavorCapacity, 'name')
            .min(1)
            .max(MOST_EFFECTIVE_FLAVORS)
            .describe('The capacity by flavor.'),
        })
        .optional()
        .describe('The sum over the providers, after their multipliers. It is unset while one of them is not ready.'),
    })
    .optional()
    .describe('What was found, and whether it was handed out.'),
}).describe('A DynamicQuotaOrchestrator makes the quotas of some queues follow the capacity that exists.');
export type DynamicQuotaOrchestrator = z.infer<typeof DynamicQuotaOrchestrator>;
