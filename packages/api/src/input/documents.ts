import {
  Composer,
  type CST,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  type ScalarTag,
} from 'yaml';
import { formatPath, InputError } from './field-error.ts';

export const MEBIBYTE = 2 ** 20;
const MAX_DEPTH = 100;
const MAX_ALIASES = 1000;
const MAX_ALIASED_VALUES = 1_000_000;
/** Per document. The yaml library searches all of them for each alias. */
const MAX_ANCHORS_AND_ALIASES = 10_000;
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
    throw new InputError(`the file is larger than ${maxBytes / MEBIBYTE} MiB`, fileName);
  }
  if (text.includes('\0')) throw new InputError('the file is not UTF-8 text', fileName);

  const lineCounter = new LineCounter();
  const fail: Fail = (offset, message) => {
    const { line, col } = lineCounter.linePos(offset);
    const hint = /(^|[ :-])\u00A0/m.test(text) ? ' (the file has a no-break space where YAML needs a plain one)' : '';
    throw new InputError(`${fileName}:${line}:${col}: ${message}${hint}`);
  };
  const limitAliases = aliasLimit(fail);
  const composer = new Composer({
    merge: true,
    stringKeys: true,
    resolveKnownTags: false,
    // The library's own check takes quadratic time and names no path.
    uniqueKeys: false,
    customTags: (tags) => [...KUBECTL_SCALARS, ...tags],
  });
  // kubectl also ends a line at a lone carriage return.
  const tokens = tokensOf(text.replaceAll(/\r\n?/g, '\n'), lineCounter, fail);
  // One document at a time, since its syntax tree is a hundred times the size of its text.
  const values = Array.from(composer.compose(tokens), (document) => valueOf(document, limitAliases, fail));
  return values.filter((value) => value !== undefined);
}

type Fail = (offset: number, message: string) => never;

/** The library's parser, stopped as soon as a document is past a limit, and not after all of it has been built. */
function* tokensOf(text: string, lineCounter: LineCounter, fail: Fail): Generator<CST.Token> {
  const parser = new Parser(lineCounter.addNewLine);
  lineCounter.addNewLine(0);
  for (const part of splitJsonStream(text)) {
    for (const lexeme of new Lexer().lex(part)) {
      yield* parser.next(lexeme);
      // The stack also holds the document and a scalar.
      if (parser.stack.length > MAX_DEPTH + 2) fail(parser.offset, `the document ${TOO_DEEP}`);
    }
    yield* parser.end();
  }
}

/** kubectl reads JSON objects that follow each other, as jq prints them. YAML would need `---` between them. */
function* splitJsonStream(text: string): Generator<string> {
  let [start, depth] = [0, 0];
  const nextObject = /\s*(?=\{)/y;
  const marks = /^\s*\{\s*"/.test(text) ? text.matchAll(/\\.|["{}]/g) : [];
  let isInString = false;
  for (const { 0: mark, index } of marks) {
    if (mark === '"') isInString = !isInString;
    if (mark === '{' && !isInString) depth++;
    if (mark !== '}' || isInString || --depth > 0) continue;
    nextObject.lastIndex = index + 1;
    if (!nextObject.test(text)) break;
    yield text.slice(start, nextObject.lastIndex);
    start = nextObject.lastIndex;
  }
  yield text.slice(start);
}

function valueOf(document: Document.Parsed, limitAliases: (root: unknown) => void, fail: Fail): unknown {
  const [error] = document.errors;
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
  let [aliased, marks] = [0, 0];
  const sizeOf = (node: unknown): number => {
    if (isNode(node) && (isAlias(node) || node.anchor) && ++marks > MAX_ANCHORS_AND_ALIASES) {
      fail(node.range?.[0] ?? 0, `the document has more than ${MAX_ANCHORS_AND_ALIASES} anchors and aliases`);
    }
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
  return (root) => {
    marks = 0;
    sizeOf(root);
  };
}

function withoutNulls(value: unknown, depth: number): unknown {
  if (typeof value !== 'object' || value === null) return value ?? undefined;
  if (depth >= MAX_DEPTH) throw new RangeError(`with its aliases expanded, the document ${TOO_DEEP}`);
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item, depth + 1));
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, withoutNulls(field, depth + 1)]));
}
