import { isTrue, keyOf, kinds, type Workload } from '@sluice/api';
import {
  NO_EFFECTS,
  activeStateOfCheck,
  byOwnerUid,
  dispatchOf,
  getOrCreate,
  hasObjectsOf,
  multiKueueCheck,
  ownerKeysOf,
  reconcileHub,
  reconcileWorker,
  setActiveCondition,
  warning,
  type Context,
  type MultiKueueContext,
} from '@sluice/core/internal';
import { View } from '../cache/view.ts';
import type { Module } from '../runtime.ts';
import { hubQuota } from './hub-quota.ts';
import { JobKinds } from './job-kinds.ts';
import { Worker, type WorkerHooks } from './worker.ts';

/** A cheap test that spares all Workloads of a cluster with no checks from being reconciled. */
const mayBeDispatched = ({ status }: Workload): boolean => !!(status?.clusterName ?? status?.admissionChecks?.length);

/** Answers the admission checks that hand jobs to worker clusters. */
export const multiKueue: Module = (runtime) => {
  const { cache, reconcilers, configuration, clock } = runtime;
  if (!configuration.featureGates.MultiKueue) return;
  const workloads = cache.watch(kinds.Workload);
  const clusters = cache.watch(kinds.MultiKueueCluster);
  const jobKinds = new JobKinds(runtime);
  const workers = new Map<string, Worker>();
  /** With garbage collection off, only what belonged to a Workload that we saw go is removed from the workers. */
  const deleted = new Set<string>();
  let isLeading = false;

  const workerNamed = (name: string): Worker => getOrCreate(workers, name, () => new Worker(name, runtime, hooksFor));

  const quota = hubQuota(runtime, workerNamed);

  const withWorkers = (context: Context): MultiKueueContext => ({
    ...context,
    workerOf: workerNamed,
    jobKinds: jobKinds.all,
    unservedKinds: jobKinds.awaited,
  });

  function enqueueOnWorkers(key: string): void {
    for (const worker of workers.values()) worker.enqueue(key);
  }

  // The workers' reconciles read what the hub's reads, so they are enqueued with it.
  const enqueue = reconcilers.add('multikueue', {
    exists: (key) => workloads.get(key) !== undefined,
    reconcile(key, context) {
      const workload = workloads.get(key);
      (workload ? ownerKeysOf(workload) : [key]).forEach(enqueueOnWorkers);
      const hub = withWorkers(context);
      const dispatch = workload && dispatchOf(workload, hub);
      return dispatch ? reconcileHub(dispatch, hub) : NO_EFFECTS;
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

  /** A key is that of a Workload, or the UID of a job. */
  const workloadsOf = (key: string): Workload[] =>
    key.includes('/') ? [workloads.get(key) ?? []].flat() : workloads.list(byOwnerUid, key);

  function enqueueAll(): void {
    for (const workload of workloads.values()) {
      if (mayBeDispatched(workload) && !isTrue(workload, 'Finished')) enqueue(keyOf(workload));
    }
  }

  const hooksFor = (worker: Worker): WorkerHooks => ({
    quota,
    jobKinds: () => jobKinds.all.map(({ kind }) => kind),
    reconcile(key) {
      const isOrphan = workloadsOf(key).length === 0 && !deleted.has(key);
      if (isOrphan && configuration.multiKueue.gcInterval === 0) return NO_EFFECTS;
      const cluster = new View(cache);
      const result = reconcileWorker(key, worker, withWorkers({ cluster, configuration, now: clock.now() }));
      // What the hub cannot list must not pass for deleted.
      return cluster.isUnreliable || cache.failingRequired().length > 0 ? NO_EFFECTS : result;
    },
    onChange(key) {
      worker.enqueue(key);
      for (const workload of workloadsOf(key)) enqueue(keyOf(workload));
    },
    onRefused(key, problem) {
      for (const workload of workloadsOf(key)) {
        reconcilers.record(warning(workload, 'WriteRefused', `Cluster ${worker.name} refuses it: ${problem}`));
      }
    },
    onState(isNewState) {
      enqueueCluster(worker.name);
      if (!isNewState) return;
      quota.refresh();
      for (const key of worker.ownerKeys()) worker.enqueue(key);
      enqueueAll();
    },
  });

  function remember(ownerKeys: readonly string[]): void {
    for (const key of ownerKeys) deleted.add(key);
    for (const key of deleted) {
      if (!workers.values().some((worker) => hasObjectsOf(worker, key, jobKinds.all))) deleted.delete(key);
    }
  }

  workloads.listen((workload, old, key) => {
    if ([workload, old].some((side) => side && mayBeDispatched(side))) enqueue(key);
    if (workload || !old || !mayBeDispatched(old)) return;
    if (configuration.multiKueue.gcInterval === 0) remember(ownerKeysOf(old));
    ownerKeysOf(old).forEach(enqueueOnWorkers);
  });
  cache.listenToRecovery(() => {
    for (const worker of workers.values()) for (const key of worker.ownerKeys()) worker.enqueue(key);
  });
  cache.watch(kinds.AdmissionCheck).listen((check) => check && enqueueCheck(check.metadata.name));
  clusters.listen((cluster, _old, name) => {
    if (isLeading) workerNamed(name).configure(cluster?.spec);
    enqueueCluster(name);
  });

  runtime.whileLeading({
    start() {
      isLeading = true;
      for (const { metadata, spec } of clusters.values()) workerNamed(metadata.name).configure(spec);
      jobKinds.discover(() => {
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
