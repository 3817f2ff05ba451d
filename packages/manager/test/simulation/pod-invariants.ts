import { HOSTNAME_LABEL, isTrue, Keys, keyOf, type Node, type Pod, type Workload } from '@sluice/api';

import { groupOf, hasEnded, isGated, isStarted, podsOf } from './pods.ts';
import { flavorOf, holdsQuota } from './quota.ts';
import type { Change, Store } from './store.ts';
import { insist } from './violation.ts';

const hostOf = ({ spec }: Pod) => spec.nodeSelector?.[HOSTNAME_LABEL];
const awaitsAdmission = ({ spec }: Pod) => spec.schedulingGates?.some(({ name }) => name === Keys.admissionGate);
const workloadOf = (store: Store, name: string) => store.get<Workload>('workloads', { namespace: 'team', name });

export function checkPod(store: Store, { before, after }: Change<Pod>): void {
  if (!before || !after) return;
  const name = keyOf(after);
  if (awaitsAdmission(before) && !awaitsAdmission(after)) {
    const workload = workloadOf(store, groupOf(after));
    insist(isTrue(workload, 'Admitted'), `${name} was started without a stored admission.`);
    insist(
      after.spec.nodeSelector?.pool === flavorOf(workload),
      `${name} was started on another flavor than admitted.`,
    );
    const started = podsOf(store, groupOf(after)).filter(
      (pod) => !awaitsAdmission(pod) && !hasEnded(pod) && !pod.metadata.deletionTimestamp,
    );
    insist(started.length <= workload.spec.podSets[0].count, `With ${name}, its group runs more Pods than admitted.`);
  }
  if (isGated(before) && !isGated(after) && hostOf(after)) {
    const cpus = Number(store.get<Node>('nodes', { name: hostOf(after) }).status.allocatable.cpu);
    const tenants = store.list<Pod>('pods').filter((pod) => isStarted(pod) && hostOf(pod) === hostOf(after));
    // As in Kueue, deactivating a Workload frees its room at once, before its Pods are stopped.
    const active = tenants.filter((pod) => workloadOf(store, groupOf(pod))?.spec.active !== false);
    insist(active.length <= cpus, `${name} overfills ${hostOf(after)}.`);
  }
}

export function checkGroupRelease(store: Store, workload: Workload): void {
  const running = podsOf(store, workload.metadata.name).filter(
    (pod) => pod.status?.phase === 'Running' || isStarted(pod),
  );
  insist(running.length === 0, `${keyOf(workload)} gave up its quota while ${running.map(keyOf).join(', ')} ran.`);
}

export function checkGroupAtRest(store: Store, name: string, total: number): void {
  const [workload, pods] = [workloadOf(store, name), podsOf(store, name)];
  if (pods.filter(({ status }) => status?.phase === 'Succeeded').length >= total) {
    const isLetGo = [workload, ...pods].every((object) => !object?.metadata.finalizers);
    return insist(isLetGo && (!workload || isTrue(workload, 'Finished')), `${name} has succeeded, but is not let go.`);
  }
  insist(workload && !isTrue(workload, 'Finished'), `${name} is unfinished, but has no Workload that is.`);
  const astray = pods.filter((pod) => !hasEnded(pod) && isGated(pod) === holdsQuota(workload));
  insist(
    astray.length === 0,
    `${astray.map(keyOf).join(', ')} ${holdsQuota(workload) ? 'waits with' : 'runs without'} quota.`,
  );
  insist(!(holdsQuota(workload) && isTrue(workload, 'Evicted')), `${name} was evicted, but runs on.`);
}
