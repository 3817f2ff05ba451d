import { Keys, isTrue, kinds, type KubeObject, type Workload } from '@sluice/api';
import { byJobUid } from '@sluice/core/internal';
import { Alarm, hasStatus, Informer, messageOf, silentLog, systemClock, type InformerOptions } from '@sluice/kube';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { getObject, resolveTarget } from '../cluster/discovery.ts';
import { openCluster } from '../cluster/open.ts';
import { sanitize, warn } from '../terminal/text.ts';
import { progressOf, type Goal, type Job } from './progress.ts';

export interface WaitFlags extends ConnectionFlags {
  for: Goal;
  /** In seconds. */
  timeout?: number;
}

/** It watches, so it sees the end of a job that is deleted at once, and it outlasts a restart of the API server. */
export async function waitFor(target: string, flags: WaitFlags): Promise<void> {
  await using cluster = await openCluster(flags);
  const { type, name } = await resolveTarget(cluster, target);
  let job = await getObject<Job>(cluster, type, name);
  const [{ uid = '' }, title] = [job.metadata, `${type.kind.toLowerCase()}/${name}`];
  const workloads = new Map<string | undefined, Workload>();
  const informers: Informer[] = [];
  const over = Promise.withResolvers<number>();
  let [isListed, isGone, shown, failure] = [false, true, '', ''];

  function review(): void {
    if (!isListed) return;
    const { text, exitCode } = progressOf(flags.for, job, [...workloads.values()], isGone);
    if (text !== shown) console.log(sanitize(`${title} ${(shown = text)}`));
    if (exitCode === undefined) return;
    isListed = false;
    over.resolve(exitCode);
  }

  function watch(
    options: Pick<InformerOptions, 'type' | 'labelSelector' | 'fieldSelector' | 'onChange' | 'onDelete'>,
  ): void {
    const onFailure = (error: unknown): void => {
      if (hasStatus(error, 401) || hasStatus(error, 403)) over.reject(error);
      else if (failure !== messageOf(error)) warn(`Trying again: ${(failure = messageOf(error))}`);
    };
    const context = { client: cluster.client, clock: systemClock, random: Math.random, log: silentLog };
    informers.push(new Informer({ ...context, ...options, namespace: cluster.namespace, onFailure }));
  }

  watch({
    type,
    fieldSelector: `metadata.name=${name}`,
    onChange(object) {
      isGone = object.metadata.uid !== uid;
      if (!isGone) job = object as Job;
      workloads.delete(uid);
      if (type.kind === 'Workload' && !isGone) noteWorkload(job);
      review();
    },
    onDelete() {
      isGone = true;
      workloads.delete(uid);
      review();
    },
  });

  function noteWorkload(stored: KubeObject): void {
    const workload = kinds.Workload.schema.safeParse(stored).data;
    const isOwn = workload && [workload.metadata.uid, ...byJobUid(workload)].includes(uid);
    // A Deployment goes on when one of its Pods has ended.
    const isOfPod = workload?.metadata.ownerReferences?.every((owner) => owner.uid !== uid) && type.kind !== 'Workload';
    if (isOwn && !(isOfPod && isTrue(workload, 'Finished'))) workloads.set(stored.metadata.uid, workload);
    else workloads.delete(stored.metadata.uid);
  }
  if (type.kind !== 'Workload') {
    watch({
      type: kinds.Workload,
      // The Workload of a Pod may be labelled for its parent, or for no job.
      labelSelector: type.kind === 'Pod' ? undefined : `${Keys.jobUid}=${uid}`,
      onChange: (stored) => (noteWorkload(stored as KubeObject), review()),
      onDelete: ({ metadata }) => (workloads.delete(metadata.uid), review()),
    });
  }

  const timeout = new Alarm(systemClock, () => over.resolve(2));
  timeout.set(systemClock.monotonic() + (flags.timeout ?? Infinity) * 1000);
  for (const informer of informers) informer.start();
  void Promise.all(informers.map(({ synced }) => synced)).then(() => ((isListed = true), review()));
  try {
    process.exitCode = await over.promise;
  } finally {
    timeout.set(Infinity);
    for (const informer of informers) informer.stop();
  }
  if (process.exitCode === 2) warn(`${title} is not ${flags.for} after ${flags.timeout}s`);
}
