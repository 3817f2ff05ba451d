// What an orchestrator's providers add up to.
import {
  findCondition,
  MOST_EFFECTIVE_FLAVORS,
  MOST_FLAVOR_RESOURCES,
  NANOS_PER_UNIT,
  parseQuantity,
} from '@sluice/api';
import type { CapacityProvider, Condition, DynamicQuotaOrchestrator } from '@sluice/api';
import { addTo, nanosOf, type Amounts } from '../../base/amounts.ts';
import { getOrCreate } from '../../base/maps.ts';

/** By flavor, in billionths. */
export type Capacity = ReadonlyMap<string, Amounts>;

/** The reason and message of a condition that is False. */
export type Failure = Pick<Condition, 'reason' | 'message'>;

export const failure = (reason: string, message: string): Failure => ({ reason, message });
export const isFailure = (value: object): value is Failure => 'reason' in value;

function isSynchronized(provider: CapacityProvider): boolean {
  const { status, observedGeneration } = findCondition(provider, 'CapacitySynchronized') ?? {};
  return status === 'True' && observedGeneration === provider.metadata.generation;
}

export function capacityOf(
  { spec }: DynamicQuotaOrchestrator,
  providers: ReadonlyMap<string, CapacityProvider>,
): Capacity | Failure {
  const capacity = new Map<string, Map<string, bigint>>();
  for (const [index, { name, effectiveCapacityMultiplier }] of spec.capacityDiscovery.providers.entries()) {
    const at = `spec.capacityDiscovery.providers[${index}]`;
    const provider = providers.get(name);
    const multiplier = parseQuantity(effectiveCapacityMultiplier);
    if (multiplier < 0n) return failure('Misconfigured', `${at}.effectiveCapacityMultiplier: must not be negative`);
    if (!provider) return failure('Misconfigured', `${at}.name: CapacityProvider ${name} does not exist`);
    if (!isSynchronized(provider)) {
      const message = `CapacityProvider ${name} lacks CapacitySynchronized=True for generation ${provider.metadata.generation}`;
      return failure('ProviderNotReady', message);
    }
    for (const { name: flavor } of provider.spec.orchestratedFlavors) {
      const totals = getOrCreate(capacity, flavor, () => new Map());
      const reported = provider.status?.capacity?.flavors.find((other) => other.name === flavor);
      for (const [resource, nanos] of nanosOf(reported?.resources)) {
        if (nanos < 0n) return failed(`CapacityProvider ${name} reports a negative amount of ${resource} in ${flavor}`);
        addTo(totals, resource, (nanos * multiplier) / NANOS_PER_UNIT);
      }
      if (totals.size > MOST_FLAVOR_RESOURCES)
        return failed(`${flavor} has more than ${MOST_FLAVOR_RESOURCES} resources`);
    }
  }
  if (capacity.size === 0) return failure('Misconfigured', 'spec.capacityDiscovery.providers: they name no flavor');
  return capacity.size > MOST_EFFECTIVE_FLAVORS
    ? failed(`There are more than ${MOST_EFFECTIVE_FLAVORS} flavors`)
    : capacity;
}

const failed = (message: string): Failure => failure('AggregationFailed', message);
