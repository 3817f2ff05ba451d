// The variant of a Workload for one flavor.
import { Keys, isEquivalent, type ClusterQueueSpec, type Configuration, type Workload } from '@sluice/api';
import { pickEntries } from '../../base/json.ts';
import { referenceTo } from '../../base/metadata.ts';
import { queueTimeOf } from '../../scheduler/model/facts.ts';
import { schedulerOptions } from '../../scheduler/model/options.ts';
import { flavorNamesOf } from '../../scheduler/policies/concurrent-admission/moves.ts';
import { workloadNameOf } from '../../sdk/naming.ts';
import { withoutDependencies } from '../dependencies/copying.ts';

/** These would make a variant pass for the Workload of the job. */
const PARENT_ONLY = new Set<string>([Keys.concurrentAdmissionParent, Keys.jobUid, Keys.isGroupWorkload]);

export function variantFor(
  parent: Workload,
  flavor: string,
  queue: ClusterQueueSpec,
  configuration: Configuration,
): Workload {
  const { name, namespace, labels, annotations } = parent.metadata;
  const isShared = (key: string): boolean => !PARENT_ONLY.has(key);
  // Times of creation have whole seconds. The milliseconds put a preferred flavor first, in the parent's place.
  const place = queueTimeOf(parent, schedulerOptions(configuration)) + flavorNamesOf(queue).indexOf(flavor);
  const metadata = {
    name: workloadNameOf(parent, configuration, `${name}-variant-${flavor}`).replace(/^workload-/, ''),
    namespace,
    labels: pickEntries(labels, isShared),
    annotations: {
      ...pickEntries(annotations, isShared),
      [Keys.allowedResourceFlavors]: flavor,
      [Keys.queuedAt]: new Date(place).toISOString(),
    },
    ownerReferences: [{ ...referenceTo(parent), controller: true }],
  };
  const spec = { ...parent.spec, preemptionGates: [{ name: Keys.concurrentAdmission }] };
  return withoutDependencies({ apiVersion: parent.apiVersion, kind: parent.kind, metadata, spec });
}

/** Whether the variant asks for just what its parent does, so that its admission is right for the parent. */
export function isCopyOf(variant: Workload, parent: Workload): boolean {
  const askedBy = ({ spec }: Workload): object => ({ ...spec, active: true, preemptionGates: undefined });
  const isOwned = variant.metadata.ownerReferences?.some(({ uid }) => uid === parent.metadata.uid) ?? false;
  return isOwned && isEquivalent(askedBy(variant), askedBy(parent));
}
