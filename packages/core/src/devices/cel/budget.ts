import { Optional } from '@marcbachmann/cel-js';
import { CelUrl } from './values.ts';

/** What one selector may spend on one device. A usual one takes some twenty steps. */
export const STEP_LIMIT = 2000;
export const CHARACTERS_PER_STEP = 16;
/** The cost of parsing a value such as a quantity, which takes about as long as this many steps. */
export const PARSING_STEPS = 20;

/** One shared Error. CEL swallows errors in `||` and `exists`, and creating each anew would cost more than a step. */
export const TOO_COSTLY = new Error(`it takes more than ${STEP_LIMIT} steps for one device`);

let left = 0;

export function refill(): void {
  left = STEP_LIMIT;
}

/** The steps of the last evaluation. */
export const spent = (): number => STEP_LIMIT - left;

export function spend(steps: number): void {
  left -= steps;
  if (left < 0) throw TOO_COSTLY;
}

/** Each use of a value costs steps by its size, which bounds the work of any operation on it. */
export function spendOn(value: unknown): void {
  const isText = typeof value === 'string' || value instanceof Uint8Array;
  spend(isText ? 1 + value.length / CHARACTERS_PER_STEP : 1);
  if (typeof value !== 'object' || value === null || isText) return;
  // A device's own maps are small, and are the only `Map`s with strings as keys. The rest hold what the expression built.
  if (Array.isArray(value)) value.forEach(spendOn);
  else if (value instanceof Map && typeof value.keys().next().value !== 'string') [...value].forEach(spendOn);
  else if (Object.getPrototypeOf(value) === Object.prototype) Object.entries(value).forEach(spendOn);
  else if (value instanceof Optional && value.hasValue()) spendOn(value.value());
  else if (value instanceof CelUrl) spend(value.identity.length / CHARACTERS_PER_STEP);
}
