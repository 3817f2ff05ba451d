import { isTrue, keyOf, kinds, type Workload } from '@sluice/api';
import {
  NO_EFFECTS,
  byOwnerUid,
  ownerKeysOf,
  dispatchOf,
  activeStateOfCheck,
  hasObjectsOf,
  multiKueueCheck,
} from '@sluice/core/internal';
import {
  reconcileHub,
  reconcileWorker,
  setActiveCondition,
  warning,
  type Context,
  type MultiKueueContext,
} from '@sluice/core/internal';
import type { Module } from '../runtime.ts';
import { View } from '../cache/view.ts';
import { JobKinds } from './job-kinds.ts';
import { Worker, type WorkerHooks } from './worker.ts';

/** A cheap test that spares all Workloads of a cluster with no checks from being planned. */
const mayBeDispatched = ({ status }: Workload): boolean => !!(status?.clusterName ?? status?.admissionChecks?.length);

/** Answers the admission checks that hand jobs to worker clusters. */
export const multiKueue: Module = (runtime) => {
  const { cache, reconcilers, configuration, clock } = runtime;
  if (!configuration.featureGates.MultiKueue) return;
  const workloads = cache.watch(kinds.Workload);
  const clusters = cache.watch(kinds.MultiKueueCluster);
  const carriers = new JobKinds(runtime);
  const workers = new Map<string, Worker>();
  /** With garbage collection off, only what belonged to a Workload that we saw go is removed from the workers. */
  const deleted = new Set<string>();
  let isLeading = false;

  function workerNamed(name: string): Worker {
    const worker = workers.get(name) ?? new Worker(name, runtime, hooks);
    workers.set(name, worker);
    return worker;
  }

  const inFleet = (context: Context): MultiKueueContext => ({
    ...context,
    workerOf: workerNamed,
    jobKinds: carriers.all,
    unservedKinds: carriers.awaited,
  });

  function enqueueOnWorkers(claim: string): void {
    for (const worker of workers.values()) worker.enqueue(claim);
  }

  // The workers' plans read what the hub's plan reads, so they follow it.
  const enqueue = reconcilers.add('multikueue', {
    exists: (key) => workloads.get(key) !== undefined,
    reconcile(key, context) {
      const workload = workloads.get(key);
      for (const claim of workload ? ownerKeysOf(workload) : [key]) enqueueOnWorkers(claim);
      const fleet = inFleet(context);
      const dispatch = workload && dispatchOf(workload, fleet);
      return dispatch ? reconcileHub(dispatch, fleet) : NO_EFFECTS;
    },
  });

  const enqueueCluster = reconcilers.add('multikueue-cluster', {
    reconcile(name, { now }) {
      const [cluster, health] = [clusters.get(name), workers.get(name)?.health];
      return cluster && health ? { effects: setActiveCondition(cluster, health, now) } : NO_EFFECTS;
    },
  });

  const enqueueCheck = reconcilers.add('multikueue-check', {
    reconcile(name, { cluster, now }) {
      const check = multiKueueCheck(name, cluster);
      return check ? { effects: setActiveCondition(check, activeStateOfCheck(check, cluster), now) } : NO_EFFECTS;
    },
  });

  const workloadsOf = (claim: string): Workload[] =>
    claim.includes('/') ? [workloads.get(claim) ?? []].flat() : workloads.list(byOwnerUid, claim);

  function enqueueAll(): void {
    for (const workload of workloads.values()) {
      if (mayBeDispatched(workload) && !isTrue(workload, 'Finished')) enqueue(keyOf(workload));
    }
  }

  const hooks: WorkerHooks = {
    jobKinds: () => carriers.all.map(({ kind }) => kind),
    plan(claim, worker) {
      const isStray = workloadsOf(claim).length === 0 && !deleted.has(claim);
      if (isStray && configuration.multiKueue.gcInterval === 0) return NO_EFFECTS;
      const cluster = new View(cache);
      const plan = reconcileWorker(claim, worker, inFleet({ cluster, configuration, now: clock.now() }));
      // What the hub cannot list must not pass for deleted.
      return cluster.isUnreliable || cache.failingRequired().length > 0 ? NO_EFFECTS : plan;
    },
    onChange(claim, worker) {
      worker.enqueue(claim);
      for (const workload of workloadsOf(claim)) enqueue(keyOf(workload));
    },
    onRefused(claim, problem, { name }) {
      for (const workload of workloadsOf(claim)) {
        reconcilers.record(warning(workload, 'WriteRefused', `Cluster ${name} refuses it: ${problem}`));
      }
    },
    onState(worker, isNewReach) {
      enqueueCluster(worker.name);
      if (!isNewReach) return;
      for (const claim of worker.claims()) worker.enqueue(claim);
      enqueueAll();
    },
  };

  function remember(claims: readonly string[]): void {
    for (const claim of claims) deleted.add(claim);
    for (const claim of deleted) {
      if (!workers.values().some((worker) => hasObjectsOf(worker, claim, carriers.all))) deleted.delete(claim);
    }
  }

  workloads.listen((workload, old) => {
    if ([workload, old].some((side) => side && mayBeDispatched(side))) enqueue(keyOf((workload ?? old)!));
    if (workload || !old || !mayBeDispatched(old)) return;
    if (configuration.multiKueue.gcInterval === 0) remember(ownerKeysOf(old));
    ownerKeysOf(old).forEach(enqueueOnWorkers);
  });
  cache.listenToRecovery(() => {
    for (const worker of workers.values()) for (const claim of worker.claims()) worker.enqueue(claim);
  });
  cache.watch(kinds.AdmissionCheck).listen((check) => check && enqueueCheck(check.metadata.name));
  clusters.listen((cluster, old) => {
    const { name } = (cluster ?? old)!.metadata;
    if (isLeading) workerNamed(name).configure(cluster?.spec);
    enqueueCluster(name);
  });

  runtime.whileLeading({
    start() {
      isLeading = true;
      for (const { metadata, spec } of clusters.values()) workerNamed(metadata.name).configure(spec);
      carriers.discover(() => {
        for (const worker of workers.values()) worker.reconnect();
        enqueueAll();
      });
    },
    async stop() {
      isLeading = false;
      await Promise.all(workers.values().map((worker) => worker.stop()));
    },
  });
};
