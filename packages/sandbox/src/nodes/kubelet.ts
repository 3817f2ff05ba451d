import { kinds } from '@sluice/api';
import { Informer, hasStatus, silentLog, systemClock, type Client, type KubeObject } from '@sluice/kube';
import { nextStep, type SimulatedPod } from './pod-life.ts';
import { setPodState } from './pod-status.ts';

const retryMs = 1000;

/** Stands in for the kubelets of all nodes. */
export class Kubelet {
  readonly #client: Client;
  readonly #defaultJobSeconds: number | undefined;
  readonly #informer: Informer;
  readonly #pods = new Map<string | undefined, { pod: SimulatedPod; cancelWake?: () => void }>();

  constructor(client: Client, defaultJobSeconds: number | undefined) {
    this.#client = client;
    this.#defaultJobSeconds = defaultJobSeconds;
    this.#informer = new Informer({
      client,
      type: kinds.Pod,
      fieldSelector: 'spec.nodeName!=',
      clock: systemClock,
      random: Math.random,
      log: silentLog,
      onChange: (object) => this.#observe(object as KubeObject & SimulatedPod),
      onDelete: ({ metadata }) => this.#forget(metadata.uid),
    });
  }

  start(): void {
    this.#informer.start();
  }

  stop(): void {
    this.#informer.stop();
    for (const uid of this.#pods.keys()) this.#forget(uid);
  }

  #observe(pod: SimulatedPod): void {
    this.#forget(pod.metadata.uid);
    this.#pods.set(pod.metadata.uid, { pod });
    void this.#sync(pod);
  }

  #forget(uid: string | undefined): void {
    this.#pods.get(uid)?.cancelWake?.();
    this.#pods.delete(uid);
  }

  async #sync(pod: SimulatedPod): Promise<void> {
    const { uid, resourceVersion } = pod.metadata;
    const step = nextStep(pod, Date.now(), this.#defaultJobSeconds);
    try {
      if (step.kind === 'wait') this.#wakeAfter(step.until - Date.now(), pod);
      if (step.kind === 'enter') await setPodState(this.#client, pod, { ...step, resourceVersion });
      if (step.kind === 'remove') {
        await this.#client.delete(kinds.Pod, pod.metadata, { gracePeriodSeconds: 0, preconditions: { uid } });
      }
    } catch (error) {
      // A write that lost a race is followed by another event for the same Pod.
      if (!hasStatus(error, 404, 409)) this.#wakeAfter(retryMs, pod);
    }
  }

  #wakeAfter(ms: number, pod: SimulatedPod): void {
    const entry = this.#pods.get(pod.metadata.uid);
    if (entry?.pod === pod) entry.cancelWake = systemClock.after(ms, () => void this.#sync(pod));
  }
}
