import { isDeepStrictEqual } from 'node:util';

const LIMITS =
  /^(type|default|enum|pattern|required|nullable|(min|max)\w+|x-kubernetes-(list-type|list-map-keys|int-or-string))$/;

const limitsOf = (schema) =>
  Object.fromEntries(
    Object.entries(schema)
      .filter(([key]) => LIMITS.test(key))
      .map(([key, value]) => [key, key === 'required' || key === 'enum' ? value.toSorted() : value]),
  );

const fieldsOf = ({ properties, items, additionalProperties }) => ({
  ...properties,
  ...(items && { '[]': items }),
  ...(additionalProperties && { '*': additionalProperties }),
});

/** Where our schema lacks a field of theirs, or gives it another default or limit. Pod templates are kept whole. */
export function differences(theirs, ours, path) {
  if (!ours) return [`${path} is missing`];
  if (ours['x-kubernetes-preserve-unknown-fields']) return [];
  const [was, is] = [limitsOf(theirs), limitsOf(ours)];
  return [
    ...(isDeepStrictEqual(was, is) ? [] : [`${path}: ${JSON.stringify(was)} became ${JSON.stringify(is)}`]),
    ...Object.entries(fieldsOf(theirs)).flatMap(([name, field]) =>
      differences(field, fieldsOf(ours)[name], `${path}.${name}`),
    ),
  ];
}
