/** As in `@sluice/api`, which the page does not import because that would bundle all of its schemas. */
export function defined<T>(value: T | null | undefined, message: string): T {
  if (value === undefined || value === null) throw new Error(message);
  return value;
}
