import { InputError, NANOS_PER_UNIT, nanosToAmount, type Configuration, type FieldError } from '@sluice/api';
import { addTo } from '../base/amounts.ts';
import { DEVICES_UNRESOLVED, type Charger, type ExtraCharge, type PodToCharge } from '../scheduler/model/charger.ts';
import type { DeviceSupplies } from '../scheduler/topology/nodes/devices.ts';
import { causeOf, compileSelector } from './cel/selector.ts';
import { mappingsOf, settingsOf, type Mapping } from './claims.ts';
import type { ClaimResults } from './evaluation.ts';
import type { DeviceObject, InventoryReader } from './inventory.ts';
import { WorkloadClaims } from './workload-claims.ts';

interface MutableCharge extends ExtraCharge {
  readonly added: Map<string, bigint>;
  readonly nodeNeeds: Map<string, bigint>;
  readonly replaced: string[];
  readonly errors: FieldError[];
}

/**
 * Charges Pods for the devices that they get through Dynamic Resource Allocation. Evaluating a selector on every device
 * takes long, so a caller that must stay responsive passes `onWork`, and then calls `work` until the charger `isIdle`.
 * Without it, each call does all the work that it causes.
 */
export class DeviceCharger implements Charger {
  readonly reason = DEVICES_UNRESOLVED;
  readonly #claims: WorkloadClaims;
  readonly #mappings: readonly Mapping[];
  readonly #isEnabled: boolean;
  readonly #countsForPlacement: boolean;
  readonly #onWork: (() => void) | undefined;

  /** Throws `InputError` if a selector in the Configuration does not compile. */
  constructor({ resources, featureGates }: Configuration, onWork?: () => void) {
    this.#mappings = resources.deviceClassMappings;
    this.#isEnabled = featureGates.KueueDRAIntegration;
    this.#mappings.forEach(checkSelectors);
    this.#countsForPlacement = featureGates.KueueDRADeviceFeasibility;
    const features = {
      firstAvailable: featureGates.KueueDRAIntegrationPrioritizedList,
      placement: this.#countsForPlacement,
      taints: featureGates.KueueDRAIntegrationDeviceTaints,
    };
    this.#claims = new WorkloadClaims({ mappings: this.#mappings, features });
    this.#onWork = onWork;
  }

  get supplies(): DeviceSupplies {
    return this.#claims.inventory.supplies;
  }

  get isIdle(): boolean {
    return this.#claims.isIdle;
  }

  /** Whether some Workload has no charge only because the work on it is not done. */
  get hasPending(): boolean {
    return this.#claims.hasPending;
  }

  /** Takes the newest version of an object, or the last of a deleted one. Returns the dependencies that have changed. */
  set(object: DeviceObject, exists: boolean): string[] {
    this.#claims.set(object, exists);
    this.#arrangeWork();
    return this.#claims.takeChanged();
  }

  /** Works for about a millisecond at most. Returns the dependencies that have changed. */
  work(): string[] {
    this.#claims.work();
    return this.#claims.takeChanged();
  }

  charge(pods: readonly PodToCharge[], namespace: string): ExtraCharge[] {
    const dependencies = new Set<string>();
    const reader = this.#claims.inventory.read(namespace, (key) => dependencies.add(key));
    const templates = new Set(
      pods.flatMap(({ spec }) => spec.resourceClaims ?? []).flatMap((claim) => claim.resourceClaimTemplateName || []),
    );
    const requested = this.#countsForPlacement ? pods.flatMap(({ requests }) => [...requests.keys()]) : [];
    const extendedResources = [...new Set(requested)].filter(
      (resource) => resource.includes('/') && reader.classOfExtendedResource(resource),
    );
    const hasDevices = this.#isEnabled && templates.size + extendedResources.length > 0;
    const claims = hasDevices
      ? this.#claims.of(namespace, { templates: [...templates], extendedResources })
      : undefined;
    if (claims) dependencies.add(claims.key);
    this.#arrangeWork();
    // The work was for these Pods alone, so nothing else has to be charged again.
    if (!this.#onWork) this.#claims.takeChanged();
    return pods.map((pod) => {
      const charge: MutableCharge = { added: new Map(), nodeNeeds: new Map(), replaced: [], errors: [], dependencies };
      for (const [index, { resourceClaimTemplateName }] of (pod.spec.resourceClaims ?? []).entries()) {
        const message = this.#chargeClaim(resourceClaimTemplateName, claims?.results, charge);
        if (message) charge.errors.push({ path: `${pod.path}.resourceClaims[${index}]`, message });
      }
      for (const [resource, nanos] of this.#isEnabled ? pod.requests : []) {
        const message = resource.includes('/') && this.#chargeExtended(resource, nanos, reader, charge);
        if (message) charge.errors.push({ path: pod.path, message });
      }
      for (const resource of extendedResources) {
        const count = nanosToAmount(resource, pod.requests.get(resource) ?? 0n);
        const message = count > 0n && addResult(resource, resource, count, claims?.results, charge);
        if (message) charge.errors.push({ path: pod.path, message });
      }
      return charge;
    });
  }

  forget(dependency: string): void {
    this.#claims.forget(dependency);
  }

  #arrangeWork(): void {
    if (this.#onWork && !this.isIdle) return this.#onWork();
    while (!this.isIdle) this.#claims.work();
  }

  /** Adds a claim to `charge`, or returns why it cannot. */
  #chargeClaim(name: string | undefined, results: ClaimResults | undefined, charge: MutableCharge): string | undefined {
    if (!this.#isEnabled) return 'needs the feature gate KueueDRAIntegration';
    if (!name) return 'must have a resourceClaimTemplateName, since a claim that Pods share has no charge for each';
    return addResult(name, `ResourceClaimTemplate ${name}`, 1n, results, charge);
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

/** Adds what was worked out for a template or an extended resource to `charge`, or returns why it cannot. */
function addResult(
  name: string,
  subject: string,
  times: bigint,
  results: ClaimResults | undefined,
  charge: MutableCharge,
): string | undefined {
  if (!results) return `${subject} is still being compared with the cluster's devices`;
  const result = results.get(name);
  // It has no result if an earlier claim has reached the Workload's limit, and that one says so.
  if (!result) return undefined;
  for (const [resource, amount] of result.nodeNeeds) addTo(charge.nodeNeeds, resource, amount * times);
  if (typeof result.charge === 'string') return result.charge;
  for (const [resource, amount] of result.charge) addTo(charge.added, resource, amount * times);
  return undefined;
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
