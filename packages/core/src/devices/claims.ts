// What one claim from a ResourceClaimTemplate is charged.
import { defined, NANOS_PER_UNIT, nanosToAmount } from '@sluice/api';
import type { Configuration, Device, ExactDeviceRequest, ResourceClaimTemplate } from '@sluice/api';
import { addTo, larger, type Amounts } from '../base/amounts.ts';
import { capacityUse, counterUse, named } from './consumption.ts';
import type { InventoryReader } from './inventory.ts';
import { firstUnmet, type DeviceDemand } from './matching.ts';

export type Mapping = Configuration['resources']['deviceClassMappings'][number];
type Source = Mapping['sources'][number];

/** Why a claim cannot be charged. The message starts with the field of the template that is at fault. */
export class Unchargeable extends Error {}

interface Request {
  readonly path: string;
  readonly spec: ExactDeviceRequest;
  readonly count: number;
}

/** A selector, and where it was written. */
type LocatedSelector = readonly [where: string, expression: string];

/** A source has exactly one of `counter` and `capacity`. */
export const settingsOf = ({ counter, capacity }: Source): NonNullable<Source['counter']> =>
  defined(counter ?? capacity, 'A device source has neither counter nor capacity');

export const mappingsOf = (deviceClass: string, mappings: readonly Mapping[]): Mapping[] =>
  mappings.filter(({ deviceClassNames }) => deviceClassNames.includes(deviceClass));

/** Throws `Unchargeable`. */
export function claimCharges(
  template: ResourceClaimTemplate,
  mappings: readonly Mapping[],
  reader: InventoryReader,
): Amounts {
  const requests = chargedRequests(template);
  const charges = new Map<string, bigint>();
  for (const request of requests) {
    const { deviceClassName } = request.spec;
    const own = mappingsOf(deviceClassName, mappings);
    if (own.length === 0) {
      throw new Unchargeable(
        `${request.path}.deviceClassName: ${deviceClassName} is not in resources.deviceClassMappings`,
      );
    }
    for (const { name, sources } of own) {
      const uses = sources.map((source) => largestUse(request, source, reader));
      const each = uses.length > 0 ? uses.reduce((a, b) => a + b) : NANOS_PER_UNIT;
      addTo(charges, name, nanosToAmount(name, each * BigInt(request.count)));
    }
  }
  checkSelectors(requests, reader);
  return charges;
}

function chargedRequests({ spec }: ResourceClaimTemplate): Request[] {
  return (spec.spec.devices.requests ?? []).flatMap(({ exactly }, index) => {
    const at = `spec.spec.devices.requests[${index}]`;
    if (!exactly) throw new Unchargeable(`${at}.firstAvailable: is not supported, as its charge is not known ahead`);
    if (exactly.adminAccess) return [];
    if ((exactly.allocationMode || 'ExactCount') !== 'ExactCount') {
      throw new Unchargeable(`${at}.exactly.allocationMode: must be ExactCount, so that its charge is known ahead`);
    }
    return [{ path: `${at}.exactly`, spec: exactly, count: Math.max(1, exactly.count ?? 1) }];
  });
}

function checkSelectors(all: readonly Request[], reader: InventoryReader): void {
  const requests = all.filter(({ spec }) => spec.selectors?.length);
  const demands = requests.map((request): DeviceDemand<Device> => ({
    ...request,
    candidates: matching(request, reader),
  }));
  const unmet = requests[firstUnmet(demands)];
  if (unmet) throw new Unchargeable(`${unmet.path}: needs more devices than the claim's other requests leave`);
}

const locatedSelectors = (selectors: ExactDeviceRequest['selectors'], prefix: string): LocatedSelector[] =>
  (selectors ?? []).flatMap(({ cel }, index) =>
    cel ? [[`${prefix}.selectors[${index}]`, cel.expression] as const] : [],
  );

/** The devices that satisfy a request, of which there must be enough. */
function matching({ path, spec, count }: Request, reader: InventoryReader, source?: Source): readonly Device[] {
  const { deviceClassName } = spec;
  const deviceClass = reader.deviceClass(deviceClassName);
  if (!deviceClass) throw new Unchargeable(`${path}.deviceClassName: DeviceClass ${deviceClassName} does not exist`);
  const { driver, deviceSelector } = source?.counter ?? source?.capacity ?? {};
  const selectors: LocatedSelector[] = [
    ...(deviceSelector ? [[`${path}: its mapping's deviceSelector`, deviceSelector.cel.expression] as const] : []),
    ...locatedSelectors(deviceClass.spec.selectors, `${path}: DeviceClass ${deviceClassName}, spec`),
    ...locatedSelectors(spec.selectors, path),
  ];
  const { fault, devices } = reader.search({ driver, expressions: selectors.map(([, expression]) => expression) });
  if (fault) throw new Unchargeable(`${selectors[fault.at]![0]}: ${fault.message}`);
  if (devices.length >= count) return devices;
  const of = driver ? ` of driver ${driver}` : '';
  throw new Unchargeable(
    `${path}: has a count of ${count}, and the usable devices${of} that match number ${devices.length}`,
  );
}

/** Any matching device may be allocated, so the charge is for the one that would use most. */
function largestUse(request: Request, source: Source, reader: InventoryReader): bigint {
  const devices = matching(request, reader, source);
  const { name, driver } = settingsOf(source);
  const largest = <T>(items: readonly T[], useOf: (item: T) => bigint | undefined, problem: string): bigint => {
    const known = items.map(useOf).filter((use) => use !== undefined);
    if (known.length === 0) throw new Unchargeable(`${request.path}: no matching device ${problem}`);
    return known.reduce(larger, 0n);
  };
  if (source.counter) return largest(devices, (device) => counterUse(device, name), `consumes the counter ${name}`);
  const asked = named(request.spec.capacity?.requests, name, driver);
  const capacities = devices.flatMap(({ capacity }) => named(capacity, name, driver) ?? []);
  const problem = capacities.length > 0 ? `can give ${asked ?? 'its default'} of` : 'has';
  return largest(capacities, (capacity) => capacityUse(capacity, asked), `${problem} the capacity ${name}`);
}
