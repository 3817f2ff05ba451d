class Violation extends Error {}

export function insist(condition: unknown, breach: string): asserts condition {
  if (!condition) throw new Violation(breach);
}
