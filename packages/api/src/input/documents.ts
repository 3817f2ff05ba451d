import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  type ScalarTag,
} from 'yaml';
import { formatPath, InputError } from './refusal.ts';

export const MEBIBYTE = 2 ** 20;
const MAX_DEPTH = 100;
const MAX_ALIASES = 1000;
const MAX_ALIASED_VALUES = 1_000_000;
const TOO_DEEP = `is nested more than ${MAX_DEPTH} levels deep`;

/** kubectl reads YAML 1.1, in which `yes` is true and `0644` is octal. */
const KUBECTL_SCALARS: ScalarTag[] = [
  scalar('bool', /^(y|Y|yes|Yes|YES|on|On|ON)$/, () => true),
  scalar('bool', /^(n|N|no|No|NO|off|Off|OFF)$/, () => false),
  scalar('int', /^0[0-7]+$/, (digits) => Number.parseInt(digits, 8)),
];

function scalar(type: string, test: RegExp, resolve: (source: string) => unknown): ScalarTag {
  return { tag: `tag:yaml.org,2002:${type}`, default: true, test, resolve };
}

/**
 * The documents of a YAML or JSON file, without the empty ones. A field that is null becomes undefined, since
 * Kubernetes reads it as absent. It throws an InputError that names the file and the place of a fault.
 */
export function parseDocuments(text: string, fileName: string, maxBytes = 32 * MEBIBYTE): unknown[] {
  if (Buffer.byteLength(text) > maxBytes) {
    throw new InputError(`${fileName}: the file is larger than ${maxBytes / MEBIBYTE} MiB`);
  }
  if (text.includes('\0')) throw new InputError(`${fileName}: the file is not UTF-8 text`);

  const lineCounter = new LineCounter();
  const fail: Fail = (offset, message) => {
    const { line, col } = lineCounter.linePos(offset);
    const hint = /(^|[ :-])\u00A0/m.test(text) ? ' (the file has a no-break space where YAML needs a plain one)' : '';
    throw new InputError(`${fileName}:${line}:${col}: ${message}${hint}`);
  };
  const limitAliases = aliasLimit(fail);
  // kubectl also ends a line at a lone carriage return.
  return parseAllDocuments(text.replaceAll(/\r\n?/g, '\n'), {
    lineCounter,
    prettyErrors: false,
    merge: true,
    stringKeys: true,
    resolveKnownTags: false,
    // The library's own check takes quadratic time and names no path.
    uniqueKeys: false,
    customTags: (tags) => [...KUBECTL_SCALARS, ...tags],
  })
    .map((document) => valueOf(document, limitAliases, fail))
    .filter((value) => value !== undefined);
}

type Fail = (offset: number, message: string) => never;

function valueOf(document: Document.Parsed, limitAliases: (root: unknown) => void, fail: Fail): unknown {
  const [error] = document.errors;
  if (error?.code === 'RESOURCE_EXHAUSTION') fail(error.pos[0], `the document ${TOO_DEEP}`);
  if (error) fail(error.pos[0], `invalid YAML: ${error.message}`);
  refuseDuplicates(document.contents, [], fail);
  limitAliases(document.contents);
  try {
    return withoutNulls(document.toJS({ maxAliasCount: MAX_ALIASES }), 0);
  } catch (cause) {
    // Aliases are resolved only here: one may be undefined, used too often or part of its own anchor.
    return fail(document.range[0], cause instanceof Error ? cause.message : String(cause));
  }
}

function refuseDuplicates(node: unknown, path: readonly PropertyKey[], fail: Fail): void {
  if (!isMap(node) && !isSeq(node)) return;
  if (path.length >= MAX_DEPTH) fail(node.range?.[0] ?? 0, `the document ${TOO_DEEP}`);
  if (isSeq(node)) return node.items.forEach((item, index) => refuseDuplicates(item, [...path, index], fail));

  const seen = new Set<string>();
  for (const { key, value } of node.items) {
    if (!isScalar(key)) continue;
    const name = key.source ?? '';
    if (seen.has(name)) fail(key.range?.[0] ?? 0, `${formatPath([...path, name])}: duplicate field`);
    seen.add(name);
    refuseDuplicates(value, [...path, name], fail);
  }
}

/** Counts what a file's aliases stand for. The library's own limit overlooks aliases of empty lists and maps. */
function aliasLimit(fail: Fail): (root: unknown) => void {
  const sizes = new Map<string, number>();
  let aliased = 0;
  const sizeOf = (node: unknown): number => {
    if (isAlias(node)) {
      const size = sizes.get(node.source) ?? 1;
      aliased += size;
      if (aliased <= MAX_ALIASED_VALUES) return size;
      fail(node.range?.[0] ?? 0, `the aliases stand for more than ${MAX_ALIASED_VALUES} values`);
    }
    const children = isMap(node) ? node.items.map(({ value }) => value) : isSeq(node) ? node.items : [];
    const size = children.reduce<number>((total, child) => total + sizeOf(child), 1);
    if (isNode(node) && node.anchor) sizes.set(node.anchor, size);
    return size;
  };
  return sizeOf;
}

function withoutNulls(value: unknown, depth: number): unknown {
  if (typeof value !== 'object' || value === null) return value ?? undefined;
  if (depth >= MAX_DEPTH) throw new RangeError(`with its aliases expanded, the document ${TOO_DEEP}`);
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item, depth + 1));
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, withoutNulls(field, depth + 1)]));
}
