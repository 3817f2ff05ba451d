/** Values that are Kubernetes' own objects, and so may have any field. */
const OPEN = /^(resources|podSecurityContext|containerSecurityContext|readinessProbe|livenessProbe)$/;

function schemaOf(value: unknown, key: string): object {
  if (typeof value === 'boolean') return { type: ['boolean', 'null'] };
  if (Array.isArray(value)) return { type: ['array', 'null'] };
  if (typeof value !== 'object' || value === null) return {};
  const entries = Object.entries(value);
  if (entries.length === 0 || OPEN.test(key)) return { type: ['object', 'null'] };
  const properties = Object.fromEntries(entries.map(([name, inner]) => [name, schemaOf(inner, name)]));
  return { type: 'object', properties, additionalProperties: false };
}

/** A schema that takes the names in values.yaml and no other, so that no misspelt value is ignored. */
export function valuesSchema(values: object): object {
  // A parent chart hands down these two.
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    ...schemaOf({ ...values, global: {}, enabled: true }, ''),
  };
}
