import { DependencyKeys, hasDependencies, isTrue, kinds } from '@sluice/api';
import type { JobEnd, KubeObject, Workload } from '@sluice/api';
import { NO_EFFECTS, byJobUid, copiesRecord, endOfWorkloads, outcomeOfJob } from '@sluice/core/internal';
import { inManagedNamespace, queueNameOf, reconcileDependencies, referenceTo } from '@sluice/core/internal';
import type { Kind } from '@sluice/core/internal';
import { View } from '../cache/view.ts';
import type { Module } from '../runtime.ts';
import { storeEndsFirst } from './unstored-ends.ts';
import { Waiters, type Waiter } from './waiters.ts';

const nameOf = ({ kind, metadata }: KubeObject): string => `${kind.toLowerCase()}/${metadata.name}`;

const isAnnotated = (object: KubeObject): boolean =>
  hasDependencies(object) || object.metadata.annotations?.[DependencyKeys.record] !== undefined;

const endOf = (workload: Workload | undefined): JobEnd | undefined => workload && endOfWorkloads([workload]);

/**
 * Records on each job what becomes of those that it waits for. It reads them without depending on them, and is woken only
 * when one comes, ends or goes: a job's status changes with every Pod, and it may have thousands of dependents.
 */
export const dependencies: Module = (runtime) => {
  const { cache, reconcilers, configuration, clock } = runtime;
  const adapters = new Map(runtime.adapters.map((adapter) => [adapter.kind.kind.toLowerCase(), adapter]));
  const waiters = new Waiters();

  function keepsRecord(object: KubeObject | undefined): object is KubeObject {
    if (!object || !isAnnotated(object) || object.metadata.deletionTimestamp) return false;
    if (object.kind === 'Workload') return !copiesRecord(object) && !isTrue(object as Workload, 'Finished');
    const isQueued = configuration.manageJobsWithoutQueueName || queueNameOf(object) !== undefined;
    return isQueued && adapters.get(object.kind.toLowerCase())?.groupOf?.(object) === undefined;
  }

  function find(id: string): KubeObject | undefined {
    const [kind = '', key = ''] = id.split(' ');
    return cache.watch<KubeObject>(adapters.get(kind)?.kind ?? kinds.Workload).get(key);
  }

  const enqueue = reconcilers.add('dependencies', {
    exists: (id) => find(id) !== undefined,
    reconcile(id, context) {
      const dependent = find(id);
      if (!keepsRecord(dependent) || !context.cluster.reliesOn(dependent)) return NO_EFFECTS;
      if (dependent.kind !== 'Workload' && !inManagedNamespace(dependent, context)) return NO_EFFECTS;
      const view = new View(cache);
      const effects = reconcileDependencies(dependent, {
        ...context,
        cluster: view,
        adapters,
        recall: (name) => waiters.get(id)?.unstored.get(name),
        // One watch is in order with itself, but may lag behind another.
        isCurrent: (job) =>
          job.kind === dependent.kind ||
          context.cluster.getLive(referenceTo(job), job.metadata.namespace)?.metadata.uid === job.metadata.uid,
      });
      context.cluster.isUnreliable ||= view.isUnreliable;
      return { effects };
    },
  });

  const wake = (all: Iterable<Waiter>): void => Array.from(all).forEach(({ id }) => enqueue(id));

  function watch<T extends KubeObject>(kind: Kind<T>, outcomeOf: (object: T) => JobEnd | undefined): void {
    cache.watch(kind).listen((object, old, key) => {
      const isSame = object?.metadata.uid === old?.metadata.uid;
      if (keepsRecord(object) || (old && isAnnotated(old))) {
        const id = `${kind.kind.toLowerCase()} ${key}`;
        waiters.set(id, keepsRecord(object) ? object : undefined);
        enqueue(id);
      }
      if (waiters.isEmpty) return;
      if (old) noteChange(old, isSame ? object : undefined);
      if (object && !isSame) wake(waiters.expecting(object.metadata.namespace, nameOf(object)));
    });

    /** A job may end and go before its dependents have their turn, so its end is remembered for them. */
    function noteChange(old: T, object: T | undefined): void {
      const [{ uid = '', namespace }, name] = [old.metadata, nameOf(old)];
      const [following, expecting] = [waiters.following(uid), waiters.expecting(namespace, name)];
      if (following.size + expecting.size === 0) return;
      const end = outcomeOf(object ?? old);
      if (object && (!end || end === outcomeOf(old))) return;
      // To those of another kind, a job that goes may be an earlier one than they mean.
      const meant = [...expecting].filter((waiter) => end && (object || waiter.object.kind === old.kind));
      const all = [...following, ...meant];
      if (end) for (const waiter of all) waiters.remember(waiter, name, { uid, end });
      wake(all);
    }
  }

  for (const adapter of adapters.values())
    watch(adapter.kind, (job) =>
      outcomeOfJob(adapter, job, { cluster: new View(cache), configuration, now: clock.now() }),
    );
  watch(kinds.Workload, endOf);
  cache.watch(kinds.Workload).listen((workload, old) => {
    if (waiters.isEmpty || !old) return;
    const isAlike = workload && workload.metadata.ownerReferences === old.metadata.ownerReferences;
    if (isAlike && isTrue(workload, 'Finished') === isTrue(old, 'Finished') && endOf(workload) === endOf(old)) return;
    for (const uid of byJobUid(old)) wake(waiters.following(uid));
  });
  storeEndsFirst(runtime, waiters);
};
