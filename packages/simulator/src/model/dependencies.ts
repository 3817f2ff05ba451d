// Stands in for the manager, which records on each job what becomes of those that it waits for.
import { DependencyKeys, dependenciesOf, dependencyRecordOf, hasDependencies, isTrue, jobNamesOf } from '@sluice/api';
import { keyOf, unmetDependenciesOf, type Dependency, type JobEnd, type KubeObject } from '@sluice/api';
import type { Sighting, Workload } from '@sluice/api';
import { endOfWorkloads, getOrCreate, recordText, withAnnotations } from '@sluice/core/internal';
import { isWorkload, type ClusterState } from './state.ts';

/** Whether it waits for another job. */
export const isHeld = (workload: Workload): boolean =>
  hasDependencies(workload) && !isTrue(workload, 'Finished') && unmetDependenciesOf(workload).length > 0;

const qualified = ({ metadata }: KubeObject, name: string): string => `${metadata.namespace}/${name}`;

function withSightings(workload: Workload, sightingOf: (dependency: Dependency) => Sighting | undefined): Workload {
  const of = dependencyRecordOf(workload)?.of ?? workload.metadata.uid ?? '';
  const next = dependenciesOf(workload).map((each) => ({ ...each, seen: sightingOf(each) }));
  return withAnnotations(workload, { [DependencyKeys.record]: recordText(of, next) });
}

type Finder = (dependent: Workload, dependency: Dependency) => { uid: string; workloads: Workload[] } | undefined;

/** Finds the job that a dependency means: the one that was seen, or else the last of that name. It indexes on first use. */
export function jobFinder(objects: Iterable<KubeObject>): Finder {
  let byName: Map<string, { uid: string; workload: Workload }[]> | undefined;
  function index(): NonNullable<typeof byName> {
    const all = Iterator.from(objects)
      .filter(isWorkload)
      .flatMap((workload) => jobNamesOf(workload).map((job) => ({ ...job, workload })));
    return Map.groupBy(all, ({ name, workload }) => qualified(workload, name));
  }
  return (dependent, { name, seen }) => {
    const named = (byName ??= index()).get(qualified(dependent, name)) ?? [];
    const uid = seen?.uid ?? named.findLast(({ workload }) => !workload.metadata.deletionTimestamp)?.uid;
    const workloads = named.filter((each) => each.uid === uid).map(({ workload }) => workload);
    return uid !== undefined && workloads.length > 0 ? { uid, workloads } : undefined;
  };
}

/** Gives a Workload the record that the manager would, as far as these objects show its dependencies. */
export function dependencyResolver(objects: readonly KubeObject[]): (workload: Workload) => Workload {
  const find = jobFinder(objects);
  return (workload) => {
    if (!isHeld(workload)) return workload;
    return withSightings(workload, (dependency) => {
      const job = dependency.seen?.end ? undefined : find(workload, dependency);
      return job ? { uid: job.uid, end: endOfWorkloads(job.workloads) } : dependency.seen;
    });
  };
}

export function withDependenciesResolved(state: ClusterState): ClusterState {
  const resolve = dependencyResolver(state.objects);
  return { ...state, objects: state.objects.map((object) => (isWorkload(object) ? resolve(object) : object)) };
}

/** The Workloads that these wait for, directly or through others. */
export function awaitedByAll(dependents: readonly Workload[], objects: readonly KubeObject[]): Workload[] {
  const [find, reached] = [jobFinder(objects), new Set(dependents)];
  for (const dependent of reached) {
    const open = unmetDependenciesOf(dependent).filter(({ seen }) => !seen?.end);
    for (const workload of open.flatMap((each) => find(dependent, each)?.workloads ?? [])) reached.add(workload);
  }
  return [...reached];
}

/** Who waits for whom among the Workloads of a model. */
export class Dependents {
  readonly #workloads: ReadonlyMap<string, Workload>;
  /** The keys of those that name a job. Some may have gone. */
  readonly #awaiting = new Map<string, Set<string>>();

  constructor(workloads: ReadonlyMap<string, Workload>) {
    this.#workloads = workloads;
  }

  add(workload: Workload): void {
    for (const { name, seen } of dependenciesOf(workload))
      if (!seen?.end) getOrCreate(this.#awaiting, qualified(workload, name), () => new Set()).add(keyOf(workload));
  }

  /** The dependents of a Workload that has left the model, with its end in their records. */
  toldOf(ended: Workload, end: JobEnd): Workload[] {
    if (this.#awaiting.size === 0) return [];
    const jobs = jobNamesOf(ended).filter(
      ({ name, uid }) => this.#awaiting.has(qualified(ended, name)) && !this.#goesOn(ended, uid),
    );
    const keys = new Set(jobs.flatMap(({ name }) => [...(this.#awaiting.get(qualified(ended, name)) ?? [])]));
    const sightingOf = ({ name, seen }: Dependency): Sighting | undefined => {
      const job = jobs.find((each) => each.name === name && each.uid === (seen?.uid ?? each.uid));
      return job && !seen?.end ? { uid: job.uid, end } : seen;
    };
    return [...keys].flatMap((key) => this.#workloads.get(key) ?? []).map((each) => withSightings(each, sightingOf));
  }

  /** Whether another Workload of the same job still runs. */
  #goesOn(ended: Workload, uid: string): boolean {
    const runs = (other: Workload): boolean =>
      isTrue(other, 'Admitted') && !isTrue(other, 'Finished') && jobNamesOf(other).some((job) => job.uid === uid);
    return uid !== (ended.metadata.uid ?? '') && this.#workloads.values().some(runs);
  }
}
