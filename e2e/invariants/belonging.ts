// Which Workloads belong to a Pod or to a job, as the stored objects tell it.
import { HOSTNAME_LABEL, Keys, type KubeObject, type Pod, type Workload } from '@sluice/api';

import type { Objects } from './quota.ts';

export const hostOf = ({ spec }: Pod) => spec.nodeSelector?.[HOSTNAME_LABEL];
export const podSetOf = ({ metadata }: Pod) => metadata.labels?.[Keys.podSet];

const isOwnedBy = ({ metadata }: Workload, owner: KubeObject) =>
  metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;

/** Every slice of an elastic job pays for all its Pods. */
export function paysFor(workload: Workload, pod: Pod): boolean {
  const { labels = {}, annotations = {} } = pod.metadata;
  const named =
    annotations[Keys.workloadSliceName] ??
    annotations[Keys.workload] ??
    annotations[Keys.podGroupName] ??
    labels[Keys.podGroupName];
  const { name, annotations: own } = workload.metadata;
  return named === undefined ? isOwnedBy(workload, pod) : named === (own?.[Keys.workloadSliceName] ?? name);
}

export const podsOf = (objects: Objects, workload: Workload) =>
  objects.list<Pod>('pods').filter((pod) => paysFor(workload, pod));

export const workloadsOf = (objects: Objects, job: KubeObject) =>
  objects.list<Workload>('workloads').filter((workload) => isOwnedBy(workload, job));
