import {
  findCondition,
  firstFew,
  keyOf,
  matchesSelector,
  type ClusterQueue,
  type KubeObject,
  type LocalQueue,
  type ResourceFlavor,
} from '@sluice/api';
import { clusterQueueNameOf, type Stored } from '../cluster/stored.ts';
import { error, warning, type Finding } from './finding.ts';

const FIXES: Readonly<Record<string, string>> = {
  AdmissionCheckNotFound: 'Create the AdmissionCheck, or take it out of spec.admissionChecksStrategy.',
  AdmissionCheckInactive: "Read why, and check that the check's controller runs: kubectl describe admissionchecks",
  TopologyNotFound: "Create the Topology that the flavor's spec.topologyName names.",
  CohortCycleDetected: 'Change spec.parentName of one of its Cohorts, so that none is its own ancestor.',
  Terminating: 'It goes once no Workload holds its quota. Wait for those, or delete them.',
};

/** Missing flavors are looked up here, so that they show even while no manager writes the status. */
export function* checkClusterQueues(
  queues: readonly Stored<ClusterQueue>[],
  flavors: readonly KubeObject[],
): Iterable<Finding> {
  if (queues.length === 0) yield warning('There is no ClusterQueue.', 'Create one: sluice create clusterqueue --help');
  const present = new Set(flavors.map(({ metadata }) => metadata.name));
  for (const queue of queues) {
    const { metadata, spec } = queue;
    const { name } = metadata;
    const active = findCondition(queue, 'Active');
    const missing = (spec?.resourceGroups ?? [])
      .flatMap((group) => group.flavors.map((flavor) => flavor.name))
      .filter((flavor) => !present.has(flavor));
    if (missing.length > 0) {
      yield error(
        `ClusterQueue ${name} admits nothing, since ResourceFlavors are missing: ${firstFew(missing)}.`,
        `Correct the name, or create it: sluice create resourceflavor ${missing[0]}`,
      );
    } else if (active?.reason === 'Stopped') {
      yield warning(`ClusterQueue ${name} is stopped.`, `sluice resume clusterqueue ${name}`);
    } else if (active?.status === 'False') {
      yield error(
        `ClusterQueue ${name} is inactive: ${active.message}`,
        FIXES[active.reason] ?? `sluice edit clusterqueue ${name}`,
      );
    }
    if (!spec?.namespaceSelector) {
      yield warning(
        `ClusterQueue ${name} has no namespaceSelector, so no namespace may use it.`,
        `To allow all: sluice patch clusterqueue ${name} --type merge -p '{"spec":{"namespaceSelector":{}}}'`,
      );
    }
  }
}

export function* checkLocalQueues(
  queues: readonly Stored<LocalQueue>[],
  clusterQueues: readonly KubeObject[],
): Iterable<Finding> {
  const present = new Set(clusterQueues.map(({ metadata }) => metadata.name));
  for (const [target, localQueues] of Map.groupBy(queues, clusterQueueNameOf)) {
    if (present.has(target)) continue;
    yield error(
      `There is no ClusterQueue "${target}" for these LocalQueues: ${firstFew(localQueues.map(keyOf))}.`,
      'Create it, or delete and create the LocalQueues: their spec.clusterQueue cannot change.',
    );
  }
  for (const queue of queues.filter(({ spec }) => (spec?.stopPolicy ?? 'None') !== 'None')) {
    yield warning(
      `LocalQueue ${keyOf(queue)} is stopped.`,
      `sluice resume localqueue ${queue.metadata.name} -n ${queue.metadata.namespace}`,
    );
  }
}

export function* checkFlavors(
  flavors: readonly Stored<ResourceFlavor>[],
  nodes: readonly KubeObject[],
): Iterable<Finding> {
  for (const { metadata, spec } of flavors) {
    const matchLabels = spec?.nodeLabels;
    if (!matchLabels || nodes.some((node) => matchesSelector({ matchLabels }, node.metadata.labels ?? {}))) continue;
    yield warning(
      `No node has the labels of ResourceFlavor ${metadata.name}, so Pods that are admitted on it stay Pending.`,
      'Correct its spec.nodeLabels, unless an autoscaler adds such nodes when they are needed.',
    );
  }
}
