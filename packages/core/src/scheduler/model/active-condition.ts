// Whether a queue can admit Workloads, and if not, why.
import { isTrue, Keys, type AdmissionCheck, type ClusterQueue, type ResourceFlavor } from '@sluice/api';
import { DEEPEST_COHORTS } from '../quota/forest.ts';
import type { Tree } from '../quota/tree.ts';
import type { LocalQueueState } from './local-queue.ts';
import type { ActiveCondition } from './standing.ts';

/** The objects that a ClusterQueue refers to. */
export interface References {
  readonly flavors: ReadonlyMap<string, ResourceFlavor>;
  readonly checks: ReadonlyMap<string, AdmissionCheck>;
  /** Whether the flavor names a Topology that does not exist. */
  lacksTopology(flavor: string): boolean;
}

const inactive = (reason: string, message: string): ActiveCondition => ({ status: 'False', reason, message });

export function clusterQueueCondition(
  { metadata, spec }: ClusterQueue,
  flavorNames: readonly string[],
  { fault }: Tree,
  references: References,
): ActiveCondition {
  const { flavors, checks } = references;
  if (metadata.deletionTimestamp) return inactive('Terminating', 'It is being deleted');
  if (spec.stopPolicy !== 'None') return inactive('Stopped', `Its stopPolicy is ${spec.stopPolicy}`);

  const rules = spec.admissionChecksStrategy?.admissionChecks ?? [];
  const checkNames = rules.map(({ name }) => name);
  const runBy = (controller: string): string[] =>
    checkNames.filter((name) => checks.get(name)?.spec.controllerName === controller);
  const multiKueue = runBy(Keys.multiKueue);
  const perFlavor = rules.filter(({ name, onFlavors = [] }) => multiKueue.includes(name) && onFlavors.length > 0);
  const problems: [reason: string, problem: string, culprits: readonly string[]][] = [
    ['FlavorNotFound', 'ResourceFlavors are missing', flavorNames.filter((name) => !flavors.has(name))],
    ['AdmissionCheckNotFound', 'AdmissionChecks are missing', checkNames.filter((name) => !checks.has(name))],
    [
      'AdmissionCheckInactive',
      'AdmissionChecks are not active',
      checkNames.filter((name) => !isTrue(checks.get(name), 'Active')),
    ],
    [
      'MultipleMultiKueueAdmissionChecks',
      'It may have only one MultiKueue check',
      multiKueue.length > 1 ? multiKueue : [],
    ],
    [
      'MultiKueueAdmissionCheckAppliedPerFlavor',
      'A MultiKueue check must apply to all flavors',
      perFlavor.map(({ name }) => name),
    ],
    [
      'MultiKueueWithProvisioningRequest',
      'With MultiKueue, provisioning checks belong on the workers',
      multiKueue.length > 0 ? runBy(Keys.provisioningRequest) : [],
    ],
    [
      'TopologyNotFound',
      'The Topologies of these flavors are missing',
      multiKueue.length > 0 ? [] : flavorNames.filter((name) => references.lacksTopology(name)),
    ],
  ];
  for (const [reason, problem, culprits] of problems)
    if (culprits.length > 0) return inactive(reason, `${problem}: ${culprits.toSorted().join(', ')}`);

  if (fault === 'cycle') return inactive('CohortCycleDetected', 'The parents of its Cohort form a cycle');
  if (fault) return inactive('CohortTooDeep', `Its tree has more than ${DEEPEST_COHORTS} levels of Cohorts`);
  return { status: 'True', reason: 'Ready', message: 'It can admit Workloads' };
}

export function localQueueCondition({ isStopped, queue }: LocalQueueState): ActiveCondition {
  if (isStopped) return inactive('Stopped', 'It is stopped');
  if (!queue?.object) return inactive('ClusterQueueDoesNotExist', `ClusterQueue ${queue?.name} does not exist`);
  if (!queue.isActive) return inactive('ClusterQueueIsInactive', `ClusterQueue ${queue.name} is inactive`);
  return { status: 'True', reason: 'Ready', message: 'It can take Workloads' };
}
