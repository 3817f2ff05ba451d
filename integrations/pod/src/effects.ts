// The writes that start and stop Pods, and remove their finalizer.
import { Keys, timestamp, type Pod } from '@sluice/api';
import {
  normal,
  placeTemplate,
  remove,
  setIn,
  unlessEmpty,
  update,
  updateStatus,
  withEvent,
  withoutFinalizer,
} from '@sluice/core';
import type { Effect, Placement, Stop } from '@sluice/core';
import { TERMINATION_TARGET, isDeleted, wasStopped } from './pod.ts';

/** A large group gets its writes in at most this many rounds, so that no round is long and all are linear together. */
const ROUNDS = 25;
const FEWEST_WRITES = 100;

/** The writes that `step` has for the first Pods that need any. `size` is that of their whole group. */
export const forEachPod = (pods: readonly Pod[], step: (pod: Pod) => readonly Effect[], size = pods.length): Effect[] =>
  pods
    .values()
    .flatMap(step)
    .take(Math.max(FEWEST_WRITES, size / ROUNDS))
    .toArray();

function withoutGates(pod: Pod, names: readonly string[]): Pod {
  const gates = pod.spec.schedulingGates?.filter(({ name }) => !names.includes(name));
  return setIn(pod, ['spec', 'schedulingGates'], unlessEmpty(gates));
}

const MODES = [Keys.podSetRequiredTopology, Keys.podSetPreferredTopology, Keys.podSetUnconstrainedTopology];

/** The Pod as it is to run. It keeps the topology gate only if the placement has a use for it. */
export function started(pod: Pod, placement: Placement): Pod {
  const opened = [Keys.admissionGate, Keys.topologyGate].filter((name) => !placement.schedulingGates.includes(name));
  // A prebuilt Workload may state a topology mode that its Pods lack. Such a Pod would count twice on its node.
  const lacksMode = !opened.includes(Keys.topologyGate) && MODES.every((key) => !pod.metadata.annotations?.[key]);
  const annotations = { ...placement.annotations, ...(lacksMode && { [Keys.podSetUnconstrainedTopology]: 'true' }) };
  // No gate can be added to a Pod that exists.
  return withoutGates(placeTemplate(pod, { ...placement, annotations, schedulingGates: [] }), opened);
}

export const dropFinalizer = (pod: Pod): Effect[] => update(pod, withoutFinalizer(pod, Keys.managed));

/** Tells a Pod why it has to go, and then deletes it. */
export function terminate(pod: Pod, { reason, message }: Stop, now: number): readonly Effect[] {
  const deleting = withEvent(remove(pod), normal(pod, 'Stopped', message));
  if (isDeleted(pod) || wasStopped(pod)) return deleting;
  const mark = { type: TERMINATION_TARGET, status: 'True', reason, message, lastTransitionTime: timestamp(now) };
  const conditions = [...(pod.status?.conditions ?? []), mark];
  const marking = updateStatus(pod, setIn(pod, ['status', 'conditions'], conditions));
  return marking.map((effect) => ({ ...effect, ifRefused: deleting }));
}
