// The jobs that a job waits for, and what has been seen of them. Jobs and Workloads carry the same annotations.
import { z } from 'zod';
import type { ObjectMeta } from '../kubernetes/metadata.ts';
import { Keys } from '../kueue/keys.ts';

export const DependencyKeys = {
  after: 'sluice.dev/after',
  afterAny: 'sluice.dev/after-any',
  /** The manager writes this one. */
  record: 'sluice.dev/dependencies-seen',
} as const;

/** `Gone`: it was deleted, and nobody saw it succeed or fail. */
const JobEnd = z.enum(['Succeeded', 'Failed', 'TimedOut', 'Gone']);
export type JobEnd = z.infer<typeof JobEnd>;

/** Which job of that name was seen, and how it ended. */
const Sighting = z.object({ uid: z.string(), end: JobEnd.optional() });
export type Sighting = z.infer<typeof Sighting>;

/** `of` is the UID of the object that it was made for, so that a copy of a manifest does not inherit it. */
const DependencyRecord = z.object({ of: z.string(), jobs: z.record(z.string(), Sighting) });
export type DependencyRecord = z.infer<typeof DependencyRecord>;

export interface Dependency {
  /** Such as `job/prepare`. */
  readonly name: string;
  readonly mustSucceed: boolean;
  /** Undefined until the job has been seen to exist. */
  readonly seen?: Sighting;
}

type Annotated = { readonly metadata: Pick<ObjectMeta, 'uid' | 'labels' | 'annotations'> };

export const hasDependencies = ({ metadata: { annotations } }: Annotated): boolean =>
  !!(annotations?.[DependencyKeys.after] || annotations?.[DependencyKeys.afterAny]);

/** The names in one annotation. `Job.batch/a`, as `kubectl -o name` prints it, is `job/a`. */
export function dependencyNamesIn(list = ''): string[] {
  const entries = list.split(/[\s,]+/).filter(Boolean);
  return entries.map((entry) => entry.replace(/^([^/.]*)[^/]*\//, (_, kind: string) => `${kind.toLowerCase()}/`));
}

/** The record that is its own or, for a Workload, its job's. */
export function dependencyRecordOf({ metadata }: Annotated): DependencyRecord | undefined {
  const text = metadata.annotations?.[DependencyKeys.record];
  if (!text) return undefined;
  try {
    const record = DependencyRecord.parse(JSON.parse(text));
    return [metadata.uid ?? '', metadata.labels?.[Keys.jobUid]].includes(record.of) ? record : undefined;
  } catch {
    // What someone has garbled is seen anew.
    return undefined;
  }
}

/** A job that both annotations name must succeed. */
export function dependenciesOf(object: Annotated): Dependency[] {
  if (!hasDependencies(object)) return [];
  const { annotations = {} } = object.metadata;
  const strict = new Set(dependencyNamesIn(annotations[DependencyKeys.after]));
  const all = new Set([...strict, ...dependencyNamesIn(annotations[DependencyKeys.afterAny])]);
  const seen = new Map(Object.entries(dependencyRecordOf(object)?.jobs ?? {}));
  return Array.from(all, (name) => ({ name, mustSucceed: strict.has(name), seen: seen.get(name) }));
}

export const isMet = ({ mustSucceed, seen }: Dependency): boolean =>
  mustSucceed ? seen?.end === 'Succeeded' : seen?.end !== undefined;

export const unmetDependenciesOf = (object: Annotated): Dependency[] =>
  dependenciesOf(object).filter((dependency) => !isMet(dependency));

/** What a dependency may call a Workload: by its job, by any Pod of its group, or by its own name. */
export function jobNamesOf({ metadata }: { readonly metadata: ObjectMeta }): { name: string; uid: string }[] {
  const own = { kind: 'Workload', name: metadata.name, uid: metadata.uid ?? '' };
  const all = [...(metadata.ownerReferences ?? []), own];
  return all.map(({ kind, name, uid }) => ({ name: `${kind.toLowerCase()}/${name}`, uid }));
}

const ENDS: Record<JobEnd, string> = {
  Succeeded: 'has succeeded',
  Failed: 'has failed',
  TimedOut: 'has reached its time limit',
  Gone: 'was deleted, and nobody saw it succeed or fail',
};

/** Completes a sentence that begins with the job's name. */
export function describeSighting(seen: Partial<Sighting> | undefined): string {
  if (!seen) return 'does not exist yet';
  return seen.end ? ENDS[seen.end] : 'has not ended yet';
}

/** What it must do and what has become of it, to be shown beside its name. */
export const describeDependency = ({ mustSucceed, seen }: Dependency): string =>
  `must ${mustSucceed ? 'succeed' : 'end'}: it ${describeSighting(seen)}`;
