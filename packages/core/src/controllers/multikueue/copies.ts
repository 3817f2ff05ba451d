// What the hub puts on a worker: a copy of the Workload and, on the worker that wins, the job.
import { Keys, findCondition, isEquivalent, isTrue, type Configuration, type KubeObject } from '@sluice/api';
import { EXTENSION_ANNOTATION, USER_ANNOTATION, extensionOf, userOf } from '@sluice/api';
import type { Workload, WorkloadSpec } from '@sluice/api';
import { managedByPathOf } from '../../sdk/delegation.ts';
import { asksToBeElastic } from '../../sdk/elastic.ts';
import { getIn, setIn } from '../../base/json.ts';
import { withAnnotations, withLabels } from '../../base/metadata.ts';
import { OUT_OF_SYNC, REPLACED } from '../../base/pods/lookup.ts';
import { withoutDependencies } from '../dependencies/copying.ts';
import { OWNER_NOT_FOUND } from '../workloads/ending.ts';
import type { DispatchableKind } from './worker-cluster.ts';

function remoteHeaderOf({ apiVersion, kind, metadata }: KubeObject, { multiKueue }: Configuration): KubeObject {
  const { name, namespace, uid = '' } = metadata;
  const labels = { ...metadata.labels, [Keys.multiKueueOrigin]: multiKueue.origin };
  const annotations = {
    ...metadata.annotations,
    [Keys.multiKueueOriginUid]: uid,
    [USER_ANNOTATION]: userOf({ metadata }),
  };
  return withoutDependencies({ apiVersion, kind, metadata: { name, namespace, labels, annotations } });
}

export function newCopy(workload: Workload, configuration: Configuration): KubeObject {
  const spec = { ...workload.spec, preemptionGates: [{ name: Keys.multiKueue }] };
  return setIn(withLabels(remoteHeaderOf(workload, configuration), { [Keys.jobUid]: undefined }), ['spec'], spec);
}

/** A copy enforces the time limit too, so it asks for what the hub has granted. */
export function withExtensionOf(workload: Workload, copy: Workload): Workload {
  const extension = isTrue(copy, 'QuotaReserved') ? extensionOf(workload) : undefined;
  return extension ? withAnnotations(copy, { [EXTENSION_ANNOTATION]: `${extension.granted}s` }) : copy;
}

/** Points a remote job at its Workload, unless it has several. */
export const boundTo = (workload: Workload, remote: KubeObject, { delegation }: DispatchableKind): KubeObject =>
  withAnnotations(remote, {
    [Keys.prebuiltWorkloadName]: delegation.workloadCount ? undefined : workload.metadata.name,
  });

export function newRemoteJob(
  job: KubeObject,
  workload: Workload,
  jobKind: DispatchableKind,
  configuration: Configuration,
): KubeObject {
  const { delegation } = jobKind;
  const whole = setIn(remoteHeaderOf(job, configuration), ['spec'], getIn(job, ['spec']));
  const path = managedByPathOf(delegation);
  // A job that removed itself on finishing could be gone before the hub had seen it end.
  const hubOnly = [path, [...path.slice(0, -1), 'ttlSecondsAfterFinished']];
  const stripped = hubOnly.reduce((kept, field) => setIn(kept, field, undefined), whole);
  const remote = boundTo(workload, stripped, jobKind);
  return delegation.copy?.(remote) ?? remote;
}

/** The spec that a copy should have, or undefined if it differs in fields that cannot be updated in place. */
export function updatedSpec(copy: Workload, workload: Workload): WorkloadSpec | undefined {
  const { priority, priorityClassRef, podSets } = workload.spec;
  const shrunk = copy.spec.podSets.map((podSet, i) => ({
    ...podSet,
    count: Math.min(podSet.count, podSets[i]?.count ?? 0),
  }));
  const spec = { ...copy.spec, priority, priorityClassRef, ...(asksToBeElastic(workload) && { podSets: shrunk }) };
  return isEquivalent({ ...spec, preemptionGates: workload.spec.preemptionGates }, workload.spec) ? spec : undefined;
}

/** The Finished condition of a copy whose job has ended. The excluded reasons mean that only the copy was given up. */
export function jobEndOf(copy: Workload | undefined): { reason: string; message: string; at: number } | undefined {
  const finished = isTrue(copy, 'Finished') ? findCondition(copy, 'Finished') : undefined;
  if (!finished || [OUT_OF_SYNC, OWNER_NOT_FOUND, REPLACED].includes(finished.reason)) return undefined;
  return { reason: finished.reason, message: finished.message, at: Date.parse(finished.lastTransitionTime) };
}

/** Why a copy can no longer run the job, if it cannot. */
export function whyUnusable(copy: Workload, workload: Workload): string | undefined {
  const type = ['Finished', 'Evicted', 'DeactivationTarget'].find((each) => isTrue(copy, each));
  if (type) return `is ${type === 'Finished' ? 'finished' : 'evicted'}: ${findCondition(copy, type)?.message}`;
  if (copy.metadata.deletionTimestamp) return 'is being deleted';
  return updatedSpec(copy, workload) ? undefined : "differs from the hub's";
}
