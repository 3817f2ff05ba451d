import { z } from 'zod';
import { Settings } from './settings.ts';

function jsonSchemaOf(schema: z.core.$ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema: _dialect, ...converted } = z.toJSONSchema(schema, {
    io: 'input',
    override({ zodSchema, jsonSchema }) {
      // A default is in the parsed form, or is particular to this machine.
      delete jsonSchema.default;
      // This is `textOr`, which checks its text only after putting the default for an empty one.
      if (zodSchema instanceof z.ZodPipe && zodSchema.out instanceof z.ZodString) {
        jsonSchema.anyOf = [jsonSchemaOf(zodSchema.out), { type: 'string', enum: [''] }];
      }
    },
  });
  return converted;
}

/**
 * The JSON Schema of a v1beta2 Configuration's fields, without `apiVersion` and `kind`. It lacks the checks that relate
 * several fields. Where a pattern is hard to read, `expected` says the same in words.
 */
export const configurationSchema = (): object => jsonSchemaOf(Settings);
