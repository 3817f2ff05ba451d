// The calls and macros of Kubernetes' CEL that the library lacks or gets wrong, in terms of those that it has.
import type { ASTNode } from '@marcbachmann/cel-js';
import { FORMATS } from './formats.ts';
import { afterMark } from './optional-elements.ts';

/** Gives the source of a part of the expression. */
type SourceOf = (node: ASTNode) => string;

/** The library has no namespaces, so each of these is registered with a `_` in place of its dot. */
const QUALIFIED = new Set([
  'sets.contains',
  'sets.equivalent',
  'sets.intersects',
  'lists.range',
  'strings.quote',
  'ip.isCanonical',
  'optional.ofNonZeroValue',
  'optional.unwrap',
  'format.named',
  ...Array.from(FORMATS.keys(), (name) => `format.${name}`),
]);

const TIME_PART = /^get(FullYear|Month|Date|DayOf(Month|Week|Year)|Hours|Minutes|Seconds|Milliseconds)$/;

/** Holds the receiver of a macro, so that it is evaluated once. */
const RECEIVER = '__receiver__';

/** By macro with two variables, the one that walks the keys. */
const WALKERS: ReadonlyMap<string, string> = new Map([
  ['all', 'all'],
  ['exists', 'exists'],
  ['exists_one', 'exists_one'],
  ['existsOne', 'exists_one'],
  ['transformList', 'map'],
  ['transformMap', 'map'],
  ['transformMapEntry', 'map'],
]);

function variableOf(node: ASTNode | undefined): string {
  if (node?.op !== 'id') throw new Error('a macro takes the name of a variable');
  return node.args;
}

function optionalOf(value: ASTNode, isOptional: boolean, sourceOf: SourceOf): string {
  return isOptional ? `dyn(${sourceOf(value)})` : `dyn(optional.of(${sourceOf(value)}))`;
}

/** Undefined if the literal has no optional element. */
export function rewrittenList(items: readonly ASTNode[], sourceOf: SourceOf): string | undefined {
  if (!items.some(afterMark)) return undefined;
  const optionals = items.map((item) => optionalOf(afterMark(item) ?? item, !!afterMark(item), sourceOf));
  return `optional_unwrap([${optionals.join(', ')}])`;
}

/** The library's own literals have no optional entries, and turn every key into a string. */
export function rewrittenMap(
  entries: readonly (readonly [ASTNode, ASTNode])[],
  sourceOf: SourceOf,
): string | undefined {
  if (entries.every(([key]) => key.op === 'value' && typeof key.args === 'string')) return undefined;
  const keys = entries.map(([key]) => `dyn(${sourceOf(afterMark(key) ?? key)})`);
  const values = entries.map(([key, value]) => optionalOf(value, !!afterMark(key), sourceOf));
  return `map_of([${keys.join(', ')}], [${values.join(', ')}])`;
}

/** Undefined if the function needs no rewriting. */
export function rewrittenCall(name: string, parameters: readonly ASTNode[], sourceOf: SourceOf): string | undefined {
  const list = (): string => parameters.map(sourceOf).join(', ');
  if (name === 'timestamp') return `timestamp_of(${list()})`;
  return name === 'duration' ? `duration(checked_duration(${list()}))` : undefined;
}

/** Undefined if the method needs no rewriting. */
export function rewrittenMethod(
  name: string,
  receiver: ASTNode,
  parameters: readonly ASTNode[],
  sourceOf: SourceOf,
): string | undefined {
  const [first, second] = parameters;
  const list = (): string => parameters.map(sourceOf).join(', ');
  if (receiver.op === 'id' && QUALIFIED.has(`${receiver.args}.${name}`)) return `${receiver.args}_${name}(${list()})`;
  if (name === 'includes') return `attribute_includes(${sourceOf(receiver)}, ${list()})`;
  // Only here may a literal list mix types.
  if (name === 'format' && first?.op === 'list' && !second && !first.args.some(afterMark))
    return `${sourceOf(receiver)}.format([${first.args.map((item) => `dyn(${sourceOf(item)})`).join(', ')}])`;
  if (TIME_PART.test(name)) {
    if (first && first.op !== 'value') throw new Error(`the time zone of ${name}() must be a literal`);
    const time = first ? `in_zone(${sourceOf(receiver)}, ${list()})` : sourceOf(receiver);
    return `${time}.${name === 'getDayOfYear' ? 'day_of_year' : name}()`;
  }
  const body = macroBodyOf(name, parameters, sourceOf);
  return body && `cel.bind(${RECEIVER}, ${sourceOf(receiver)}, ${body})`;
}

function macroBodyOf(
  name: string,
  [first, second, ...rest]: readonly ASTNode[],
  sourceOf: SourceOf,
): string | undefined {
  const walker = WALKERS.get(name);
  if (walker && rest.length > 0) {
    const [key, value] = [variableOf(first), variableOf(second)];
    const steps = rest.map((step, index) => {
      const isEntry = name === 'transformMap' && index === rest.length - 1;
      return `cel.bind(${value}, ${RECEIVER}[${key}], ${isEntry ? `map_of([${key}], [optional.of(${sourceOf(step)})])` : sourceOf(step)})`;
    });
    const walk = `keys_of(${RECEIVER}).${walker}(${key}, ${steps.join(', ')})`;
    return name.startsWith('transformMap') ? `merge_maps(${walk})` : walk;
  }
  if (!second || rest.length > 0) return undefined;
  const step = (): string => `${variableOf(first)}, ${sourceOf(second)}`;
  if (name === 'existsOne') return `${RECEIVER}.exists_one(${step()})`;
  if (name === 'sortBy') return `sort_by(${RECEIVER}, ${RECEIVER}.map(${step()}))`;
  if (name !== 'optMap' && name !== 'optFlatMap') return undefined;
  const result = `cel.bind(${variableOf(first)}, ${RECEIVER}.value(), ${sourceOf(second)})`;
  return `${RECEIVER}.hasValue() ? ${name === 'optMap' ? `optional.of(${result})` : result} : optional.none()`;
}
