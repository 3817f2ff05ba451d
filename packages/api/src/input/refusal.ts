import type { z } from 'zod';

/** Why a field is refused. The path reads like `spec.podSets[0].count` or `metadata.labels[a/b]`. */
export interface Refusal {
  path: string;
  message: string;
}

/** A user's mistake. Its message is complete, so it is shown without a stack trace. */
export class InputError extends Error {
  override name = 'InputError';
}

const MAPS = new Set<PropertyKey | undefined>(['labels', 'annotations', 'nodeSelector', 'nodeLabels', 'matchLabels']);

export function formatPath(segments: readonly PropertyKey[]): string {
  return segments
    .map((segment, index) => {
      const isField = typeof segment === 'string' && /^[A-Za-z_]\w*$/.test(segment) && !MAPS.has(segments[index - 1]);
      if (!isField) return `[${JSON.stringify(String(segment)).slice(1, -1)}]`;
      return index === 0 ? segment : `.${segment}`;
    })
    .join('');
}

export function refusalsOf(error: z.core.$ZodError): Refusal[] {
  return error.issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => ({ path: formatPath([...issue.path, key]), message: 'unknown field' }))
      : [{ path: formatPath(issue.path), message: issue.message }],
  );
}

/** One line: the path, then the cause. */
export function describeRefusal({ path, message }: Refusal): string {
  return path === '' ? message : `${path}: ${message}`;
}
