import { z } from 'zod';
import { atomicList, stringMap } from '../schema/fields.ts';

export const SelectorRequirement = z.object({
  key: z.string().describe('The label to test.'),
  operator: z.string().describe('In, NotIn, Exists or DoesNotExist.'),
  values: atomicList(z.string()).optional().describe('The values for In and NotIn. The other operators take none.'),
});
export type SelectorRequirement = z.infer<typeof SelectorRequirement>;

export const LabelSelector = z
  .object({
    matchLabels: stringMap.optional().describe('Labels that must all be present with these values.'),
    matchExpressions: atomicList(SelectorRequirement).optional().describe('Tests that must all pass.'),
  })
  .meta({ 'x-kubernetes-map-type': 'atomic' });
export type LabelSelector = z.infer<typeof LabelSelector>;

type Labels = Readonly<Record<string, string>>;

/** As everywhere in Kubernetes, an absent selector matches nothing and an empty one everything. */
export function matchesSelector(selector: LabelSelector | undefined, labels: Labels = {}): boolean {
  if (!selector) return false;
  return (
    Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labels[key] === value) &&
    (selector.matchExpressions ?? []).every((requirement) => meetsRequirement(requirement, labels))
  );
}

/** One test of a label selector or of a node affinity term, which may also use Gt and Lt. */
export function meetsRequirement({ key, operator, values = [] }: SelectorRequirement, labels: Labels = {}): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
      return values.length === 1 && isGreater(value, values[0]);
    case 'Lt':
      return values.length === 1 && isGreater(values[0], value);
    default:
      return false;
  }
}

const INTEGER = /^[+-]?\d{1,19}$/;

function isGreater(left = '', right = ''): boolean {
  return INTEGER.test(left) && INTEGER.test(right) && BigInt(left) > BigInt(right);
}
