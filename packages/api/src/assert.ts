/** A bug in Sluice: something that its code relies on does not hold. Bad input is an `InputError` instead. */
export class InvariantError extends Error {
  override name = 'InvariantError';
}

/** `message` says what has gone wrong if the condition is false. */
export function assert(condition: unknown, message: string): asserts condition {
  if (!condition) throw new InvariantError(message);
}

/** Returns a value that must be there. `message` says what has gone wrong if it is not. */
export function defined<T>(value: T | null | undefined, message: string): T {
  assert(value !== undefined && value !== null, message);
  return value;
}
