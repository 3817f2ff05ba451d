import { z } from 'zod';
import { isRecord } from '../values/equivalence.ts';

type JsonSchema = z.core.JSONSchema.BaseSchema;

const INT32_MIN = -(2 ** 31);
const INT32_MAX = 2 ** 31 - 1;

/** The structural OpenAPI schema that a CRD needs, from a zod schema and its metadata. */
export function toOpenApi(schema: z.ZodType): JsonSchema {
  return structural(z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input' }));
}

function structural(source: JsonSchema): JsonSchema {
  const { description, type, opaque, unstoredDefault, properties, items, additionalProperties, ...rest } = source;
  if (isSchema(opaque)) return { description, ...opaque };

  const result: JsonSchema = { description, type, ...rest };
  // Titles are labels for the dashboard.
  delete result.title;
  if (unstoredDefault) delete result.default;
  if (result['x-kubernetes-int-or-string']) result.anyOf = [{ type: 'integer' }, { type: 'string' }];
  // The format int32 already implies these bounds.
  if (result.minimum === INT32_MIN) delete result.minimum;
  if (result.maximum === INT32_MAX) delete result.maximum;
  // JavaScript escapes the slashes in a regular expression.
  if (result.pattern) result.pattern = result.pattern.replaceAll('\\/', '/');

  if (isSchema(items)) result.items = structural(items);
  if (isSchema(additionalProperties)) result.additionalProperties = structural(additionalProperties);
  if (properties) {
    const fields = Object.entries(properties).map(
      ([name, field]) => [name, isSchema(field) ? structural(field) : field] as const,
    );
    result.properties = Object.fromEntries(fields);
  }
  return result;
}

const isSchema = (value: unknown): value is JsonSchema => isRecord(value);
