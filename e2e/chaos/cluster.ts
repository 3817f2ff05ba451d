// A sandbox with two replicas of the manager, on whose stored history the invariants are checked.
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';

import { isTrue } from '@sluice/api';
import { batchJobs } from '@sluice/manager/cluster';
import { freePort } from '@sluice/sandbox';

import { saveLogs } from '../harness/cluster.ts';
import { startReplicas } from '../harness/replicas.ts';
import { createScenario } from '../harness/scenario.ts';
import { Safety } from '../invariants/safety.ts';
import { ensure } from '../invariants/violation.ts';
import { History } from './history.ts';

export type ChaosCluster = Awaited<ReturnType<typeof startChaosCluster>>;

const LEASE = { namespace: 'kueue-system', name: 'c1f6bfd2.kueue.x-k8s.io' };

/** Matches writes, but not token and access reviews, which store nothing. */
export const WRITE = /^(?!GET|\S+ \S+reviews)/;

export const say = (text: string) => console.log(`${process.uptime().toFixed(0).padStart(5)} s  ${text}`);

/** Resolves with the first result of `attempt` that does not throw. */
export async function untilSuccess<T>(attempt: () => T, seconds = 180): Promise<Awaited<T>> {
  for (const deadline = Date.now() + seconds * 1000; ; await setTimeout(250)) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Resolves once `latest` has given the same entries for five seconds, and `check` then passes. */
export const atRest = (latest: () => readonly unknown[], check = () => {}) =>
  untilSuccess(async () => {
    const before = latest();
    await setTimeout(5000);
    const after = latest();
    ensure(after.length === before.length && after.every((one, i) => one === before[i]), 'The writes never cease.');
    check();
  }, 400);

async function startChaosCluster(leaderElection: object) {
  const etcd = `http://127.0.0.1:${await freePort()}`;
  const flags = {
    etcd: { 'listen-client-urls': etcd, 'advertise-client-urls': etcd, 'unsafe-no-fsync': false },
    'kube-apiserver': { 'etcd-servers': etcd, 'storage-media-type': 'application/json', 'etcd-compaction-interval': 0 },
  };
  const all = await startReplicas({ leaderElection: { leaderElect: true, ...leaderElection } }, { flags });
  const history = new History(etcd);
  all.cluster.sandbox.startControllers();
  const lease = () => history.get('leases', LEASE).spec;
  function leader() {
    const identity = `"identity":"${lease().holderIdentity}"`;
    const inThisRun = ({ process }) => readFileSync(process.log, 'utf8').split('"Ready."').at(-1).includes(identity);
    const found = all.replicas.find((replica) => replica.process.pid && inThisRun(replica));
    if (!found) throw new Error('No replica leads.');
    return found;
  }
  return { ...all, ...all.cluster, etcd, history, lease, leader, t: await createScenario(all.cluster, 'team') };
}

/** Runs a test, and sets the exit status by whether it passed and the invariants held. */
export async function trial(
  name: string,
  leaderElection: object,
  run: (site: ChaosCluster) => Promise<void>,
): Promise<void> {
  const site = await startChaosCluster(leaderElection);
  const safety = new Safety(site.history, [batchJobs], { now: Date.now, mayLag: () => true });
  const seen = { Admitted: 0, Evicted: 0, Finished: 0 };
  let failures = 0;
  const fail = (text: string) => (failures++, say(`FAILED: ${text}`));
  site.history.listeners.add((change) => {
    for (const type of Object.keys(seen)) if (isTrue(change.after, type) && !isTrue(change.before, type)) seen[type]++;
    try {
      safety.check(change);
    } catch (error) {
      fail(`At revision ${change.version}: ${error.message}`);
    }
  });
  await run(site).catch((error) => fail(error.stack));
  const counts = `${seen.Admitted} admissions, ${seen.Evicted} evictions and ${seen.Finished} finishes`;
  say(`${failures} failures in ${site.history.commits} commits, with ${counts}.`);
  if (failures > 0) say(`The logs are in ${saveLogs(site.sandbox, name)}.`);
  site.history.stop();
  await site.stop();
  // After a failure the load may still be running.
  process.exit(failures > 0 ? 1 : 0);
}
