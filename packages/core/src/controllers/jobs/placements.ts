import { Keys, isDnsLabel, type PodSet, type PodSetAssignment, type Workload } from '@sluice/api';
import { fromFlavorsOf } from '../../base/flavors.ts';
import { pickEntries } from '../../base/json.ts';
import type { Lookup } from '../../base/lookup.ts';
import type { Placement, Unit } from '../../sdk/contract.ts';
import { prebuiltNameOf } from '../../sdk/naming.ts';
import { mergeEntries, mergeTolerations } from '../../sdk/templates.ts';
import { chainNameOf, hasFlavorsOnPods, isProvisioningKey } from '../elastic/chain.ts';

type Addition = Partial<Pick<Placement, 'labels' | 'annotations' | 'nodeSelector' | 'tolerations'>>;

const add = (placement: Placement, addition: Addition): Placement => ({
  ...placement,
  labels: mergeEntries('label', placement.labels, addition.labels),
  annotations: mergeEntries('annotation', placement.annotations, addition.annotations),
  nodeSelector: mergeEntries('node selector', placement.nodeSelector, addition.nodeSelector),
  tolerations: mergeTolerations(placement.tolerations, addition.tolerations ?? []),
});

function topologyAnnotations(unit: Unit, podSet: PodSet, assignment: PodSetAssignment): Record<string, string> {
  const { required, preferred, unconstrained, podSetGroupName } = podSet.topologyRequest ?? {};
  const source = unit.podSets?.find(({ name }) => name === podSet.name);
  const statesMode = (required ?? preferred ?? unconstrained) !== undefined;
  const offset = source?.template.metadata?.annotations?.[Keys.podIndexOffset] ?? '0';
  return {
    ...(assignment.topologyAssignment && !statesMode && { [Keys.podSetUnconstrainedTopology]: 'true' }),
    ...(podSetGroupName && source?.ranks?.countsFromZero && { [Keys.podIndexOffset]: offset }),
  };
}

function forEverySlice(addition: Addition): Addition {
  return { ...addition, annotations: pickEntries(addition.annotations, (key) => !isProvisioningKey(key)) };
}

/** A prebuilt Workload may name its pod sets differently from the job. They are then paired by position. */
const nameInJob = ({ group, podSets }: Unit, name: string, index: number): string =>
  group || podSets?.some((podSet) => podSet.name === name) ? name : (podSets?.[index]?.name ?? name);

/** The Workload's copy of the pod sets, from before any start, under the job's names. */
export const originalsOf = (unit: Unit, { spec: { podSets } }: Workload): readonly PodSet[] =>
  prebuiltNameOf(unit.job) === undefined
    ? podSets
    : podSets.map((podSet, index) => ({ ...podSet, name: nameInJob(unit, podSet.name, index) }));

/** What an admission adds to each pod set: its flavors, its queues and what its checks ask for. Throws `StartConflict`. */
export function placementsOf(unit: Unit, workload: Workload, cluster: Lookup): Placement[] {
  const { admission, admissionChecks = [] } = workload.status ?? {};
  const { clusterQueue = '', podSetAssignments = [] } = admission ?? {};
  const { queueName, podSets } = workload.spec;

  return podSets.map((podSet, index) => {
    const { name } = podSet;
    const assignment = podSetAssignments.find((candidate) => candidate.name === name) ?? { name };
    const own: Placement = {
      name: nameInJob(unit, name, index),
      count: podSet.minCount === undefined ? podSet.count : (assignment.count ?? podSet.count),
      labels: {
        [Keys.podSet]: name,
        ...(queueName && queueName.length <= 63 && { [Keys.localQueueName]: queueName }),
        ...(isDnsLabel(clusterQueue) && { [Keys.clusterQueueName]: clusterQueue }),
        ...(workload.metadata.labels?.[Keys.multiKueueOrigin] && { [Keys.multiKueueWorkerWorkloadPod]: 'true' }),
      },
      annotations: {
        [Keys.workload]: workload.metadata.name,
        ...(unit.elastic && { [Keys.workloadSliceName]: chainNameOf(workload) }),
        ...topologyAnnotations(unit, podSet, assignment),
      },
      nodeSelector: {},
      tolerations: [],
      schedulingGates: assignment.topologyAssignment ? [Keys.topologyGate] : [],
    };
    const fromFlavors = unit.elastic && hasFlavorsOnPods(workload) ? [] : fromFlavorsOf(assignment, cluster);
    const fromChecks = admissionChecks.flatMap((check) => check.podSetUpdates?.filter((u) => u.name === name) ?? []);
    return [...fromFlavors, ...(unit.elastic ? fromChecks.map(forEverySlice) : fromChecks)].reduce(add, own);
  });
}
