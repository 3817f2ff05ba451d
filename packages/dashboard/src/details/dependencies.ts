import { dependenciesOf, describeDependency, jobNamesOf, keyOf, type KubeObject, type Workload } from '@sluice/api';
import type { Detail } from '../protocol.ts';

/** They are all in its namespace, so whoever may see the Workload may see them. */
export function dependencyRowsOf(workload: Workload, all: IteratorObject<KubeObject>): Detail['dependencies'] {
  const dependencies = dependenciesOf(workload);
  if (dependencies.length === 0) return undefined;
  const neighbours = all.filter(({ metadata }) => metadata.namespace === workload.metadata.namespace);
  const byUid = new Map(neighbours.flatMap((each) => jobNamesOf(each).map(({ uid }) => [uid, keyOf(each)] as const)));
  return dependencies.map((dependency) => ({
    name: dependency.name,
    text: describeDependency(dependency),
    workload: dependency.seen && byUid.get(dependency.seen.uid),
  }));
}
