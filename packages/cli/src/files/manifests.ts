import {
  InputError,
  KubeObject,
  describeFieldError,
  fieldErrorsOf,
  isRecord,
  parseDocuments,
  upgradeManifest,
} from '@sluice/api';
import type { Manifest } from '@sluice/simulator';

const AnyObject = KubeObject.extend({ metadata: KubeObject.shape.metadata.prefault({}) });

/** A List is replaced by its items, and a Configuration gets empty metadata. */
export function parseManifests(text: string, source: string): Manifest[] {
  const unpack = (value: unknown, place: string): Manifest[] => {
    if (!isRecord(value)) {
      const found = Array.isArray(value) ? 'a list. Put its items in a List, or each in a document' : 'plain text';
      throw new InputError(`${source}: ${place} is not a Kubernetes object, but ${found}`);
    }
    const parsed = AnyObject.safeParse(value, {
      error: ({ input }) => (input === undefined ? 'must be set' : undefined),
    });
    if (!parsed.success) {
      const cause = fieldErrorsOf(parsed.error).map(describeFieldError).join('; ');
      throw new InputError(`${source}: ${place} is not a Kubernetes object: ${cause}`);
    }
    const { apiVersion, kind, items } = parsed.data;
    if (!kind.endsWith('List') || !('items' in parsed.data)) {
      return [{ source, object: parsed.data }];
    }
    // The API server leaves the type out of the items of a built-in list.
    const type = kind === 'List' ? {} : { apiVersion, kind: kind.slice(0, -'List'.length) };
    if (items !== undefined && !Array.isArray(items))
      throw new InputError(`${source}: ${place}: items: must be a list`);
    return (items ?? []).flatMap((item: object, index) => unpack({ ...type, ...item }, `${place}, items[${index}]`));
  };
  return parseDocuments(text, source).flatMap((document, index) => unpack(document, `document ${index + 1}`));
}

/** As `upgradeManifest`, but an error names the file too. */
export function upgradeIn(source: string, value: unknown): unknown {
  try {
    return upgradeManifest(value);
  } catch (error) {
    throw error instanceof InputError ? new InputError(error.causes, source) : error;
  }
}
