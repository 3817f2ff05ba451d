import { isDeepStrictEqual } from 'node:util';

import { pod as podAdapter } from '@sluice/adapter-pod';
import { defaultConfiguration, HOSTNAME_LABEL, Keys, type Pod, timestamp } from '@sluice/api';
import { ApiError } from '@sluice/kube';

import type { Store } from './store.ts';
import type { World } from './world.ts';

const configuration = defaultConfiguration();

export const hasEnded = ({ status }: Pod) => status?.phase === 'Succeeded' || status?.phase === 'Failed';
export const isGated = ({ spec }: Pod) => spec.schedulingGates?.length > 0;
/** It runs, or is about to. */
export const isStarted = (pod: Pod) => !isGated(pod) && !hasEnded(pod) && !pod.metadata.deletionTimestamp;
export const groupOf = ({ metadata }: Pod) => metadata.labels[Keys.podGroupName];
export const podsOf = (store: Store, group: string) => store.list<Pod>('pods').filter((pod) => groupOf(pod) === group);

/** A Pod that has been ungated cannot be moved, so it cannot be ungated twice either. */
export function validatePod(before: Pod, after: Pod): void {
  const placement = ({ spec }: Pod) => [spec.nodeSelector, spec.schedulingGates];
  if (!isGated(before) && !isDeepStrictEqual(placement(before), placement(after))) {
    throw new ApiError(422, 'Invalid', 'spec: an ungated Pod cannot be placed again');
  }
}

/** kube-scheduler and the kubelets, and the owners of Pod groups, who replace each Pod that fails or is deleted. */
export class PodControllers {
  /** The groups that their owners still want, with their Pods' labels and number. */
  readonly groups = new Map<string, { labels: object; total: number }>();
  readonly #world: World;
  #made = 0;

  constructor(world: World) {
    this.#world = world;
    world.store.listeners.add(({ plural, before, after }) => {
      if (plural === 'workloads' && !before && after.metadata.annotations?.[Keys.isGroupWorkload]) {
        world.timeline.after(1, () => this.groups.has(after.metadata.name) || this.withdraw(after.metadata.name));
      }
      if (plural !== 'pods') return;
      if (after && !isGated(after) && isGated(before)) this.#soon(after, (pod) => this.#run(pod));
      if (after?.metadata.deletionGracePeriodSeconds && !before.metadata.deletionTimestamp) {
        this.#soon(after, (pod) => this.#terminate(pod));
      }
      if (!after || after.metadata.deletionTimestamp || hasEnded(after)) this.#fillSoon(groupOf(after ?? before));
    });
  }

  submit(group: string, labels: object, total: number): void {
    this.groups.set(group, { labels, total });
    this.#fillSoon(group);
  }

  /** Deleted Pods keep their places for replacements, so ending a group takes the deletion of its Workload. */
  withdraw(group: string): void {
    const { store } = this.#world;
    this.groups.delete(group);
    for (const { metadata } of podsOf(store, group)) store.delete('pods', metadata);
    const workload = store.get('workloads', { namespace: 'team', name: group });
    if (workload) store.delete('workloads', workload.metadata);
  }

  resume(): void {
    for (const pod of this.#world.store.list<Pod>('pods')) if (pod.status?.phase === 'Running') this.#endLater(pod);
  }

  #soon({ metadata }: Pod, act: (pod: Pod) => void, mostMs = 3000): void {
    const { store, timeline, dice } = this.#world;
    timeline.after(dice.between(5, dice.pick([100, mostMs])), () => {
      const pod = store.get<Pod>('pods', metadata);
      if (pod) act(pod);
    });
  }

  #run(pod: Pod): void {
    if (pod.metadata.deletionTimestamp) return;
    const nodeName = pod.spec.nodeSelector?.[HOSTNAME_LABEL] ?? 'elsewhere';
    this.#report(this.#world.store.patch('pods', pod.metadata, { spec: { nodeName } }), 'Running');
    this.#endLater(pod);
  }

  #endLater(running: Pod): void {
    const { dice, jobs, faults } = this.#world;
    const end = (pod: Pod) => {
      if (jobs.podsMayEnd && isStarted(pod))
        this.#report(pod, faults.isOn && dice.chance(0.2) ? 'Failed' : 'Succeeded');
    };
    this.#soon(running, end, 40_000);
  }

  #terminate(pod: Pod): void {
    this.#report(pod, 'Failed');
    this.#world.store.patch('pods', pod.metadata, { metadata: { deletionGracePeriodSeconds: 0 } });
  }

  #report({ metadata, status }: Pod, phase: string): void {
    const { store, timeline } = this.#world;
    const ready = {
      type: 'Ready',
      status: phase === 'Running' ? 'True' : 'False',
      lastTransitionTime: timestamp(timeline.now),
    };
    const conditions = [...(status?.conditions ?? []).filter(({ type }) => type !== 'Ready'), ready];
    store.patchStatus('pods', metadata, { status: { phase, conditions } });
  }

  #fillSoon(group: string): void {
    const { store, timeline, dice } = this.#world;
    timeline.after(dice.between(5, dice.pick([100, 3000])), () => {
      const wanted = this.groups.get(group);
      const counts = ({ metadata, status }: Pod) => !metadata.deletionTimestamp && status?.phase !== 'Failed';
      if (!wanted || podsOf(store, group).filter(counts).length >= wanted.total) return;
      const labels = { ...wanted.labels, [Keys.podGroupName]: group };
      const annotations = { [Keys.podGroupTotalCount]: String(wanted.total) };
      const metadata = { namespace: 'team', name: `${group}-pod-${++this.#made}`, labels, annotations };
      const spec = { containers: [{ name: 'main', image: 'work', resources: { requests: { cpu: '1' } } }] };
      // As the webhook would have it.
      store.create('pods', podAdapter.hold({ apiVersion: 'v1', kind: 'Pod', metadata, spec }, { configuration }));
      this.#fillSoon(group);
    });
  }
}
