import { describeFieldError, isRecord, misspeltFrom, type FieldError, type KubeObject } from '@sluice/api';
import type { Path } from '@sluice/core/internal';
import { kubectlName } from '../model/state.ts';

/** Something to know about a manifest that the cluster would accept. */
export interface Notice {
  /** An `error` cannot work as it is written. A `warning` may not be what was meant. A `note` says what was left out. */
  readonly level: 'error' | 'warning' | 'note';
  /** The file. */
  readonly source: string;
  /** Such as `clusterqueue/vision`. */
  readonly object?: string;
  readonly message: string;
}

export interface Finding extends FieldError {
  readonly level: Notice['level'];
}

export const nameOf = ({ kind, metadata: { name } }: KubeObject): string => kubectlName({ kind, name });

export const noticeOf = (source: string, object: KubeObject, finding: Finding): Notice => ({
  level: finding.level,
  source,
  object: nameOf(object),
  message: describeFieldError(finding),
});

/** A sentence to append, if one of the names is close. */
export function didYouMean(written: string, names: Iterable<string>): string {
  const meant = misspeltFrom(written, names);
  return meant === undefined ? '' : `. Did you mean ${meant}?`;
}

export type Fields = Readonly<Record<string, unknown>>;

/** Each mapping in an object that is the value of a field with one of these names. The status is left out. */
export function mappingsIn(object: KubeObject, names: readonly string[]): [Path, Fields][] {
  const found: [Path, Fields][] = [];
  const visit = (value: unknown, path: Path): void => {
    if (isRecord(value) && names.includes(String(path.at(-1)))) return void found.push([path, value]);
    for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value as object)) {
      if (typeof child === 'object' && child && (path.length > 0 || key !== 'status')) visit(child, [...path, key]);
    }
  };
  visit(object, []);
  return found;
}

/** Each Pod spec in a value, with its path. */
export function* podSpecsIn(value: unknown, path: Path): Generator<[Path, { resourceClaims?: unknown }], void, void> {
  if (typeof value !== 'object' || value === null) return;
  if ('containers' in value) return yield [path, value as object];
  for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value))
    yield* podSpecsIn(child, [...path, key]);
}
