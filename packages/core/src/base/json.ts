import { isRecord } from '@sluice/api';

/** The path to a value inside an object, such as `['spec', 'replicatedJobs', 0]`. */
export type Path = readonly (string | number)[];

type Fields = Record<string | number, unknown>;

/** Whether two values would be stored alike: key order and undefined fields make no difference. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => sameJson(item, b[i]));
  if (!isRecord(a) || !isRecord(b)) return false;
  for (const key in a) if (!sameJson(a[key], b[key])) return false;
  for (const key in b) if (a[key] === undefined && b[key] !== undefined) return false;
  return true;
}

export function getIn(root: unknown, path: Path): unknown {
  return path.reduce((value, step) => (value as Fields | null | undefined)?.[step], root);
}

/** A copy of `root` with `value` at `path`, sharing everything else. Setting undefined removes a field. */
export function setIn<T>(root: T, path: Path, value: unknown): T {
  const [step, ...rest] = path;
  if (step === undefined) return value as T;
  const before = getIn(root, [step]);
  const after = setIn(before, rest, value);
  if (after === before) return root;
  if (Array.isArray(root)) return root.with(Number(step), after) as T;
  const { [step]: _, ...others } = (root ?? {}) as Fields;
  return (after === undefined ? others : { ...root, [step]: after }) as T;
}

/** Kubernetes stores an empty list or map as an absent one. */
export function unlessEmpty<T extends object>(value: T | null | undefined): T | undefined {
  return value && Object.keys(value).length > 0 ? value : undefined;
}

/** The entries of a map, such as labels, that `isKept` accepts. */
export function pickEntries(
  entries: Readonly<Record<string, string>> | undefined,
  isKept: (key: string, value: string) => boolean,
): Record<string, string> {
  return Object.fromEntries(Object.entries(entries ?? {}).filter(([key, value]) => isKept(key, value)));
}
