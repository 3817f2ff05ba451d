// What one claim from a ResourceClaimTemplate is charged.
import { defined, NANOS_PER_UNIT, nanosToAmount } from '@sluice/api';
import type { Configuration, Device, ExactDeviceRequest, Quantity, ResourceClaimTemplate } from '@sluice/api';
import { addTo, larger, type Amounts } from '../base/amounts.ts';
import { CHARACTERS_PER_STEP } from './cel/budget.ts';
import { capacityUse, counterUse, named } from './consumption.ts';
import type { InventoryReader } from './inventory.ts';
import { firstUnmet, type DeviceDemand } from './matching.ts';
import type { Steps } from './tasks.ts';

export type Mapping = Configuration['resources']['deviceClassMappings'][number];
type Source = Mapping['sources'][number];

/** Why a claim cannot be charged. The message starts with the field of the template that is at fault. */
export class Unchargeable extends Error {}

/** What the Configuration says about devices. */
export interface DeviceSettings {
  readonly mappings: readonly Mapping[];
  readonly features: {
    readonly firstAvailable: boolean;
    /** Whether topology placement counts devices, and whether it then heeds their taints. */
    readonly placement: boolean;
    readonly taints: boolean;
  };
}

export interface ClaimContext extends DeviceSettings {
  readonly reader: InventoryReader;
  /**
   * Counts steps against the Workload's limit, and throws past it. Work counts even if its result was cached, so that a
   * Workload's fate does not depend on others. Work that several requests have `shared` counts once.
   */
  count(this: void, path: string, steps: number, shared?: object): void;
}

const REQUEST_STEPS = 25;
/** What it takes to read one device's counter or capacity. */
const USE_STEPS = 10;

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
export function* claimCharges(template: ResourceClaimTemplate, context: ClaimContext): Steps<Amounts> {
  const requests = chargedRequests(template, context);
  const charges = new Map<string, bigint>();
  for (const request of requests) {
    context.count(request.path, REQUEST_STEPS);
    yield REQUEST_STEPS;
    for (const { name, sources } of mappingsFor(request, context)) {
      let each = sources.length > 0 ? 0n : NANOS_PER_UNIT;
      for (const source of sources) each += yield* largestUse(request, source, context);
      addTo(charges, name, nanosToAmount(name, each * BigInt(request.count)));
    }
  }
  yield* checkSelectors(requests, context);
  return charges;
}

function chargedRequests({ spec }: ResourceClaimTemplate, settings: DeviceSettings): Request[] {
  return (spec.spec.devices.requests ?? []).flatMap(({ exactly, firstAvailable }, index) => {
    const at = `spec.spec.devices.requests[${index}]`;
    if (!exactly) return [commonRequest(firstAvailable ?? [], `${at}.firstAvailable`, settings)];
    return exactly.adminAccess ? [] : [countedRequest(exactly, `${at}.exactly`)];
  });
}

function countedRequest(spec: ExactDeviceRequest, path: string): Request {
  if ((spec.allocationMode || 'ExactCount') !== 'ExactCount')
    throw new Unchargeable(`${path}.allocationMode: must be ExactCount, so that its charge is known ahead`);
  return { path, spec, count: Math.max(1, spec.count ?? 1) };
}

/** kube-scheduler chooses among the alternatives later, so all must cost the same. None has to match a device yet. */
function commonRequest(alternatives: readonly ExactDeviceRequest[], at: string, settings: DeviceSettings): Request {
  if (!settings.features.firstAvailable)
    throw new Unchargeable(`${at}: needs the feature gate KueueDRAIntegrationPrioritizedList`);
  const [first, ...others] = alternatives.map((spec, index) => {
    const request = countedRequest(spec, `${at}[${index}]`);
    const [mapping] = mappingsFor(request, settings);
    if (mapping?.sources.length)
      throw new Unchargeable(
        `${request.path}.deviceClassName: ${spec.deviceClassName} is charged by amount, not by count`,
      );
    return { ...request, resource: mapping?.name };
  });
  if (!first) throw new Unchargeable(`${at}: is empty`);
  for (const { path, count, resource } of others) {
    if (count !== first.count)
      throw new Unchargeable(`${path}.count: must be ${first.count}, as for the first alternative`);
    if (resource !== first.resource)
      throw new Unchargeable(
        `${path}.deviceClassName: must be mapped to ${first.resource}, as for the first alternative`,
      );
  }
  return { ...first, spec: { deviceClassName: first.spec.deviceClassName } };
}

function mappingsFor({ path, spec: { deviceClassName } }: Request, { mappings }: DeviceSettings): Mapping[] {
  const own = mappingsOf(deviceClassName, mappings);
  if (own.length > 0) return own;
  throw new Unchargeable(`${path}.deviceClassName: ${deviceClassName} is not in resources.deviceClassMappings`);
}

