// CEL's equality and order, for the functions that take values of any type.
import { Optional } from '@marcbachmann/cel-js';
import { Duration, UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import { spend } from './budget.ts';

/** A map is a plain object, unless it is a device's or has keys that are not strings. */
export function entriesOf(value: unknown): [unknown, unknown][] | undefined {
  if (value instanceof Map) return [...(value as Map<unknown, unknown>)];
  const isPlain = typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
  return isPlain ? Object.entries(value) : undefined;
}

export const nanosOf = ({ seconds, nanos }: Duration): bigint => seconds * 1_000_000_000n + BigInt(nanos);

/** A text that equal values share, as 1, 1u and 1.0 do. Our own types give theirs as `identity`. */
export function identityOf(value: unknown): string {
  spend(1);
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value !== 'object' || value === null || value instanceof UnsignedInt) return String(value);
  if (Array.isArray(value)) return `[${value.map(identityOf).join()}]`;
  const entries = entriesOf(value);
  if (entries) return `{${entries.map(identityOf).sort().join()}}`;
  if (value instanceof Optional) return `optional(${value.hasValue() ? identityOf(value.value()) : ''})`;
  if (value instanceof Uint8Array) return `bytes(${Buffer.from(value).toString('hex')})`;
  if (value instanceof Duration) return `duration(${nanosOf(value)})`;
  if (value instanceof Date) return `timestamp(${value.getTime()})`;
  if ('identity' in value) return `${value.constructor.name}(${identityOf(value.identity)})`;
  throw new TypeError('such a value cannot be compared');
}

function rankOf(value: unknown): [type: string, rank: string | number | bigint] {
  if (typeof value === 'string') return ['string', value];
  if (typeof value === 'number' || typeof value === 'bigint') return ['number', value];
  if (typeof value === 'boolean') return ['bool', Number(value)];
  if (value instanceof UnsignedInt) return ['number', value.value];
  if (value instanceof Uint8Array) return ['bytes', Buffer.from(value).toString('latin1')];
  if (value instanceof Duration) return ['duration', nanosOf(value)];
  if (value instanceof Date) return ['timestamp', value.getTime()];
  throw new TypeError('such values have no order');
}

export function compare(a: unknown, b: unknown): number {
  spend(1);
  const [[type, left], [otherType, right]] = [rankOf(a), rankOf(b)];
  if (type !== otherType) throw new TypeError(`a ${type} and a ${otherType} have no order`);
  return Number(left > right) - Number(left < right);
}
