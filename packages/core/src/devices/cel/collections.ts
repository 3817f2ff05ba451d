// Functions on lists, sets, maps and optionals. Those with a `_` in their names are what `rewriting.ts` calls.
import { Optional, type Environment } from '@marcbachmann/cel-js';
import { Duration, UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import { spend } from './budget.ts';
import { compare, entriesOf, identityOf, nanosOf } from './comparing.ts';

type List = readonly unknown[];

function add(a: unknown, b: unknown): unknown {
  if (typeof a === 'number' && typeof b === 'number') return a + b;
  if (a instanceof UnsignedInt && b instanceof UnsignedInt) return new UnsignedInt(a.value + b.value);
  if (a instanceof Duration && b instanceof Duration) {
    const nanos = nanosOf(a) + nanosOf(b);
    return new Duration(nanos / 1_000_000_000n, Number(nanos % 1_000_000_000n));
  }
  if (typeof a !== 'bigint' || typeof b !== 'bigint')
    throw new TypeError('sum() takes numbers or durations of one type');
  if (BigInt.asIntN(64, a + b) !== a + b) throw new RangeError('integer overflow');
  return a + b;
}

const extreme =
  (sign: 1 | -1) =>
  (list: List): unknown => {
    if (list.length === 0) throw new RangeError('an empty list has no least or greatest element');
    return list.reduce((best, item) => (sign * compare(item, best) > 0 ? item : best));
  };

function slice(list: List, start: bigint, end: bigint): List {
  if (start < 0n || start > end || end > list.length)
    throw new RangeError(`a list has no slice from ${start} to ${end}`);
  return list.slice(Number(start), Number(end));
}

function flatten(list: List, depth = 1n): List {
  if (depth < 0n) throw new RangeError('the depth must not be negative');
  return list.flat(Number(depth));
}

function range(count: bigint): bigint[] {
  if (count < 0n) throw new RangeError('the size must not be negative');
  spend(Number(count));
  return Array.from({ length: Number(count) }, (_, index) => BigInt(index));
}

const sortBy = (list: List, keys: List): List =>
  [...list.keys()].sort((a, b) => compare(keys[a], keys[b])).map((index) => list[index]);

const identitiesOf = (list: List): string[] => list.map(identityOf);
const setOf = (list: List): Set<string> => new Set(identitiesOf(list));

function addLists(environment: Environment): void {
  environment
    .registerFunction('list.isSorted(): bool', (list: List) =>
      list.every((item, i) => i === 0 || compare(list[i - 1], item) <= 0),
    )
    .registerFunction('list<A>.sum(): A', (list: List) => (list.length > 0 ? list.reduce(add) : 0n))
    .registerFunction('list<A>.min(): A', extreme(-1))
    .registerFunction('list<A>.max(): A', extreme(1))
    .registerFunction('list.indexOf(dyn): int', (list: List, item: unknown) =>
      BigInt(identitiesOf(list).indexOf(identityOf(item))),
    )
    .registerFunction('list.lastIndexOf(dyn): int', (list: List, item: unknown) =>
      BigInt(identitiesOf(list).lastIndexOf(identityOf(item))),
    )
    .registerFunction('list<A>.slice(int, int): list<A>', slice)
    .registerFunction('list.flatten(): list', flatten)
    .registerFunction('list.flatten(int): list', flatten)
    .registerFunction('list<A>.distinct(): list<A>', (list: List) =>
      Array.from(Map.groupBy(list, identityOf).values(), ([first]) => first),
    )
    .registerFunction('list<A>.reverse(): list<A>', (list: List) => list.toReversed())
    .registerFunction('list<A>.sort(): list<A>', (list: List) => list.toSorted(compare))
    .registerFunction('sort_by(list<A>, list): list<A>', sortBy)
    .registerFunction('lists_range(int): list<int>', range)
    .registerFunction('sets_contains(list, list): bool', (a: List, b: List) => setOf(a).isSupersetOf(setOf(b)))
    .registerFunction('sets_intersects(list, list): bool', (a: List, b: List) => !setOf(a).isDisjointFrom(setOf(b)))
    .registerFunction(
      'sets_equivalent(list, list): bool',
      (a: List, b: List) => setOf(a).symmetricDifference(setOf(b)).size === 0,
    )
    // An attribute may be one value or a list of them.
    .registerFunction('attribute_includes(dyn, dyn): bool', (values: unknown, item: unknown) =>
      setOf([values].flat()).has(identityOf(item)),
    );
}

/** A plain object can have only strings as keys, and a `Map` cannot find an unsigned one by its value. */
function mapOf(entries: readonly (readonly [unknown, unknown])[]): object {
  spend(entries.length);
  if (setOf(entries.map(([key]) => key)).size < entries.length) throw new RangeError('two entries have the same key');
  const isTyped = entries.every(([key]) => typeof key === 'bigint' || typeof key === 'boolean');
  return isTyped ? new Map(entries) : Object.fromEntries(entries.map(([key, value]) => [String(key), value]));
}

function addMaps(environment: Environment): void {
  environment
    .registerFunction('keys_of(dyn): list', (range: unknown) => {
      const keys = Array.isArray(range) ? Array.from(range.keys(), BigInt) : entriesOf(range)?.map(([key]) => key);
      if (!keys) throw new TypeError('only a list or a map has elements');
      spend(keys.length);
      return keys;
    })
    .registerFunction('map_of(list, list): map', (keys: List, values: readonly Optional[]) =>
      mapOf(values.flatMap((value, index) => (value.hasValue() ? [[keys[index], value.value()] as const] : []))),
    )
    .registerFunction('merge_maps(list): map', (maps: List) => mapOf(maps.flatMap((map) => entriesOf(map) ?? [])));
}

const ZEROS = new Set(['0', '""', 'false', 'null', '[]', '{}', 'bytes()', 'duration(0)']);

function addOptionals(environment: Environment): void {
  const unwrap = (list: readonly Optional[]): List =>
    list.filter((one) => one.hasValue()).map((one): unknown => one.value());
  environment
    .registerFunction('list<A>.first(): optional<A>', (list: List) => Optional.of(list[0]))
    .registerFunction('list<A>.last(): optional<A>', (list: List) => Optional.of(list.at(-1)))
    .registerFunction('list.unwrapOpt(): list', unwrap)
    .registerFunction('optional_unwrap(list): list', unwrap)
    .registerFunction('optional_ofNonZeroValue(A): optional<A>', (value: unknown) =>
      Optional.of(ZEROS.has(identityOf(value)) ? undefined : value),
    );
}

export function addCollections(environment: Environment): void {
  for (const addSome of [addLists, addMaps, addOptionals]) addSome(environment);
}
