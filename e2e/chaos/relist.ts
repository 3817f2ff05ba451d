import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';

import { ensure } from '../invariants/violation.ts';
import { faults } from '../kube/proxy.ts';
import { statusCondition } from '../lib/jobs/steps.ts';
import { job, podSet, range, timestamp, workload } from '../lib/objects.ts';
import { askEtcd, encoded } from './history.ts';
import { untilSuccess, say, type ChaosCluster } from './cluster.ts';

const PER_TRANSACTION = 100;
const LIST = /^GET \S+\/workloads\?(?!.*watch=true)/;
const WATCH = /^GET \S+\/workloads\?.*watch=true/;

/** Finished Workloads, put straight into etcd: the API server would take many minutes. */
async function store(etcd: string, count: number): Promise<void> {
  const put = (name: string) => {
    const metadata = { name, namespace: 'team', uid: randomUUID(), generation: 1, creationTimestamp: timestamp() };
    const status = { conditions: [statusCondition('Finished')] };
    const object = { ...workload(name, 'a', [podSet('main', 1, { cpu: '1' })]), metadata, status };
    const key = `/registry/kueue.x-k8s.io/workloads/team/${name}`;
    return { request_put: { key: encoded(key), value: encoded(JSON.stringify(object)) } };
  };
  for (let first = 0; first < count; first += PER_TRANSACTION) {
    const success = range(Math.min(PER_TRANSACTION, count - first)).map((i) => put(`old-${first + i}`));
    await (await askEtcd(etcd, 'kv/txn', { success })).text();
  }
}

/** While both replicas list many Workloads that are new to them, webhooks stay quick and the Lease stays put. */
export async function checkRelist({ etcd, history, replicas, api, lease }: ChaosCluster, count: number): Promise<void> {
  const sent = (pattern: RegExp) => replicas.map(({ proxy }) => proxy.sent(pattern).length);
  const haveSent = (pattern: RegExp, before: number[]) => sent(pattern).every((now, i) => now > before[i]);
  for (const { proxy } of replicas) proxy.freezeWatches(/\/workloads/);
  await store(etcd, count);
  await untilSuccess(() => ensure(history.list('workloads').length >= count, 'The Workloads do not arrive.'));

  const [holder, lists] = [lease().holderIdentity, sent(LIST)];
  for (const { proxy } of replicas) {
    proxy.inject(WATCH, faults.status(410));
    proxy.cutWatches();
  }
  await untilSuccess(() => ensure(haveSent(LIST, lists), 'A replica does not list again.'));
  const [begun, watches, times] = [Date.now(), sent(WATCH), []];
  do {
    const asked = performance.now();
    await api.request('POST', '/apis/batch/v1/namespaces/team/jobs?dryRun=All', job('probe', 'a', { cpu: 1 }));
    times.push(performance.now() - asked);
    await setTimeout(50);
  } while (!haveSent(WATCH, watches) && Date.now() - begun < 600_000);

  const slowest = Math.round(Math.max(...times));
  say(
    `${count} Workloads were listed in ${Date.now() - begun} ms. The slowest of ${times.length} creations took ${slowest} ms.`,
  );
  ensure(lease().holderIdentity === holder, 'The Lease changed hands.');
  ensure(slowest < 1000, 'A creation, with its webhook, took a second or more.');
}
