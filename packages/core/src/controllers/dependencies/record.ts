// Keeps what has been seen of a job's dependencies on that job, where it outlives both them and the job's Workloads.
import { DependencyKeys, Keys, dependenciesOf, dependencyRecordOf, hasDependencies, kinds } from '@sluice/api';
import type { Dependency, JobEnd, KubeObject, Sighting, Workload } from '@sluice/api';
import { update, type Effect } from '../../base/effects.ts';
import type { Context, Index } from '../../base/lookup.ts';
import { withAnnotations } from '../../base/metadata.ts';
import type { Adapter } from '../../sdk/contract.ts';
import { endOfWorkloads, isSuperseded, outcomeOfJob } from './ends.ts';

export interface DependencyContext extends Context {
  /** By kind, in lower case. */
  readonly adapters: ReadonlyMap<string, Adapter>;
  /** What the manager saw of a job that may have gone since, and has not stored yet. */
  recall(name: string): Sighting | undefined;
  /** False if the cache may still show an earlier job of that name. */
  isCurrent(job: KubeObject): boolean;
}

/** The UIDs of the jobs that a Workload is for. The label also ties a Deployment to the Workloads of its Pods. */
export const byJobUid: Index<Workload> = ({ metadata: { ownerReferences = [], labels } }) => [
  ...new Set([...ownerReferences.map(({ uid }) => uid), ...[labels?.[Keys.jobUid] ?? []].flat()]),
];

/** Whether a Workload's record is a copy of its job's. That of a bare Workload or a Pod group is its own. */
export function copiesRecord(workload: KubeObject): boolean {
  const jobUid = workload.metadata.labels?.[Keys.jobUid];
  return jobUid !== undefined && dependencyRecordOf(workload)?.of === jobUid;
}

export function recordText(of: string, dependencies: readonly Dependency[]): string {
  const jobs = Object.fromEntries(dependencies.flatMap(({ name, seen }) => (seen ? [[name, seen]] : [])));
  return JSON.stringify({ of, jobs });
}

function endOfJob(adapter: Adapter, uid: string, job: KubeObject | undefined, context: Context): JobEnd | undefined {
  const workloads = context.cluster.list(kinds.Workload, byJobUid, uid).filter((each) => !isSuperseded(each));
  const own = workloads.filter(({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid));
  if (job) return outcomeOfJob(adapter, job, context) ?? endOfWorkloads(own);
  if (workloads.some((each) => !endOfWorkloads([each]))) return undefined;
  return endOfWorkloads(own) ?? 'Gone';
}

/** A dependency is the first job of that name to be seen, and its first end is final. */
function nextSighting({ name, seen }: Dependency, namespace: string, context: DependencyContext): Sighting | undefined {
  const recalled = context.recall(name);
  const known = seen && (seen.end || seen.uid !== recalled?.uid) ? seen : recalled;
  if (known?.end) return known;

  const [kind = '', jobName = ''] = name.split('/');
  const adapter = context.adapters.get(kind);
  if (!adapter && kind !== 'workload') return known;
  const found = context.cluster.get<KubeObject>(adapter?.kind ?? kinds.Workload, jobName, namespace);
  // A job that is being deleted with no outcome is making way for the one that is meant.
  const isLeaving = found?.metadata.deletionTimestamp && !(adapter && outcomeOfJob(adapter, found, context));
  const uid = known?.uid ?? (found && !isLeaving && context.isCurrent(found) ? found.metadata.uid : undefined);
  if (uid === undefined) return undefined;
  const job = found?.metadata.uid === uid ? found : undefined;
  if (adapter) return { uid, end: endOfJob(adapter, uid, job, context) };
  return { uid, end: job ? endOfWorkloads([job as Workload]) : 'Gone' };
}

/** `kubectl replace` drops the record from a job, and its Workloads still have it. */
function storedDependenciesOf(dependent: KubeObject, { cluster }: Context): Dependency[] {
  const { uid = '', annotations } = dependent.metadata;
  if (dependencyRecordOf(dependent) || !hasDependencies(dependent)) return dependenciesOf(dependent);
  const copy = cluster.list(kinds.Workload, byJobUid, uid).find(copiesRecord)?.metadata.annotations;
  const record = copy?.[DependencyKeys.record] ?? annotations?.[DependencyKeys.record];
  return dependenciesOf(withAnnotations(dependent, { [DependencyKeys.record]: record }));
}

/** The write that brings the record of a job, or of a Workload that keeps its own, up to date. */
export function reconcileDependencies(dependent: KubeObject, context: DependencyContext): Effect[] {
  const { namespace = '', uid = '' } = dependent.metadata;
  const next = storedDependenciesOf(dependent, context).map((dependency) => ({
    ...dependency,
    seen: nextSighting(dependency, namespace, context),
  }));
  const isNeeded = next.some(({ seen }) => seen) || (next.length > 0 && dependencyRecordOf(dependent));
  const recorded = withAnnotations(dependent, {
    [DependencyKeys.record]: isNeeded ? recordText(uid, next) : undefined,
  });
  return update(dependent, recorded).map((effect) => ({ ...effect, urgency: 'admit' }));
}
