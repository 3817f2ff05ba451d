/** Values that are Kubernetes' own objects, and so may have any field. */
const OPEN = /^(podSecurityContext|containerSecurityContext|readinessProbe|livenessProbe)$/;

const TEXT_BY_NAME = { type: ['object', 'null'], additionalProperties: { type: ['string', 'null'] } };
const COUNT_OR_PERCENTAGE = {
  type: ['integer', 'string', 'null'],
  minimum: 0,
  pattern: String.raw`^(\d+|\d\d?%|100%)$`,
};

/** Values whose default does not show what they take, by their name. */
const STATED: Readonly<Record<string, object>> = {
  annotations: TEXT_BY_NAME,
  labels: TEXT_BY_NAME,
  nodeSelector: TEXT_BY_NAME,
  podAnnotations: TEXT_BY_NAME,
  minAvailable: COUNT_OR_PERCENTAGE,
  maxUnavailable: COUNT_OR_PERCENTAGE,
  replicas: { type: ['integer', 'string', 'null'], minimum: 0, pattern: String.raw`^\d+$` },
  nameOverride: { type: ['string', 'null'], pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[-A-Za-z0-9])?)?$' },
  digest: { type: ['string', 'null'], pattern: '^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})?$' },
  postgres: { type: ['string', 'null'], pattern: '^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$' },
  retention: { type: ['string', 'null'], pattern: String.raw`^([1-9]\d{0,3}[smhdw])*$` },
  pullPolicy: { enum: ['Always', 'IfNotPresent', 'Never', '', null] },
  reinvocationPolicy: { enum: ['IfNeeded', 'Never'] },
  featureGates: {
    type: ['array', 'null'],
    items: {
      type: 'object',
      properties: {
        name: { type: 'string' },
        enabled: { anyOf: [{ enum: [true, false, 0, 1] }, { type: 'string', pattern: '^(?i)(true|false|[tf01])$' }] },
      },
      required: ['name', 'enabled'],
      additionalProperties: false,
    },
  },
  resources: {
    type: ['object', 'null'],
    properties: { limits: {}, requests: {}, claims: {} },
    additionalProperties: false,
  },
};

function schemaOf(value: unknown, key: string): object {
  if (STATED[key]) return STATED[key];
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
