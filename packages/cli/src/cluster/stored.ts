import {
  deactivationOf,
  isTrue,
  Keys,
  type KubeObject,
  type LabelSelector,
  type LocalQueue,
  type Workload,
} from '@sluice/api';

/** An object as the API server sent it: its CRD has checked what is there, but the spec itself may be missing. */
export type Stored<T extends KubeObject & { spec: object }> = Omit<T, 'spec'> & { spec?: T['spec'] };

export type Phase = 'pending' | 'quotareserved' | 'admitted' | 'timedout' | 'deactivated' | 'finished';

/** A deactivated Workload shows as admitted for as long as it is, as in kueuectl. */
export function phaseOf(workload: Stored<Workload>): Phase {
  if (isTrue(workload, 'Finished')) return 'finished';
  if (isTrue(workload, 'Admitted')) return 'admitted';
  if (isTrue(workload, 'QuotaReserved')) return 'quotareserved';
  const deactivation = deactivationOf(workload);
  if (!deactivation) return 'pending';
  return deactivation === 'TimedOut' ? 'timedout' : 'deactivated';
}

export const isWorkload = (object: KubeObject): object is Workload => object.kind === 'Workload';

/** Whether the Workload was made for the job with this UID, or for its Pods. */
export function belongsTo({ metadata }: Stored<Workload>, uid: string | undefined): boolean {
  return metadata.labels?.[Keys.jobUid] === uid || (metadata.ownerReferences ?? []).some((owner) => owner.uid === uid);
}

/** The label selector of a job's Pods, for the kinds that have `spec.selector`. */
export function podSelectorOf(job: KubeObject & { spec?: { selector?: LabelSelector } }): string | undefined {
  const labels = Object.entries(job.spec?.selector?.matchLabels ?? {});
  return labels.map((pair) => pair.join('=')).join() || undefined;
}

/** The key of a Workload's LocalQueue, as `keyOf` gives it. */
export const localQueueKeyOf = ({ metadata, spec }: Stored<Workload>): string =>
  `${metadata.namespace}/${spec?.queueName ?? ''}`;

export const clusterQueueNameOf = ({ spec }: Stored<LocalQueue>): string => spec?.clusterQueue ?? '';
