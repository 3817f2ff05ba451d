// How much of a counter or a capacity one device would use, in billionths.
import { parseQuantity, type Device, type DeviceCapacity, type Quantity } from '@sluice/api';
import { larger } from '../base/amounts.ts';
import { splitName } from './cel/values.ts';

export function counterUse({ consumesCounters = [] }: Device, name: string): bigint | undefined {
  const entries = consumesCounters.flatMap(({ counters = {} }) => Object.entries(counters));
  const values = entries.filter(([key]) => key === name).map(([, { value }]) => parseQuantity(value));
  return values.length > 0 ? values.reduce(larger, 0n) : undefined;
}

/** The entry of that name, whether either side spells out the driver's domain or not. */
export function named<T>(entries: Record<string, T> | undefined, name: string, driver: string): T | undefined {
  const qualified = (some: string): string => splitName(some, driver).join('/');
  return Object.entries(entries ?? {}).find(([key]) => qualified(key) === qualified(name))?.[1];
}

/** Undefined if the device cannot give that much. */
export function capacityUse({ value, requestPolicy }: DeviceCapacity, asked: Quantity | undefined): bigint | undefined {
  const wanted = larger(0n, parseQuantity(asked ?? requestPolicy?.default ?? value));
  const use = roundedUp(wanted, requestPolicy ?? {});
  return use !== undefined && use <= parseQuantity(value) ? use : undefined;
}

function roundedUp(wanted: bigint, policy: NonNullable<DeviceCapacity['requestPolicy']>): bigint | undefined {
  const { validValues = [], validRange } = policy;
  // The API server keeps them in ascending order.
  if (validValues.length > 0) return validValues.map(parseQuantity).find((valid) => valid >= wanted);
  if (!validRange) return wanted;
  const min = parseQuantity(validRange.min ?? 0);
  const step = larger(1n, parseQuantity(validRange.step ?? 0));
  const use = min + ((larger(0n, wanted - min) + step - 1n) / step) * step;
  return validRange.max === undefined || use <= parseQuantity(validRange.max) ? use : undefined;
}
