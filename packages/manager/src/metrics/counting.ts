import { Keys, findCondition, isTrue, kinds, variantOf, type KubeObject, type Pod, type Workload } from '@sluice/api';
import { byOwnerUid, controllerOf, type Effect } from '@sluice/core';
import type { Runtime } from '../runtime.ts';
import { counts, own } from './catalog.ts';
import type { Labelling } from './labelling.ts';
import { Registry, type Owners, type Recorder } from './registry.ts';
import { countTransitions, reasonOf, secondsSince } from './transitions.ts';

/** Counts what happens while this replica decides, so that a sum over all replicas counts nothing twice. */
export function startCounting(runtime: Runtime, labelling: Labelling): Registry {
  const { cache, scheduling, reconcilers, clock } = runtime;
  const registry = new Registry();
  const [workloads, cohorts] = [cache.watch(kinds.Workload), cache.watch(kinds.Cohort)];
  const [clusterQueues, localQueues] = [cache.watch(kinds.ClusterQueue), cache.watch(kinds.LocalQueue)];
  clusterQueues.listen((queue, _old, key) => queue || registry.byOwner.ClusterQueue.delete(key));
  localQueues.listen((queue, _old, key) => labelling.covers(queue) || registry.byOwner.LocalQueue.delete(key));

  const parentOf = (cohort: string): string | undefined => cohorts.get(cohort)?.spec.parentName;

  function ownersOf(workload: Workload, old?: Workload): Owners {
    const key = `${workload.metadata.namespace}/${workload.spec.queueName}`;
    const localQueue = localQueues.get(key);
    const admission = workload.status?.admission ?? old?.status?.admission;
    const clusterQueue = clusterQueues.get(admission?.clusterQueue ?? localQueue?.spec.clusterQueue ?? '');
    const above = new Set<string>();
    for (let name = clusterQueue?.spec.cohortName; name && !above.has(name); name = parentOf(name)) above.add(name);
    return {
      clusterQueue: clusterQueue?.metadata.name,
      localQueue: labelling.covers(localQueue) ? key : undefined,
      cohorts: [...above],
      workload: labelling.customLabelsOf('Workload', workload),
    };
  }

  /** By victim, the ClusterQueue for which it is being preempted. */
  const preemptors = new Map<string, string>();
  workloads.listen((workload, old, key) => {
    if (!workload) preemptors.delete(key);
    if (!workload || !old || !scheduling.isRunning) return;
    // Most changes count as nothing, and need no owners.
    let here: Recorder | undefined;
    if (!variantOf(workload))
      countTransitions(old, workload, clock.now(), (...what) =>
        (here ??= registry.recorderFor(ownersOf(workload, old)))(...what),
      );
    if (!isTrue(workload, 'Preempted') || isTrue(old, 'Preempted')) return;
    const reason = reasonOf(workload, 'Preempted');
    registry.recorderFor({ clusterQueue: preemptors.get(key) })(counts.preempted, { reason });
    preemptors.delete(key);
  });

  const count = registry.recorderFor({});
  count(own.schedulerFaults, {}, 0);
  scheduling.observe({
    onCycle(decisions, took) {
      const result = decisions.some(({ kind }) => kind === 'reserve') ? 'success' : 'inadmissible';
      count(counts.attempts, { result });
      count(counts.attemptTime, { result }, took / 1000);
      for (const one of decisions) if (one.kind === 'preempt') preemptors.set(one.workload, one.preemptor.clusterQueue);
    },
    onIdle: (took) => count(own.passTime, {}, took / 1000),
  });
  runtime.supervisor.observe({ onFault: () => count(own.schedulerFaults, {}) });

  function countCreation(workload: KubeObject): void {
    const owner = controllerOf(workload) ?? workload.metadata.ownerReferences?.[0];
    const job = owner && cache.find(owner)?.get(`${workload.metadata.namespace}/${owner.name}`);
    // A job that has changed since is being queued again, which says nothing of how quick we are.
    if (!job || job.kind === 'Workload' || (job.metadata.generation ?? 1) > 1) return;
    count(counts.creationLatency, { job_kind: job.kind }, secondsSince(job.metadata.creationTimestamp, clock.now()));
  }

  function countUngating(pod: Pod, next: Pod): void {
    const { namespace, labels, annotations, uid = '' } = next.metadata;
    const kept = next.spec?.schedulingGates?.map(({ name }) => name) ?? [];
    const removed = pod.spec?.schedulingGates?.filter(({ name }) => !kept.includes(name)) ?? [];
    if (removed.length === 0) return;
    const workload =
      workloads.get(`${namespace}/${annotations?.[Keys.workload]}`) ?? workloads.list(byOwnerUid, uid)[0];
    const admitted = findCondition(workload, 'Admitted');
    if (!workload || admitted?.status !== 'True') return;
    const seconds = secondsSince(admitted.lastTransitionTime, clock.now());
    const isGroup = (labels?.[Keys.podGroupName] ?? annotations?.[Keys.podGroupName]) !== undefined;
    const here = registry.recorderFor(ownersOf(workload));
    for (const { name } of removed) here(counts.gateRemoval, { name, is_group: String(isGroup) }, seconds);
  }

  reconcilers.listen((effect: Effect) => {
    if (effect.verb === 'create' && effect.object.kind === 'Workload') countCreation(effect.object);
    if (effect.verb === 'update' && effect.object.kind === 'Pod')
      countUngating(effect.object as Pod, effect.next as Pod);
  });
  return registry;
}
