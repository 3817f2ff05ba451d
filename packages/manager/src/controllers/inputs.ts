// The watches, and the scheduler's input, that follow from the table of kinds.
import { Keys, allKinds, defined, holdsQuota, isTrue, kinds, kindsFeeding } from '@sluice/api';
import type { Configuration, Kind, KubeObject, Workload } from '@sluice/api';
import { setIn, type DeviceObject, type SchedulerInput } from '@sluice/core/internal';
import type { Store, StoreListener } from '@sluice/kube';
import type { Module } from '../runtime.ts';
import type { Supervisor } from '../scheduling/supervisor.ts';

export const isDone = (workload: Workload): boolean =>
  isTrue(workload, 'Finished') && !holdsQuota(workload) && !workload.metadata.finalizers?.includes(Keys.resourceInUse);

/** A cluster may keep finished Workloads for ever, and nothing reads their templates again. */
function trim(workload: Workload): Workload {
  if (!isDone(workload)) return workload;
  const podSets = workload.spec.podSets.map((podSet) => ({ ...podSet, template: {} }));
  return setIn(workload, ['spec', 'podSets'], podSets);
}

const watchedAmong = <K extends Kind<KubeObject>>(all: readonly K[], { featureGates }: Configuration): K[] =>
  all.filter(({ gate, onDemand }) => !onDemand && (!gate || featureGates[gate]));

/** A listener that passes on the last version of an object, and whether the object still exists. */
export const relayTo =
  <T>(take: (object: T, exists: boolean) => unknown): StoreListener<T> =>
  (object, old) =>
    take(defined(object ?? old, 'a change has neither a new nor an old object'), object !== undefined);

/** Keeps the scheduler, and any that replaces it, up to date with a store. */
export function feed(supervisor: Supervisor, store: Store<SchedulerInput>): void {
  store.listen(relayTo((object, exists) => supervisor.put(object, exists)));
  supervisor.addSource(() => store.values());
}

/** It comes first, so that the scheduler knows of a change before any other listener asks it. */
export const feedScheduler: Module = ({ cache, supervisor, devices, configuration }) => {
  cache.watch(kinds.Workload, { trim });
  for (const kind of watchedAmong(kindsFeeding('scheduler'), configuration)) {
    // `topology.ts` feeds Topologies together with the nodes.
    if (kind.kind !== 'Topology') feed(supervisor, cache.watch(kind));
  }
  const recharge = relayTo<DeviceObject>((object, exists) => devices.set(object, exists));
  for (const kind of watchedAmong(kindsFeeding('devices'), configuration)) cache.watch(kind).listen(recharge);
  cache.watch(kinds.ClusterQueue).listen((queue, old, name) => {
    if (queue?.metadata.generation !== old?.metadata.generation) supervisor.endHold(name);
  });
};

/** It comes last, so that a controller can first set up a watch with options of its own. */
export const watchKinds: Module = ({ cache, configuration }) => {
  for (const kind of watchedAmong(allKinds, configuration)) cache.watch(kind);
};
