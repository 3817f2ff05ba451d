import { describeFieldError, InputError, parseDocuments, fieldErrorsOf } from '@sluice/api';
import type { z } from 'zod';

/** A file of one YAML or JSON document. An empty file is read as undefined, which the schema may allow. */
export function parseSettings<Parsed>(schema: z.ZodType<Parsed>, text: string, source: string): Parsed {
  const documents = parseDocuments(text, source);
  if (documents.length > 1) throw new InputError(`must hold one document, but holds ${documents.length}`, source);
  const result = schema.safeParse(documents[0]);
  if (result.success) return result.data;
  throw new InputError(fieldErrorsOf(result.error).slice(0, 20).map(describeFieldError), source);
}
