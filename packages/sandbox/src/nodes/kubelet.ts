import { kinds } from '@sluice/api';
import { Informer, hasStatus, silentLog, systemClock, type Client, type KubeObject } from '@sluice/kube';
import { nextStep, type SimulatedPod } from './pod-life.ts';
import { setPodState } from './pod-status.ts';

const retryMs = 1000;

/** Stands in for the kubelets of all nodes, until the returned function is called. */
export function startKubelet(client: Client, defaultJobSeconds: number | undefined): () => void {
  const pods = new Map<string | undefined, { pod: SimulatedPod; cancelWake?: () => void }>();

  function observe(pod: SimulatedPod): void {
    forget(pod.metadata.uid);
    pods.set(pod.metadata.uid, { pod });
    void sync(pod);
  }

  function forget(uid: string | undefined): void {
    pods.get(uid)?.cancelWake?.();
    pods.delete(uid);
  }

  async function sync(pod: SimulatedPod): Promise<void> {
    const { uid, resourceVersion } = pod.metadata;
    const step = nextStep(pod, Date.now(), defaultJobSeconds);
    try {
      if (step.kind === 'wait') wakeAfter(step.until - Date.now(), pod);
      if (step.kind === 'enter') await setPodState(client, pod, { ...step, resourceVersion });
      if (step.kind === 'remove') {
        await client.delete(kinds.Pod, pod.metadata, { gracePeriodSeconds: 0, preconditions: { uid } });
      }
    } catch (error) {
      // A write that lost a race is followed by another event for the same Pod.
      if (!hasStatus(error, 404, 409)) wakeAfter(retryMs, pod);
    }
  }

  function wakeAfter(ms: number, pod: SimulatedPod): void {
    const entry = pods.get(pod.metadata.uid);
    if (entry?.pod === pod) entry.cancelWake = systemClock.after(ms, () => void sync(pod));
  }

  const informer = new Informer({
    client,
    type: kinds.Pod,
    fieldSelector: 'spec.nodeName!=',
    clock: systemClock,
    random: Math.random,
    log: silentLog,
    onChange: (object) => observe(object as KubeObject & SimulatedPod),
    onDelete: ({ metadata }) => forget(metadata.uid),
  });
  informer.start();
  return () => {
    informer.stop();
    for (const uid of pods.keys()) forget(uid);
  };
}
