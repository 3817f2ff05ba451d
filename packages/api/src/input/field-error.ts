import type { z } from 'zod';

/** Why a field is invalid. The path reads like `spec.podSets[0].count` or `metadata.labels[a/b]`. */
export interface FieldError {
  path: string;
  message: string;
}

/** A user's mistake. Its message is complete, so it is shown without a stack trace. */
export class InputError extends Error {
  override name = 'InputError';
  /** One for each line of the message, without the source. */
  readonly causes: readonly string[];
  /** The file or flag that each line of the message begins with. */
  readonly source: string | undefined;

  constructor(causes: string | readonly string[], source?: string) {
    const all = [causes].flat();
    super(all.map((cause) => (source === undefined ? cause : `${source}: ${cause}`)).join('\n'));
    this.causes = all;
    this.source = source;
  }
}

const MAPS = new Set<PropertyKey | undefined>([
  'labels',
  'annotations',
  'nodeSelector',
  'nodeLabels',
  'matchLabels',
  'requests',
  'limits',
]);

/** The path of one entry of a map or list. Control characters in the key are escaped. */
export function entryPath(path: string, key: PropertyKey): string {
  return `${path}[${JSON.stringify(String(key)).slice(1, -1)}]`;
}

export function formatPath(segments: readonly PropertyKey[], base = ''): string {
  return segments.reduce<string>((path, segment, index) => {
    const isField = typeof segment === 'string' && /^[A-Za-z_]\w*$/.test(segment) && !MAPS.has(segments[index - 1]);
    if (!isField) return entryPath(path, segment);
    return path === '' ? segment : `${path}.${segment}`;
  }, base);
}

export const errorIf = (condition: unknown, path: string, message: string): FieldError[] =>
  condition ? [{ path, message }] : [];

/** The errors that a schema found. `base` is the path of the value that it was given. */
export function fieldErrorsOf(error: z.core.$ZodError, base = ''): FieldError[] {
  return error.issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => ({ path: formatPath([...issue.path, key], base), message: 'unknown field' }))
      : [{ path: formatPath(issue.path, base), message: issue.message }],
  );
}

/** One line: the path, then the cause. */
export function describeFieldError({ path, message }: FieldError): string {
  return path === '' ? message : `${path}: ${message}`;
}
