import { InputError, NANOS_PER_UNIT, nanosToAmount, type Configuration, type FieldError } from '@sluice/api';
import { addTo } from '../base/amounts.ts';
import { DEVICES_UNRESOLVED, type Charger, type ExtraCharge, type PodToCharge } from '../scheduler/model/charger.ts';
import { causeOf, compileSelector } from './cel/selector.ts';
import { claimCharges, mappingsOf, settingsOf, Unchargeable, type Mapping } from './claims.ts';
import { Inventory, type InventoryReader } from './inventory.ts';

interface MutableCharge extends ExtraCharge {
  readonly added: Map<string, bigint>;
  readonly replaced: string[];
  readonly errors: FieldError[];
}

/** Charges Pods for the devices that they get through Dynamic Resource Allocation. */
export class DeviceCharger implements Charger {
  readonly reason = DEVICES_UNRESOLVED;
  readonly inventory = new Inventory();
  readonly #mappings: readonly Mapping[];
  readonly #isEnabled: boolean;

  /** Throws `InputError` if a selector in the Configuration does not compile. */
  constructor({ resources, featureGates }: Configuration) {
    this.#mappings = resources.deviceClassMappings;
    this.#isEnabled = featureGates.KueueDRAIntegration;
    this.#mappings.forEach(checkSelectors);
  }

  charge(pod: PodToCharge): ExtraCharge {
    const reader = this.inventory.read();
    const charge: MutableCharge = { added: new Map(), replaced: [], errors: [], dependencies: reader.dependencies };
    for (const [index, { resourceClaimTemplateName }] of (pod.spec.resourceClaims ?? []).entries()) {
      const message = this.#chargeClaim(resourceClaimTemplateName, pod.namespace, reader, charge);
      if (message) charge.errors.push({ path: `${pod.path}.resourceClaims[${index}]`, message });
    }
    for (const [resource, nanos] of this.#isEnabled ? pod.requests : []) {
      const message = resource.includes('/') && this.#chargeExtended(resource, nanos, reader, charge);
      if (message) charge.errors.push({ path: pod.path, message });
    }
    return charge;
  }

  forget(dependency: string): void {
    this.inventory.forget(dependency);
  }

  /** Adds a claim to `charge`, or returns why it cannot. */
  #chargeClaim(
    name: string | undefined,
    namespace: string,
    reader: InventoryReader,
    charge: MutableCharge,
  ): string | undefined {
    if (!this.#isEnabled) return 'needs the feature gate KueueDRAIntegration';
    if (!name) return 'must have a resourceClaimTemplateName, since a claim that Pods share has no charge for each';
    const template = reader.template(namespace, name);
    if (!template) return `ResourceClaimTemplate ${name} does not exist`;
    try {
      for (const [resource, amount] of claimCharges(template, this.#mappings, reader))
        addTo(charge.added, resource, amount);
      return undefined;
    } catch (error) {
      if (!(error instanceof Unchargeable)) throw error;
      return `ResourceClaimTemplate ${name}, ${error.message}`;
    }
  }

  #chargeExtended(resource: string, nanos: bigint, reader: InventoryReader, charge: MutableCharge): string | undefined {
    const deviceClass = reader.classOfExtendedResource(resource)?.metadata.name;
    if (deviceClass === undefined) return undefined;
    if (nanos % NANOS_PER_UNIT !== 0n) return `${resource} must be a whole number of devices of class ${deviceClass}`;
    const [mapping] = mappingsOf(deviceClass, this.#mappings);
    if (!mapping) return undefined;
    if (mapping.sources.length > 0 && nanos > 0n) {
      return `${resource} counts devices of class ${deviceClass}, which is charged by amount; use a ResourceClaimTemplate`;
    }
    charge.replaced.push(resource);
    if (nanos > 0n) addTo(charge.added, mapping.name, nanosToAmount(mapping.name, nanos));
    return undefined;
  }
}

function checkSelectors({ sources }: Mapping, index: number): void {
  for (const [position, source] of sources.entries()) {
    const { expression } = settingsOf(source).deviceSelector.cel;
    try {
      compileSelector(expression);
    } catch (error) {
      const path = `resources.deviceClassMappings[${index}].sources[${position}].${source.counter ? 'counter' : 'capacity'}`;
      throw new InputError(`${path}.deviceSelector.cel.expression: does not compile: ${causeOf(error)}`);
    }
  }
}
