import { kinds } from '@sluice/api';
import { pathOf, type Client } from '@sluice/kube';
import type { PodPhase, SimulatedPod } from './pod-life.ts';

export interface PodState {
  phase: PodPhase;
  /** By default a running Pod is ready. */
  ready?: boolean;
  /** The write is refused with a conflict unless the Pod is still at this version. */
  resourceVersion?: string;
}

/** Reports a Pod's state as its kubelet would. Tests call it to end a Pod, or to make one ready. */
export async function setPodState(client: Client, pod: SimulatedPod, state: PodState): Promise<void> {
  const { phase, ready = phase === 'Running', resourceVersion } = state;
  const now = new Date().toISOString().replace(/\.\d+/, '');
  const startedAt = pod.status?.startTime ?? now;
  const exit = phase === 'Succeeded' ? { exitCode: 0, reason: 'Completed' } : { exitCode: 1, reason: 'Error' };
  const status = {
    phase,
    startTime: startedAt,
    conditions: Object.entries({ Initialized: true, ContainersReady: ready, Ready: ready }).map(([type, holds]) => ({
      type,
      status: holds ? 'True' : 'False',
      lastTransitionTime: type === 'Initialized' ? startedAt : now,
    })),
    containerStatuses: pod.spec.containers.map(({ name, image }) => ({
      name,
      image,
      // Without this, the API server takes the node for one that cannot resize a Pod in place.
      resources: {},
      ready,
      state: phase === 'Running' ? { running: { startedAt } } : { terminated: { ...exit, startedAt, finishedAt: now } },
    })),
  };
  await client.request({
    method: 'PATCH',
    path: pathOf(kinds.Pod, pod.metadata, 'status'),
    // This kind of patch merges conditions by type, so those of others survive.
    contentType: 'application/strategic-merge-patch+json',
    body: { metadata: { resourceVersion }, status },
  });
}
