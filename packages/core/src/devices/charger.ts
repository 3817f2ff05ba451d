import { InputError, nanosToAmount, type Configuration, type FieldError } from '@sluice/api';
import { addTo } from '../base/amounts.ts';
import type { Charger, PodToCharge, ExtraCharge } from '../scheduler/model/charger.ts';
import { causeOf, compileSelector } from './cel/selector.ts';
import { claimCharges, mappingsOf, Unchargeable, type Mapping } from './claims.ts';
import { DEVICES_UNRESOLVED } from '../controllers/workloads/devices.ts';
import { Inventory, type Reading } from './inventory.ts';

interface Bill extends ExtraCharge {
  readonly added: Map<string, bigint>;
  readonly replaced: string[];
  readonly refusals: FieldError[];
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
    const reading = this.inventory.read();
    const bill: Bill = { added: new Map(), replaced: [], refusals: [], topics: reading.topics };
    for (const [index, { resourceClaimTemplateName }] of (pod.spec.resourceClaims ?? []).entries()) {
      const message = this.#chargeClaim(resourceClaimTemplateName, pod.namespace, reading, bill);
      if (message) bill.refusals.push({ path: `${pod.path}.resourceClaims[${index}]`, message });
    }
    for (const [resource, nanos] of this.#isEnabled ? pod.requests : []) {
      const message = resource.includes('/') && this.#chargeExtended(resource, nanos, reading, bill);
      if (message) bill.refusals.push({ path: pod.path, message });
    }
    return bill;
  }

  forget(topic: string): void {
    this.inventory.forget(topic);
  }

  /** Returns what is wrong, if anything is. */
  #chargeClaim(name: string | undefined, namespace: string, reading: Reading, bill: Bill): string | undefined {
    if (!this.#isEnabled) return 'needs the feature gate KueueDRAIntegration';
    if (!name) return 'must have a resourceClaimTemplateName, since a claim that Pods share has no charge for each';
    const template = reading.template(namespace, name);
    if (!template) return `ResourceClaimTemplate ${name} does not exist`;
    try {
      for (const [resource, amount] of claimCharges(template, this.#mappings, reading))
        addTo(bill.added, resource, amount);
      return undefined;
    } catch (error) {
      if (!(error instanceof Unchargeable)) throw error;
      return `ResourceClaimTemplate ${name}, ${error.message}`;
    }
  }

  #chargeExtended(resource: string, nanos: bigint, reading: Reading, bill: Bill): string | undefined {
    const deviceClass = reading.classBehind(resource)?.metadata.name;
    if (deviceClass === undefined) return undefined;
    if (nanos % 1_000_000_000n !== 0n) return `${resource} must be a whole number of devices of class ${deviceClass}`;
    const [mapping] = mappingsOf(deviceClass, this.#mappings);
    if (!mapping) return undefined;
    if (mapping.sources.length > 0 && nanos > 0n) {
      return `${resource} counts devices of class ${deviceClass}, which is charged by amount; use a ResourceClaimTemplate`;
    }
    bill.replaced.push(resource);
    if (nanos > 0n) addTo(bill.added, mapping.name, nanosToAmount(mapping.name, nanos));
    return undefined;
  }
}

function checkSelectors({ sources }: Mapping, index: number): void {
  for (const [position, { counter, capacity }] of sources.entries()) {
    try {
      compileSelector((counter ?? capacity)!.deviceSelector.cel.expression);
    } catch (error) {
      const path = `resources.deviceClassMappings[${index}].sources[${position}].${counter ? 'counter' : 'capacity'}`;
      throw new InputError(`${path}.deviceSelector.cel.expression: does not compile: ${causeOf(error)}`);
    }
  }
}
