// Which Workloads belong to a Pod or to a job, as the stored objects tell it.
import { HOSTNAME_LABEL, Keys, type KubeObject, type Pod, type Workload } from '@sluice/api';

import type { Objects } from './quota.ts';

export const hostOf = ({ spec }: Pod) => spec.nodeSelector?.[HOSTNAME_LABEL];
export const podSetOf = ({ metadata }: Pod) => metadata.labels?.[Keys.podSet];

const isOwnedBy = ({ metadata }: Workload, owner: KubeObject) =>
  metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;

/** The name of its Workload or, as every slice of an elastic job pays for all its Pods, of the first. Else its own UID. */
export function payerOf({ metadata: { labels = {}, annotations = {}, uid } }: Pod): string {
  const named = annotations[Keys.workloadSliceName] ?? annotations[Keys.workload] ?? annotations[Keys.podGroupName];
  return named ?? labels[Keys.podGroupName] ?? uid;
}

export const namesOf = ({ metadata: { name, annotations, ownerReferences = [] } }: Workload) => [
  annotations?.[Keys.workloadSliceName] ?? name,
  ...ownerReferences.map(({ uid }) => uid),
];

export const paysFor = (workload: Workload, pod: Pod) => namesOf(workload).includes(payerOf(pod));

export const podsOf = (objects: Objects, workload: Workload) =>
  objects.list<Pod>('pods').filter((pod) => paysFor(workload, pod));

export const workloadsOf = (objects: Objects, job: KubeObject) =>
  objects.list<Workload>('workloads').filter((workload) => isOwnedBy(workload, job));
