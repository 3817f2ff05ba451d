import { Keys, isTrue, kinds, type PriorityClass, type Workload, type WorkloadSpec } from '@sluice/api';
import { warning, type KubeEvent } from '../../base/effects.ts';
import type { Index, Lookup } from '../../base/lookup.ts';
import type { Unit } from '../../sdk/contract.ts';
import type { Pairing } from './pairing.ts';

export type Priority = Pick<WorkloadSpec, 'priority' | 'priorityClassRef'>;

/** A priority, or the warning that its class is missing. */
export type PriorityResult = Priority | { readonly missing: KubeEvent };

const byDefault: Index<PriorityClass> = ({ globalDefault }) => (globalDefault ? ['default'] : []);

function fromWorkloadClass({ job }: Unit, name: string, cluster: Lookup): PriorityResult {
  const found = cluster.get(kinds.WorkloadPriorityClass, name);
  return found
    ? { priority: found.value, priorityClassRef: { group: 'kueue.x-k8s.io', kind: 'WorkloadPriorityClass', name } }
    : { missing: warning(job, 'WorkloadPriorityClassNotFound', `WorkloadPriorityClass ${name} does not exist`) };
}

const fromPodClass = ({ value, metadata: { name } }: PriorityClass): Priority => ({
  priority: value,
  priorityClassRef: { group: 'scheduling.k8s.io', kind: 'PriorityClass', name },
});

const podClassOf = ({ priorityClassName, podSets }: Unit): string | undefined =>
  priorityClassName || podSets?.map(({ template }) => template.spec?.priorityClassName).find(Boolean);

export function priorityOf(unit: Unit, cluster: Lookup): PriorityResult {
  const label = unit.job.metadata.labels?.[Keys.priorityClass];
  if (label) return fromWorkloadClass(unit, label, cluster);

  const name = podClassOf(unit);
  if (name) {
    const found = cluster.get(kinds.PriorityClass, name);
    if (found) return fromPodClass(found);
    return { missing: warning(unit.job, 'PriorityClassNotFound', `PriorityClass ${name} does not exist`) };
  }
  const [lowest] = cluster.list(kinds.PriorityClass, byDefault, 'default').toSorted((a, b) => a.value - b.value);
  return lowest ? fromPodClass(lowest) : { priority: 0, priorityClassRef: undefined };
}

/** Whether the job names another class than its Workload has. */
function namesOtherClass({ unit, prebuilt }: Pairing, workload: Workload, cluster: Lookup): boolean {
  const label = unit.job.metadata.labels?.[Keys.priorityClass];
  const present = workload.spec.priorityClassRef;
  if (label) return present?.kind !== 'WorkloadPriorityClass' || present.name !== label;
  // The job's label cannot be removed, so a WorkloadPriorityClass here was set on the Workload itself.
  if (prebuilt || !unit.podSets || present?.kind === 'WorkloadPriorityClass') return false;
  const name = podClassOf(unit);
  if (name || !present) return name !== present?.name;
  const found = cluster.get(kinds.PriorityClass, present.name);
  return !isTrue(workload, 'QuotaReserved') && !!found && !found.globalDefault;
}

/** The priority that an edit of the job's class gives its Workload, or the warning that says why it cannot. */
export function editedPriority(
  pairing: Pairing,
  workload: Workload,
  cluster: Lookup,
): Priority | KubeEvent | undefined {
  // A MultiKueue copy has the priority that its hub gives it.
  if (workload.metadata.labels?.[Keys.multiKueueOrigin] || !namesOtherClass(pairing, workload, cluster))
    return undefined;
  const { unit } = pairing;
  if (isTrue(workload, 'QuotaReserved') && workload.spec.priorityClassRef?.kind !== 'WorkloadPriorityClass') {
    const message = 'Its new priority class takes effect only when it is queued again, since it holds quota';
    return warning(unit.job, 'PriorityNotChanged', message);
  }
  const result = priorityOf(unit, cluster);
  return 'missing' in result ? result.missing : result;
}
