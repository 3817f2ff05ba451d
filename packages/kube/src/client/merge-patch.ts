type Fields = Record<string, unknown>;

/**
 * The JSON merge patch (RFC 7386) that turns one object into another, or undefined if they are equal.
 * A field that is undefined or null counts as absent, and a list is replaced whole.
 */
export function mergePatch(before: object, after: object): Fields | undefined {
  const changes: [string, unknown][] = [];
  for (const field of Object.keys({ ...before, ...after })) {
    const change = changeOf(fieldOf(before, field), fieldOf(after, field));
    if (change !== undefined) changes.push([field, change]);
  }
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}

function fieldOf(object: object, field: string): unknown {
  return Object.hasOwn(object, field) ? ((object as Fields)[field] ?? null) : null;
}

function changeOf(before: unknown, after: unknown): unknown {
  if (before === after) return undefined;
  if (isFields(before) && isFields(after)) return mergePatch(before, after);
  if (!Array.isArray(before) || !Array.isArray(after)) return after;
  const isSame = before.length === after.length && before.every((item, i) => changeOf(item, after[i]) === undefined);
  return isSame ? undefined : after;
}

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);
}
