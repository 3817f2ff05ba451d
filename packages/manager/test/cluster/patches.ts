import { isDeepStrictEqual } from 'node:util';

import { type Fields, isFields, type Schema } from './schemas.ts';

export function merged(target: unknown, patch: unknown): unknown {
  if (!isFields(patch)) return patch;
  const result = isFields(target) ? { ...target } : {};
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) delete result[name];
    else result[name] = merged(result[name], value);
  }
  return result;
}

/** The field managers of each leaf of a status, by path. */
export type Owners = ReadonlyMap<string, readonly string[]>;

/** A path's steps are joined by line breaks. A step into a keyed list is the item's key, as a JSON array. */
type Leaves = Map<string, unknown>;

/** A forced server-side apply: the manager gives up what it leaves out, and a field that nobody owns goes. */
export function applied(status: unknown, owners: Owners, manager: string, wanted: unknown, schema: Schema | undefined) {
  const leaves = leavesOf(status, schema);
  const next = new Map([...owners].map(([path, all]) => [path, all.filter((owner) => owner !== manager)]));
  for (const [path, value] of leavesOf(wanted, schema)) {
    const others = isDeepStrictEqual(leaves.get(path), value) ? (next.get(path) ?? []) : [];
    next.set(path, [...others, manager].sort());
    leaves.set(path, value);
  }
  for (const [path, all] of next) if (all.length === 0) next.delete(path);
  for (const path of leaves.keys()) if (!next.has(path)) leaves.delete(path);
  return { status: assembled(leaves), owners: next };
}

/** Any other write takes the fields that it changes, under a name that no apply shares. */
export function ownersAfterUpdate(before: unknown, after: unknown, owners: Owners, schema: Schema | undefined): Owners {
  const old = leavesOf(before, schema);
  return new Map(
    [...leavesOf(after, schema)].map(([path, value]) => [
      path,
      (isDeepStrictEqual(old.get(path), value) && owners.get(path)) || ['(update)'],
    ]),
  );
}

function leavesOf(value: unknown, schema: Schema | undefined, path = '', leaves: Leaves = new Map()): Leaves {
  const keys = schema?.['x-kubernetes-list-map-keys'];
  if (Array.isArray(value) && keys) {
    for (const item of value) {
      leavesOf(item, schema.items, `${path}\n${JSON.stringify(keys.map((key) => item[key]))}`, leaves);
    }
  } else if (isFields(value) && schema?.['x-kubernetes-map-type'] !== 'atomic') {
    for (const [name, field] of Object.entries(value)) {
      leavesOf(field, schema?.properties?.[name] ?? schema?.additionalProperties, `${path}\n${name}`, leaves);
    }
  } else if (value !== undefined && value !== null) {
    leaves.set(path, value);
  }
  return leaves;
}

function assembled(leaves: Leaves): unknown {
  const root: Fields = {};
  for (const [path, value] of leaves) {
    const steps = path.split('\n').slice(1);
    const last = steps.pop() as string;
    steps.reduce((node, step) => (node[step] ??= {}) as Fields, root)[last] = value;
  }
  return withLists(root);
}

function withLists(node: unknown): unknown {
  if (!isFields(node)) return node;
  const entries = Object.entries(node).map(([step, value]) => [step, withLists(value)] as const);
  return entries[0]?.[0].startsWith('[') ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}
