import { DependencyKeys, type Dependency, type JobEnd, type Workload } from '@sluice/api';
import { recordText } from '@sluice/core/internal';
import type { TraceJob } from '../trace/trace.ts';

const UNKNOWN = 'a dependency that is not in the trace is met';

/** By the kind of its verdict, why a job never started. */
export const DEPENDENCY_CAUSES: Readonly<Record<string, string>> = {
  awaitingDependencies: 'a dependency never ran',
  dependencyFailed: 'a dependency reached its time limit',
  dependencyCycle: 'its dependencies form a cycle',
};

/** Turns the dependencies of a trace's jobs into those of their Workloads. */
export class TraceDependencies {
  /** By namespace and name, in the order of their arrival. It is empty if no job waits for another. */
  readonly #named: Map<string, { readonly job: TraceJob; readonly workload: string }[]>;
  readonly #ends = new Map<string, JobEnd>();

  /** `nameAt` gives the name, which is also the UID, of the Workload for a job. */
  constructor(jobs: readonly TraceJob[], nameAt: (index: number) => string) {
    const all = jobs.some(({ dependencies }) => dependencies) ? jobs : [];
    const entries = all.map((job, index) => ({ job, workload: nameAt(index) }));
    this.#named = Map.groupBy(entries, ({ job }) => `${job.route.namespace}/${job.name}`);
  }

  noteEnd({ metadata }: Workload, end: JobEnd): void {
    if (this.#named.size > 0) this.#ends.set(metadata.name, end);
  }

  /** Of several jobs with one name, it waits for the last to arrive before it, or else the first to arrive after. */
  of(job: TraceJob, own: string): { annotations?: Record<string, string>; assumption?: string } {
    if (!job.dependencies) return {};
    const found = job.dependencies.flatMap(({ name, mustSucceed }): Dependency | [] => {
      const named = this.#named.get(`${job.route.namespace}/${name}`) ?? [];
      const uid = (named.findLast(({ workload }) => workload < own) ?? named.find(({ workload }) => workload > own))
        ?.workload;
      return uid ? { name: `workload/${uid}`, mustSucceed, seen: { uid, end: this.#ends.get(uid) } } : [];
    });
    const listed = (isStrict: boolean): string =>
      found.flatMap(({ name, mustSucceed }) => (mustSucceed === isStrict ? name : [])).join();
    const { after, afterAny, record } = DependencyKeys;
    return {
      annotations: { [after]: listed(true), [afterAny]: listed(false), [record]: recordText(own, found) },
      assumption: found.length < job.dependencies.length ? UNKNOWN : undefined,
    };
  }
}
