// A steady load of Jobs, and a count of their runs from the watch that shares no code with the history.
import { kinds } from '@sluice/api';
import { Informer, silentLog, systemClock } from '@sluice/kube';

import { Job, Pod, condition, holds, job } from './objects.ts';
import { sleep } from './waiting.ts';

const now = () => Math.floor(Date.now() / 1000);
const timeOf = (workload, type) => Date.parse(condition(workload, type).lastTransitionTime) / 1000;

/** `runs` fills with { uid, attempt, cpu, admitted, released, end }. No Workload states the time of its deletion, so that is as it was seen. */
export async function countRuns(t) {
  const [runs, running] = [[], new Map()];
  function end(uid, how, released) {
    Object.assign(running.get(uid) ?? {}, { end: how, released });
    running.delete(uid);
  }
  function onChange(workload) {
    const { uid } = workload.metadata;
    if (!condition(workload, 'QuotaReserved')) return;
    if (!holds(workload, 'QuotaReserved')) return end(uid, 'preempted', timeOf(workload, 'QuotaReserved'));
    if (holds(workload, 'Finished') && !holds(workload, 'PodsRemaining'))
      return end(
        uid,
        'finished',
        timeOf(workload, condition(workload, 'PodsRemaining') ? 'PodsRemaining' : 'Finished'),
      );
    if (running.has(uid)) return;
    const cpu = Number(workload.status.admission.podSetAssignments[0].resourceUsage.cpu);
    const attempt = 1 + runs.filter((run) => run.uid === uid).length;
    runs.push({ uid, attempt, cpu, admitted: timeOf(workload, 'QuotaReserved') });
    running.set(uid, runs.at(-1));
  }
  const tools = { client: t.api.client, clock: systemClock, random: Math.random, log: silentLog };
  const onDelete = ({ metadata }) => end(metadata.uid, 'deleted', now());
  const informer = new Informer({ ...tools, type: kinds.Workload, namespace: t.namespace, onChange, onDelete });
  informer.start();
  await informer.synced;
  return { runs, running, [Symbol.dispose]: () => informer.stop() };
}

/** Keeps a few more Jobs than a queue of 8 CPUs holds. Every fourth is urgent, and every third is deleted while it runs. */
export function steadyLoad(t, priorityClass: string) {
  let [count, isOn] = [0, true];
  const remove = ({ name }) =>
    t.api.delete({ ...Job, metadata: { name, namespace: t.namespace } }, { propagationPolicy: 'Background' });
  async function step() {
    const present = (await t.list(Job)).filter((each) => !holds(each, 'Complete'));
    if (present.length < 8) {
      const isUrgent = ++count % 4 === 0;
      const labels = isUrgent ? { 'kueue.x-k8s.io/priority-class': priorityClass } : {};
      await t.create(job(`job-${count}`, 'main', { cpu: isUrgent ? 3 : 1 + (count % 2) }, { labels }));
    }
    for (const pod of await t.list(Pod)) {
      const { labels, creationTimestamp } = pod.metadata;
      const name = labels['job-name'];
      if (pod.status.phase !== 'Running' || Date.now() - Date.parse(creationTimestamp) < 2000) continue;
      await (Number(name.slice('job-'.length)) % 3 === 0 ? remove({ name }) : t.endPods([pod]));
    }
  }
  const done = (async () => {
    // While the manager is down its webhooks refuse writes, and a Pod may go at any time.
    while (isOn) await Promise.all([step().catch(() => {}), sleep(200)]);
  })();
  return {
    async [Symbol.asyncDispose]() {
      isOn = false;
      await done;
      for (const { metadata } of await t.list(Job)) await remove(metadata);
    },
  };
}
