import { parseQuantity, Quantity } from './quantity.ts';

/** The fields under which every value is a quantity. */
export const QUANTITY_FIELDS = new Set([
  'requests',
  'limits',
  'overhead',
  'sizeLimit',
  'divisor',
  'resourceUsage',
  'nominalQuota',
  'borrowingLimit',
  'lendingLimit',
  'fairSharing',
]);

/** In these an empty string is a value, as in the node selector `node-role.kubernetes.io/worker: ""`. */
const STRING_MAPS = new Set(['labels', 'annotations', 'nodeSelector', 'nodeLabels', 'matchLabels']);

type Content = 'fields' | 'quantities' | 'strings';

/**
 * Whether two JSON values say the same to Kubernetes. A typed client that reads an object and writes it back reformats
 * its quantities, and adds or drops what is null, empty or false. None of that is a change.
 */
export function isEquivalent(left: unknown, right: unknown): boolean {
  return compare(left, right, 'fields');
}

function compare(left: unknown, right: unknown, content: Content): boolean {
  if (left === right) return true;
  if (isObject(left) || isObject(right)) {
    const [a, b] = [left ?? {}, right ?? {}];
    if (!isObject(a) || !isObject(b) || lengthOf(a) !== lengthOf(b)) return false;
    const agree = (key: string): boolean => compare(a[key], b[key], contentOf(key, content));
    return Object.keys(a).every(agree) && Object.keys(b).every((key) => Object.hasOwn(a, key) || agree(key));
  }
  if (content === 'strings') return (left ?? undefined) === (right ?? undefined);
  if (isOmitted(left) && isOmitted(right)) return true;
  return (
    content === 'quantities' &&
    Quantity.validate(left) &&
    Quantity.validate(right) &&
    parseQuantity(left) === parseQuantity(right)
  );
}

function contentOf(field: string, parent: Content): Content {
  if (parent !== 'fields') return parent;
  return QUANTITY_FIELDS.has(field) ? 'quantities' : STRING_MAPS.has(field) ? 'strings' : 'fields';
}

export const isRecord = (value: unknown): value is Record<string, unknown> => isObject(value) && !Array.isArray(value);
const isObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;
const lengthOf = (value: object): number => (Array.isArray(value) ? value.length : 0);
const isOmitted = (value: unknown): boolean => value === undefined || value === null || value === '' || value === false;
