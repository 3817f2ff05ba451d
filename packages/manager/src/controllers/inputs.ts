// The watches, and the scheduler's input, that follow from the table of kinds.
import { Keys, allKinds, holdsQuota, isTrue, kinds, kindsFeeding } from '@sluice/api';
import type { Configuration, Kind, KubeObject, Workload } from '@sluice/api';
import { DeviceCharger, setIn } from '@sluice/core/internal';
import type { Module } from '../runtime.ts';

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

/** It comes first, so that the scheduler knows of a change before any other listener asks it. */
export const feedScheduler: Module = ({ cache, scheduling, configuration }) => {
  cache.watch(kinds.Workload, { trim });
  for (const kind of watchedAmong(kindsFeeding('scheduler'), configuration)) {
    // `topology.ts` feeds Topologies together with the nodes.
    if (kind.kind !== 'Topology') scheduling.follow(cache.watch(kind));
  }
  const charger = new DeviceCharger(configuration);
  scheduling.scheduler.chargeWith(charger);
  for (const kind of watchedAmong(kindsFeeding('devices'), configuration)) {
    cache.watch(kind).listen((object, old) => {
      const last = object ?? old;
      const outdated = last ? charger.inventory.set(last, object !== undefined) : [];
      if (outdated.length > 0) scheduling.change((scheduler) => scheduler.recharge(outdated));
    });
  }
};

/** It comes last, so that a controller can first set up a watch with options of its own. */
export const watchKinds: Module = ({ cache, configuration }) => {
  for (const kind of watchedAmong(allKinds, configuration)) cache.watch(kind);
};
