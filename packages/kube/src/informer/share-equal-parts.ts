type Branch = Record<string, unknown>;

const isBranch = (value: unknown): value is Branch => typeof value === 'object' && value !== null;

/** Deeper than any real object, and far less than the stack holds. */
const MOST_DEPTH = 64;

/**
 * Swaps every part of `fresh` that equals its counterpart in `model` for that counterpart, in place. Stored objects
 * are never edited, so a thousand jobs from one template can keep it once.
 */
export function shareEqualParts<T>(fresh: T, model: unknown, depth = 0): T {
  // Equal strings are separate copies too.
  if (fresh === model) return model as T;
  if (!isBranch(fresh) || !isBranch(model) || Array.isArray(fresh) !== Array.isArray(model)) return fresh;
  if (depth > MOST_DEPTH) return fresh;
  const branch: Branch = fresh;
  const keys = Object.keys(branch);
  let isEqual = keys.length === Object.keys(model).length;
  for (const key of keys) {
    const isKnown = Object.hasOwn(model, key);
    if (isKnown) branch[key] = shareEqualParts(branch[key], model[key], depth + 1);
    isEqual &&= isKnown && branch[key] === model[key];
  }
  return isEqual ? (model as T) : fresh;
}
