import { customResourceDefinitions, describeFieldError, type KubeObject, kinds, fieldErrorsOf } from '@sluice/api';
import { ApiError } from '@sluice/kube';

export interface Schema {
  properties?: Record<string, Schema>;
  additionalProperties?: Schema;
  items?: Schema;
  default?: unknown;
  'x-kubernetes-list-map-keys'?: string[];
  'x-kubernetes-map-type'?: string;
  'x-kubernetes-preserve-unknown-fields'?: boolean;
}

export type Fields = Record<string, unknown>;

interface Definition {
  spec: { names: { kind: keyof typeof kinds }; versions: { storage: boolean; schema: { openAPIV3Schema: Schema } }[] };
}

const schemas = new Map<string, Schema | undefined>(
  (customResourceDefinitions() as unknown as Definition[]).map(({ spec }) => [
    spec.names.kind,
    spec.versions.find(({ storage }) => storage)?.schema.openAPIV3Schema,
  ]),
);

export function schemaOf(kind: string): Schema | undefined {
  return schemas.get(kind);
}

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Prunes, defaults and validates what is new in a custom resource as its CRD says, but for the CEL rules. */
export function conformed<T extends KubeObject>(object: T, before?: T): T {
  const schema = schemaOf(object.kind);
  if (!schema) return object;
  const result = { ...object };
  for (const part of ['spec', 'status']) {
    if (object[part] === before?.[part]) continue;
    result[part] = shaped(object[part], schema.properties?.[part]);
    const { error } = kinds[object.kind].schema.shape[part].safeParse(result[part]);
    if (error) throw new ApiError(422, 'Invalid', fieldErrorsOf(error).map(describeFieldError).join('; '));
  }
  return result;
}

function shaped(value: unknown, schema: Schema | undefined): unknown {
  if (Array.isArray(value)) return value.map((item) => shaped(item, schema?.items));
  if (!isFields(value) || !schema?.properties) return value;
  const result: Fields = {};
  for (const [name, field] of Object.entries(value)) {
    const known = schema.properties[name];
    if (field !== null && (known || schema['x-kubernetes-preserve-unknown-fields']))
      result[name] = shaped(field, known);
  }
  for (const [name, property] of Object.entries(schema.properties)) {
    if (property.default !== undefined) result[name] ??= shaped(property.default, property);
  }
  return result;
}
