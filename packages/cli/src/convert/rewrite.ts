import { isDeepStrictEqual } from 'node:util';
import { isRecord, RENAMED_FIELDS, defined } from '@sluice/api';
import {
  Pair,
  Scalar,
  isMap,
  isNode,
  isScalar,
  isSeq,
  parseDocument,
  stringify,
  visit,
  type Node,
  type ParseOptions,
  type SchemaOptions,
  type YAMLMap,
} from 'yaml';

/** Every scalar stays the text that it is, so that `0644`, `1e3` and `yes` are written back unchanged. */
export const AS_TEXT: ParseOptions & SchemaOptions = { schema: 'failsafe', customTags: ['null'], uniqueKeys: false };

type Fields = Record<string, unknown>;

const nameOf = ({ key }: Pair): string => (isScalar(key) ? String(key.value) : '');

/** Edits a YAML node whose value is `before` into `after`, with as few changes as possible. No comment is lost. */
export function rewrite(node: unknown, before: unknown, after: unknown): unknown {
  if (isDeepStrictEqual(before, after)) return node;
  if (isMap(node) && isRecord(before) && isRecord(after) && !node.has('<<')) return rewriteMap(node, before, after);
  if (isSeq(node) && Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    node.items = node.items.map((item, index) => rewrite(item, before[index], after[index]));
    return node;
  }
  if (isScalar(node) && typeof before === 'string' && typeof after === 'string')
    return Object.assign(node, { value: after });
  const replacement = nodeOf(after);
  replacement.commentBefore = joined(commentsIn(node));
  return replacement;
}

function rewriteMap(map: YAMLMap, before: Fields, after: Fields): YAMLMap {
  const pairs: Pair[] = [];
  let orphans: string[] = [];
  const keep = (pair: Pair): void => {
    if (isNode(pair.key)) pair.key.commentBefore = joined([...orphans, pair.key.commentBefore]);
    orphans = [];
    pairs.push(pair);
  };
  for (const pair of map.items) {
    const name = nameOf(pair);
    const successor = Object.hasOwn(after, name) ? name : RENAMED_FIELDS[name];
    if (successor === undefined || !Object.hasOwn(after, successor) || (successor !== name && map.has(successor))) {
      orphans.push(...commentsIn(pair.key), ...commentsIn(pair.value));
      continue;
    }
    if (isScalar(pair.key)) pair.key.value = successor;
    const value = after[successor];
    // A field that moves one level down keeps its own text.
    const isWrapped = successor !== name && isRecord(value) && isDeepStrictEqual(value[name], before[name]);
    pair.value = isWrapped ? wrapped(name, pair.value) : rewrite(pair.value, before[name], value);
    keep(pair);
  }
  const present = new Set(pairs.map(nameOf));
  for (const [name, value] of Object.entries(after)) {
    if (!present.has(name)) keep(new Pair(new Scalar(name), nodeOf(value)));
  }
  map.items = pairs;
  map.comment = joined([...orphans, map.comment]);
  return map;
}

function wrapped(name: string, node: unknown): Node {
  const map = nodeOf({ [name]: '' }) as YAMLMap;
  map.set(name, node);
  return map;
}

function nodeOf(value: unknown): Node {
  const { contents } = parseDocument(stringify(value, { version: '1.1', lineWidth: 0 }), AS_TEXT);
  return defined(contents, 'A value was written as an empty YAML document');
}

function commentsIn(node: unknown): string[] {
  const comments: (string | null | undefined)[] = [];
  if (isNode(node))
    visit(node, { Node: (_, { commentBefore, comment }) => void comments.push(commentBefore, comment) });
  return comments.filter((comment) => typeof comment === 'string');
}

const joined = (comments: (string | null | undefined)[]): string | undefined =>
  comments.filter(Boolean).join('\n') || undefined;
