import { Keys, isTrue, kinds, type PriorityClass, type Workload, type WorkloadSpec } from '@sluice/api';
import type { Unit } from '../adapter/contract.ts';
import { warning, type Notice } from '../plan/effects.ts';
import type { Index, Lookup } from '../plan/lookup.ts';

export type Priority = Pick<WorkloadSpec, 'priority' | 'priorityClassRef'>;

/** A priority, or the warning that its class is missing. */
export type Priced = Priority | { readonly missing: Notice };

const byDefault: Index<PriorityClass> = ({ globalDefault }) => (globalDefault ? ['default'] : []);

function fromWorkloadClass({ job }: Unit, name: string, cluster: Lookup): Priced {
  const found = cluster.get(kinds.WorkloadPriorityClass, name);
  return found
    ? { priority: found.value, priorityClassRef: { group: 'kueue.x-k8s.io', kind: 'WorkloadPriorityClass', name } }
    : { missing: warning(job, 'WorkloadPriorityClassNotFound', `WorkloadPriorityClass ${name} does not exist`) };
}

const fromPodClass = ({ value, metadata: { name } }: PriorityClass): Priority => ({
  priority: value,
  priorityClassRef: { group: 'scheduling.k8s.io', kind: 'PriorityClass', name },
});

export function priorityOf(unit: Unit, cluster: Lookup): Priced {
  const label = unit.job.metadata.labels?.[Keys.priorityClass];
  if (label) return fromWorkloadClass(unit, label, cluster);

  const name =
    unit.priorityClassName || unit.podSets?.map(({ template }) => template.spec?.priorityClassName).find(Boolean);
  if (name) {
    const found = cluster.get(kinds.PriorityClass, name);
    if (found) return fromPodClass(found);
    return { missing: warning(unit.job, 'PriorityClassNotFound', `PriorityClass ${name} does not exist`) };
  }
  const [lowest] = cluster.list(kinds.PriorityClass, byDefault, 'default').toSorted((a, b) => a.value - b.value);
  return lowest ? fromPodClass(lowest) : { priority: 0, priorityClassRef: undefined };
}

/** The priority that a changed class label gives an existing Workload, if it may still change. */
export function relabelledPriority(unit: Unit, workload: Workload, cluster: Lookup): Priced | undefined {
  const label = unit.job.metadata.labels?.[Keys.priorityClass];
  const present = workload.spec.priorityClassRef;
  // A MultiKueue copy has the priority that its hub gives it.
  if (workload.metadata.labels?.[Keys.multiKueueOrigin]) return undefined;
  const isFixed = present ? present.kind === 'PriorityClass' : isTrue(workload, 'QuotaReserved');
  return label && label !== present?.name && !isFixed ? fromWorkloadClass(unit, label, cluster) : undefined;
}
