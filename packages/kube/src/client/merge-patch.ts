import { isDeepStrictEqual } from 'node:util';

type Fields = Record<string, unknown>;

/**
 * The JSON merge patch (RFC 7386) that turns one object into another, or undefined if they are equal.
 * A field that is undefined or null counts as absent, and a list is replaced whole.
 */
export function mergePatch(before: object, after: object): Fields | undefined {
  const [from, to] = [
    new Map<string, unknown>(Object.entries(before)),
    new Map<string, unknown>(Object.entries(after)),
  ];
  const changes: [string, unknown][] = [];
  for (const field of new Set([...from.keys(), ...to.keys()])) {
    const change = changeOf(from.get(field) ?? null, to.get(field) ?? null);
    if (change !== undefined) changes.push([field, change]);
  }
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}

function changeOf(before: unknown, after: unknown): unknown {
  if (before === after) return undefined;
  if (isFields(before) && isFields(after)) return mergePatch(before, after);
  if (!Array.isArray(before) || !Array.isArray(after)) return after;
  return isDeepStrictEqual(before, after) || isDeepStrictEqual(asSent(before), asSent(after)) ? undefined : after;
}

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);
}

function asSent(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value));
}