function* checkSelectors(all: readonly Request[], context: ClaimContext): Steps {
  const requests = all.filter(({ spec }) => spec.selectors?.length);
  const demands: DeviceDemand<Device>[] = [];
  let wanted = 0;
  for (const request of requests) {
    const candidates = yield* matching(request, context);
    // A request may have to pass over every device that those before it have taken.
    const steps = Math.min(candidates.length, (wanted += request.count));
    context.count(request.path, steps);
    yield steps;
    demands.push({ count: request.count, candidates });
  }
  const unmet = requests[firstUnmet(demands)];
  if (unmet) throw new Unchargeable(`${unmet.path}: needs more devices than the claim's other requests leave`);
}

const locatedSelectors = (selectors: ExactDeviceRequest['selectors'], prefix: string): LocatedSelector[] =>
  (selectors ?? []).flatMap(({ cel }, index) =>
    cel ? [[`${prefix}.selectors[${index}]`, cel.expression] as const] : [],
  );

/** The devices that satisfy a request, of which there must be enough. */
function* matching({ path, spec, count }: Request, context: ClaimContext, source?: Source): Steps<readonly Device[]> {
  const { reader } = context;
  const { deviceClassName } = spec;
  const deviceClass = reader.deviceClass(deviceClassName);
  if (!deviceClass) throw new Unchargeable(`${path}.deviceClassName: DeviceClass ${deviceClassName} does not exist`);
  const { driver, deviceSelector } = source?.counter ?? source?.capacity ?? {};
  const selectors: LocatedSelector[] = [
    ...(deviceSelector ? [[`${path}: its mapping's deviceSelector`, deviceSelector.cel.expression] as const] : []),
    ...locatedSelectors(deviceClass.spec.selectors, `${path}: DeviceClass ${deviceClassName}, spec`),
    ...locatedSelectors(spec.selectors, path),
  ];
  const expressions = selectors.map(([, expression]) => expression);
  const reading = Math.ceil(expressions.reduce((sum, { length }) => sum + length, 0) / CHARACTERS_PER_STEP);
  yield reading;
  const search = reader.search({ driver, expressions });
  const { fault, devices, steps } = yield* search.find();
  context.count(path, reading);
  context.count(path, steps, search);
  if (fault) throw new Unchargeable(`${selectors[fault.at]![0]}: ${fault.message}`);
  if (devices.length >= count) return devices;
  const of = driver ? ` of driver ${driver}` : '';
  throw new Unchargeable(
    `${path}: has a count of ${count}, and the usable devices${of} that match number ${devices.length}`,
  );
}

/** Whether any of some devices has a counter or capacity, and the most that one would use of it. */
interface Use {
  readonly isOffered: boolean;
  readonly largest: bigint | undefined;
}

/** By the devices that match, and by what is asked of them. */
const knownUses = new WeakMap<readonly Device[], Map<string, Use>>();

function* useAmong(devices: readonly Device[], source: Source, asked: Quantity | undefined): Steps<Use> {
  const { name, driver } = settingsOf(source);
  const key = JSON.stringify([!source.counter, name, asked]);
  const known = knownUses.get(devices)?.get(key);
  if (known) return known;
  let isOffered = false;
  let largest: bigint | undefined;
  for (const device of devices) {
    yield USE_STEPS;
    const capacity = source.counter ? undefined : named(device.capacity, name, driver);
    const use = source.counter ? counterUse(device, name) : capacity && capacityUse(capacity, asked);
    isOffered ||= capacity !== undefined;
    if (use !== undefined) largest = larger(largest ?? 0n, use);
  }
  const use = { isOffered, largest };
  knownUses.set(devices, (knownUses.get(devices) ?? new Map<string, Use>()).set(key, use));
  return use;
}

/** Any matching device may be allocated, so the charge is for the one that would use most. */
function* largestUse(request: Request, source: Source, context: ClaimContext): Steps<bigint> {
  const devices = yield* matching(request, context, source);
  const { name, driver } = settingsOf(source);
  const asked = source.counter ? undefined : named(request.spec.capacity?.requests, name, driver);
  context.count(request.path, USE_STEPS * devices.length);
  const { isOffered, largest } = yield* useAmong(devices, source, asked);
  if (largest !== undefined) return largest;
  const lack = isOffered ? `can give ${asked ?? 'its default'} of` : 'has';
  const problem = source.counter ? `consumes the counter ${name}` : `${lack} the capacity ${name}`;
  throw new Unchargeable(`${request.path}: no matching device ${problem}`);
}
