// The variant of a Workload for one flavor.
import {
  EXTENSION_ANNOTATION,
  Keys,
  isEquivalent,
  type ClusterQueueSpec,
  type Configuration,
  type Workload,
} from '@sluice/api';
import { pickEntries, setIn, unlessEmpty } from '../../base/json.ts';
import { referenceTo } from '../../base/metadata.ts';
import { queueTimeOf } from '../../scheduler/model/facts.ts';
import { schedulerOptions } from '../../scheduler/model/options.ts';
import { flavorNamesOf } from '../../scheduler/policies/concurrent-admission/moves.ts';
import { workloadNameOf } from '../../sdk/naming.ts';
import { withoutDependencies } from '../dependencies/copying.ts';

/** These would make a variant pass for the Workload of the job, or concern the parent's present run. */
const PARENT_ONLY = new Set<string>([
  Keys.concurrentAdmissionParent,
  Keys.jobUid,
  Keys.isGroupWorkload,
  Keys.unwanted,
  EXTENSION_ANNOTATION,
]);

function sharedBy(parent: Workload): Pick<Workload['metadata'], 'labels' | 'annotations'> {
  const { labels, annotations } = withoutDependencies(parent).metadata;
  const isShared = (key: string): boolean => !PARENT_ONLY.has(key);
  const job = labels?.[Keys.jobUid];
  const own = { ...pickEntries(labels, isShared), ...(job && { [Keys.parentJobUid]: job }) };
  return { labels: unlessEmpty(own), annotations: pickEntries(annotations, isShared) };
}

/** The variant after an edit of its parent's labels or annotations. What others have added to it stays. */
export function withMetadataOf(parent: Workload, variant: Workload): Workload {
  const [shared, { metadata }] = [sharedBy(parent), variant];
  const own = pickEntries(metadata.annotations, (key) => key !== Keys.priorityBoost);
  const labels = unlessEmpty({ ...metadata.labels, ...shared.labels });
  const place = pickEntries(own, (key) => key === Keys.allowedResourceFlavors || key === Keys.queuedAt);
  return { ...variant, metadata: { ...metadata, labels, annotations: { ...own, ...shared.annotations, ...place } } };
}

export function variantFor(
  parent: Workload,
  flavor: string,
  queue: ClusterQueueSpec,
  configuration: Configuration,
): Workload {
  const { name, namespace } = parent.metadata;
  const { labels, annotations } = sharedBy(parent);
  // Times of creation have whole seconds. The milliseconds put a preferred flavor first, in the parent's place.
  const place = queueTimeOf(parent, schedulerOptions(configuration)) + flavorNamesOf(queue).indexOf(flavor);
  const metadata = {
    name: workloadNameOf(parent, configuration, `${name}-variant-${flavor}`).replace(/^workload-/, ''),
    namespace,
    labels,
    annotations: {
      ...annotations,
      [Keys.allowedResourceFlavors]: flavor,
      [Keys.variantOf]: name,
      [Keys.queuedAt]: new Date(place).toISOString(),
    },
    ownerReferences: [{ ...referenceTo(parent), controller: true }],
  };
  const spec = { ...parent.spec, preemptionGates: [{ name: Keys.concurrentAdmission }] };
  return { apiVersion: parent.apiVersion, kind: parent.kind, metadata, spec };
}

/** For a flavor that a running job does not want. The mark tells it from a variant that a check or a user has deactivated. */
export const asUnwanted = (variant: Workload): Workload =>
  setIn(setIn(variant, ['spec', 'active'], false), ['metadata', 'annotations', Keys.unwanted], 'true');

export const isUnwanted = ({ metadata }: Workload): boolean => metadata.annotations?.[Keys.unwanted] !== undefined;

/** Whether the variant asks for just what its parent does, so that its admission is right for the parent. */
export function isCopyOf(variant: Workload, parent: Workload): boolean {
  const askedBy = ({ spec }: Workload): object => ({ ...spec, active: true, preemptionGates: undefined });
  const isOwned = variant.metadata.ownerReferences?.some(({ uid }) => uid === parent.metadata.uid) ?? false;
  return isOwned && isEquivalent(askedBy(variant), askedBy(parent));
}
