// `npm run -s chaos -- [KILLS [DISASTER...]]` kills the leader under load, with other disasters in between.
import { randomInt } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';

import { isTrue } from '@sluice/api';

import { ensure } from '../invariants/violation.ts';
import { faults } from '../kube/proxy.ts';
import { askEtcd } from './history.ts';
import { Load } from './load.ts';
import { untilSuccess, say, type ChaosCluster, trial, WRITE } from './cluster.ts';

const KILLS_PER_ROUND = 10;
const SHORT_LEASE = { leaseDuration: '8s', renewDeadline: '6s', retryPeriod: '1s' };

async function kill({ leader, service }: ChaosCluster): Promise<void> {
  const victim = await untilSuccess(leader);
  await setTimeout(randomInt(1500));
  service.ready.delete(victim);
  await victim.stop('SIGKILL');
}

const disasters: Record<string, (site: ChaosCluster) => Promise<unknown>> = {
  async proxy({ replicas }) {
    const mishaps = [faults.delay(1500), faults.reset, faults.lostResponse, faults.status(429, { 'retry-after': '1' })];
    const fault = (exchange) => (mishaps[randomInt(mishaps.length * 3)] ?? faults.delay(0))(exchange);
    const ends = replicas.map(({ proxy }) => proxy.inject(/^(?!.*watch=true)/, fault, Infinity));
    for (let left = 5; left > 0; left--) {
      await setTimeout(3000);
      for (const { proxy } of replicas) proxy.cutWatches();
    }
    for (const end of ends) end();
  },

  async freeze({ leader, service }) {
    const frozen = await untilSuccess(leader);
    service.ready.delete(frozen);
    frozen.process.signal('SIGSTOP');
    void service.disconnect();
    await untilSuccess(() => ensure(leader() !== frozen, 'The follower does not take over.'));
    await setTimeout(2000);
    const writes = () => frozen.proxy.sent(WRITE).length;
    const before = writes();
    frozen.process.signal('SIGCONT');
    const status = await Promise.race([frozen.process.ended, setTimeout(60_000)]);
    ensure(status === 1, 'A leader that wakes too late must exit with 1, and soon.');
    ensure(writes() === before, `A leader that woke too late wrote: ${frozen.proxy.sent(WRITE).at(-1)}`);
  },

  etcd: ({ sandbox }) => sandbox.restart('etcd'),

  apiserver: ({ sandbox }) => sandbox.restart('kube-apiserver'),

  /** The watches fall behind. Then etcd forgets what they have missed, and so does the API server's cache. */
  async compaction({ sandbox, replicas, history, etcd }) {
    const lists = () => replicas.flatMap(({ proxy }) => proxy.sent(/^GET \S+\/workloads\?(?!.*watch=true)/)).length;
    const before = lists();
    for (const { proxy } of replicas) proxy.freezeWatches(/^(?!.*\/leases)/);
    await setTimeout(3000);
    await askEtcd(etcd, 'kv/compaction', { revision: history.revision });
    await sandbox.restart('kube-apiserver');
    await untilSuccess(() => ensure(lists() > before, 'No replica lists again.'));
  },
};

/** Starts a replica again whenever it ends, as a kubelet would. A leader also ends by itself, when it loses its Lease. */
async function keepRunning(replica, { service }: ChaosCluster, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    await replica.process.ended;
    service.ready.delete(replica);
    if (signal.aborted) return;
    await replica.start().then(
      () => service.ready.add(replica),
      () => (replica.process.signal('SIGKILL'), setTimeout(1000)),
    );
  }
}

/** Waits until both replicas are ready, and the leader has admitted something. */
async function recover({ replicas, service, history, leader }: ChaosCluster): Promise<void> {
  let hasAdmitted = false;
  const notice = ({ before, after }) => (hasAdmitted ||= isTrue(after, 'Admitted') && !isTrue(before, 'Admitted'));
  history.listeners.add(notice);
  await untilSuccess(() => {
    ensure(service.ready.size === replicas.length, 'A replica does not get ready.');
    ensure(leader() && hasAdmitted, 'Nothing is admitted any more.');
  }, 400);
  history.listeners.delete(notice);
}

const [given = '50', ...named] = process.argv.slice(2);
const [kills, chosen] = [Number(given), named.length > 0 ? named : Object.keys(disasters)];
if (!Number.isInteger(kills) || kills < 0 || chosen.some((name) => !disasters[name])) {
  console.error(`Give a number of kills, and then any of: ${Object.keys(disasters).join(', ')}.`);
  process.exit(2);
}

await trial('chaos', SHORT_LEASE, async (site) => {
  using stack = new DisposableStack();
  const { signal } = stack.adopt(new AbortController(), (ending) => ending.abort());
  for (const replica of site.replicas) void keepRunning(replica, site, signal);
  const load = new Load(site);
  await load.start();
  await recover(site);
  const strike = async (name: string, disaster) => (say(name), await disaster(site), recover(site));
  let killed = 0;
  do {
    for (const name of chosen) await strike(name, disasters[name]);
    for (const end = Math.min(kills, killed + KILLS_PER_ROUND); killed < end;) await strike(`kill ${++killed}`, kill);
  } while (killed < kills);
  await load.settle();
  await load.remove();
});
