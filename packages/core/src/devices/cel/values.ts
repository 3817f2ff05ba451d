// A device as Kubernetes shows it to a selector, and the values that selectors work with.
import { parseQuantity, type Device, type Quantity } from '@sluice/api';
import SemVer from 'semver/classes/semver.js';

export class CelQuantity {
  readonly nanos: bigint;

  constructor(nanos: bigint) {
    this.nanos = nanos;
  }

  get identity(): bigint {
    return this.nanos;
  }
}

/** Parsed when it is first compared, since most selectors look at no version. */
export class CelVersion {
  readonly #text: string;
  #parsed: SemVer | undefined;

  constructor(text: string) {
    this.#text = text;
  }

  get parsed(): SemVer {
    return (this.#parsed ??= new SemVer(this.#text));
  }

  get identity(): string {
    return this.parsed.version;
  }
}

export class CelUrl {
  readonly identity: string;
  readonly parts: Readonly<Record<'Scheme' | 'Host' | 'Hostname' | 'Port' | 'EscapedPath', string>>;
  readonly query: string;

  constructor(text: string, parts: CelUrl['parts'], query: string) {
    this.identity = text;
    this.parts = parts;
    this.query = query;
  }
}

type ByDomain<Value> = Map<string, Map<string, Value>>;

const NO_FIELDS = new Map<string, never>();

function getOrEmpty(this: ByDomain<unknown>, domain: string): unknown {
  return Map.prototype.get.call(this, domain) ?? NO_FIELDS;
}

/** For `in`, which must not find the domains that merely read as empty. */
export const withoutDefault = (value: unknown): unknown => (value instanceof Map ? new Map(value) : value);

/** A name with no domain lies in the driver's. */
export function splitName(name: string, driver: string): [domain: string, name: string] {
  const slash = name.indexOf('/');
  return slash < 0 ? [driver, name] : [name.slice(0, slash), name.slice(slash + 1)];
}

function byDomain<Field, Value>(
  fields: Record<string, Field> | undefined,
  driver: string,
  valueOf: (field: Field) => Value,
): ByDomain<Value> {
  const domains: ByDomain<Value> = new Map();
  for (const [qualified, field] of Object.entries(fields ?? {})) {
    const [domain, name] = splitName(qualified, driver);
    domains.set(domain, (domains.get(domain) ?? new Map<string, Value>()).set(name, valueOf(field)));
  }
  // An unknown domain reads as empty. The library takes no subclass of Map for a map.
  return Object.assign(domains, { get: getOrEmpty });
}

function attributeOf(attribute: NonNullable<Device['attributes']>[string]): unknown {
  const { int, bool, string, version, ints, bools, strings, versions } = attribute;
  const list = ints?.map(BigInt) ?? versions?.map((text) => new CelVersion(text)) ?? strings ?? bools;
  if (list) return list;
  if (int !== undefined) return BigInt(int);
  return version === undefined ? (string ?? bool) : new CelVersion(version);
}

const capacityOf = ({ value }: { value: Quantity }): CelQuantity => new CelQuantity(parseQuantity(value));

/** Its maps are built for each selector and dropped, so the cluster's devices are held only once. */
export class CelDevice {
  readonly driver: string;
  readonly #device: Device;
  #attributes: ByDomain<unknown> | undefined;
  #capacity: ByDomain<CelQuantity> | undefined;

  constructor(driver: string, device: Device) {
    this.driver = driver;
    this.#device = device;
  }

  get attributes(): ByDomain<unknown> {
    return (this.#attributes ??= byDomain(this.#device.attributes, this.driver, attributeOf));
  }

  get capacity(): ByDomain<CelQuantity> {
    return (this.#capacity ??= byDomain(this.#device.capacity, this.driver, capacityOf));
  }

  get allowMultipleAllocations(): boolean {
    return this.#device.allowMultipleAllocations ?? false;
  }
}
