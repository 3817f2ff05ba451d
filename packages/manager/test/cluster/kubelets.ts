import { isDeepStrictEqual } from 'node:util';

import { HOSTNAME_LABEL, isTrue, type Pod, timestamp } from '@sluice/api';
import { ApiError } from '@sluice/kube';

import type { Cluster } from './cluster.ts';

export const hasEnded = ({ status }: Pod) => status?.phase === 'Succeeded' || status?.phase === 'Failed';
export const isGated = ({ spec }: Pod) => spec.schedulingGates?.length > 0;
/** It runs, or is about to. */
export const isStarted = (pod: Pod) => !isGated(pod) && !hasEnded(pod) && !pod.metadata.deletionTimestamp;

/** A Pod that has been ungated cannot be moved, so it cannot be ungated twice either. */
export function validatePod(before: Pod, after: Pod): void {
  const placement = ({ spec }: Pod) => [spec.nodeSelector, spec.schedulingGates];
  if (!isGated(before) && !isDeepStrictEqual(placement(before), placement(after))) {
    throw new ApiError(422, 'Invalid', 'spec: an ungated Pod cannot be placed again');
  }
}

/** kube-scheduler and the kubelets. A Pod that is pinned to no node runs on one that never fails. */
export class Kubelets {
  /** While this is false, Pods run on and on. */
  podsMayEnd = true;
  readonly #cluster: Cluster;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    cluster.store.listeners.add(({ plural, before, after }) => {
      if (plural === 'nodes') this.#reconsider((after ?? before).metadata.name);
      if (plural !== 'pods' || !after) return;
      if (!isGated(after) && (!before || isGated(before))) this.#soon(after, (pod) => this.#run(pod));
      if (after.metadata.deletionTimestamp && !before.metadata.deletionTimestamp) this.#stop(after);
    });
  }

  letPodsEnd(): void {
    this.podsMayEnd = true;
    for (const pod of this.#cluster.store.list<Pod>('pods')) if (pod.status?.phase === 'Running') this.#endLater(pod);
  }

  /** Every dead kubelet comes back. */
  revive(): void {
    for (const pod of this.#cluster.store.list<Pod>('pods')) if (pod.metadata.deletionTimestamp) this.#stop(pod);
  }

  /** A Pod may now have a node to run or to stop on, or have lost its own, which is noticed late. */
  #reconsider(node: string): void {
    const pinned = this.#cluster.store
      .list<Pod>('pods')
      .filter(({ spec }) => spec.nodeSelector?.[HOSTNAME_LABEL] === node);
    for (const one of pinned) {
      if (one.metadata.deletionTimestamp) this.#stop(one);
      else if (!one.spec.nodeName) this.#soon(one, (pod) => this.#run(pod));
      else if (!this.#hasNode(one)) this.#soon(one, (pod) => this.#hasNode(pod) || this.#evict(pod), 30_000);
    }
  }

  #hasNode({ spec }: Pod): boolean {
    const name = spec.nodeSelector?.[HOSTNAME_LABEL];
    return !name || isTrue(this.#cluster.store.get('nodes', { name }), 'Ready');
  }

  #soon({ metadata }: Pod, act: (pod: Pod) => unknown, mostMs?: number): void {
    this.#cluster.soon(() => {
      const pod = this.#cluster.store.get<Pod>('pods', metadata);
      if (pod?.metadata.uid === metadata.uid) act(pod);
    }, mostMs);
  }

  #run(pod: Pod): void {
    if (!isStarted(pod) || pod.spec.nodeName || !this.#hasNode(pod)) return;
    this.#cluster.store.bind(pod, pod.spec.nodeSelector?.[HOSTNAME_LABEL] ?? 'elsewhere', this.#status(pod, 'Running'));
    this.#endLater(pod);
  }

  #endLater(running: Pod): void {
    const { dice, faults } = this.#cluster;
    if (running.spec.restartPolicy === 'Always') return;
    const phase = () => (faults.isOn && dice.chance(0.2) ? 'Failed' : 'Succeeded');
    const end = (pod: Pod) => this.podsMayEnd && isStarted(pod) && this.#report(pod, phase());
    this.#cluster.timeline.after(dice.between(0, 10_000), () => this.#soon(running, end, 40_000));
  }

  #evict(pod: Pod): void {
    if (!hasEnded(pod)) this.#cluster.store.delete('pods', pod.metadata);
  }

  #stop(deleted: Pod): void {
    const { dice, faults, timeline } = this.#cluster;
    if (deleted.status?.phase !== 'Running' || faults.strikes('deadKubelet')) return;
    const ms = faults.strikes('slowStop') ? dice.between(1000, dice.pick([8000, 30_000, 60_000])) : 0;
    timeline.after(ms, () => this.#soon(deleted, (pod) => this.#terminate(pod)));
  }

  /** On a node that is not ready nothing stops, until the node is back or deleted. */
  #terminate(pod: Pod): void {
    if (!this.#hasNode(pod) && this.#cluster.store.get('nodes', { name: pod.spec.nodeName })) return;
    this.#report(pod, 'Failed');
    this.#cluster.store.delete('pods', pod.metadata);
  }

  #report(pod: Pod, phase: string): void {
    this.#cluster.store.patchStatus('pods', pod.metadata, { status: this.#status(pod, phase) });
  }

  #status({ status }: Pod, phase: string) {
    const lastTransitionTime = timestamp(this.#cluster.timeline.now);
    const ready = { type: 'Ready', status: phase === 'Running' ? 'True' : 'False', lastTransitionTime };
    return { phase, conditions: [...(status?.conditions ?? []).filter(({ type }) => type !== 'Ready'), ready] };
  }
}
