// How a Workload gets its job's dependencies.
import { DependencyKeys, Keys, dependenciesOf, dependencyNamesIn, dependencyRecordOf } from '@sluice/api';
import { hasDependencies, type KubeObject, type Workload } from '@sluice/api';
import { withAnnotations } from '../../base/metadata.ts';
import type { Unit } from '../../sdk/contract.ts';
import { copiesRecord, recordText } from './record.ts';

const NONE = Object.fromEntries(Object.values(DependencyKeys).map((key) => [key, undefined]));

/** For a variant, or a copy on a worker cluster. Those are made only once the original has done its waiting. */
export const withoutDependencies = <T extends KubeObject>(object: T): T => withAnnotations(object, NONE);

/** The Workload with the dependencies of its job, or of all the members of its group. */
export function withDependenciesOf({ job: own, parent, group }: Unit, workload: Workload): Workload {
  const job = parent ?? own;
  const { uid = '' } = job.metadata;
  const jobUid = workload.metadata.labels?.[Keys.jobUid];
  // It is for a parent that is not known now.
  if (jobUid !== undefined && jobUid !== uid) return workload;
  const members = (group?.owners.length ? group.owners : [job]).filter(hasDependencies);
  if (members.length === 0) return hasDependencies(workload) ? withoutDependencies(workload) : workload;

  const listed = (key: string): string | undefined =>
    [...new Set(members.flatMap(({ metadata }) => dependencyNamesIn(metadata.annotations?.[key])))].join() || undefined;
  const { after, afterAny, record } = DependencyKeys;
  const named = withAnnotations(workload, { [after]: listed(after), [afterAny]: listed(afterAny) });
  // A group keeps its own record. A job that has lost its record gets it back from this copy.
  if (jobUid === undefined || (!dependencyRecordOf(job) && copiesRecord(workload))) return named;
  return withAnnotations(named, { [record]: recordText(uid, dependenciesOf(job)) });
}
