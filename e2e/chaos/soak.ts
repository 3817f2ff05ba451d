// `npm run -s soak -- [MINUTES [WORKLOADS]]` churns, idles, and then makes the managers list many Workloads again.
import { setTimeout } from 'node:timers/promises';

import { ensure } from '../invariants/violation.ts';
import { Load } from './load.ts';
import { checkRelist } from './relist.ts';
import { atRest, say, type ChaosCluster, trial, WRITE } from './cluster.ts';

const SAMPLE_MS = 2000;
const MIB = 2 ** 20;

const [minutes = 30, workloads = 100_000] = process.argv.slice(2).map(Number);
if (!(minutes > 0 && workloads >= 0)) {
  console.error('Give a number of minutes, and then a number of Workloads.');
  process.exit(2);
}

/** A heap swings between collections, so its minimum in each quarter of the run is compared. The first quarter is a warm-up. */
async function checkMemory({ replicas, t }: ChaosCluster): Promise<void> {
  const floors = replicas.map(() => [Infinity, Infinity, Infinity, Infinity]);
  for (let quarter = 0; quarter < 4; quarter++) {
    for (const end = Date.now() + minutes * 15_000; Date.now() < end; await setTimeout(SAMPLE_MS)) {
      for (const [i, replica] of replicas.entries()) {
        const { value } = (await t.metrics(replica)).find(({ name }) => name === 'nodejs_heap_size_used_bytes');
        floors[i][quarter] = Math.min(floors[i][quarter], Math.round(value / MIB));
      }
    }
    say(
      `The least heap of each replica in quarter ${quarter + 1}: ${floors.map((all) => all[quarter]).join(' and ')} MiB.`,
    );
  }
  for (const [, warm, , last] of floors) ensure(last <= warm * 1.1 + 10, `A heap grew from ${warm} to ${last} MiB.`);
}

async function checkIdleness({ replicas }: ChaosCluster): Promise<void> {
  const writes = () =>
    replicas.flatMap(({ proxy }) => proxy.sent(WRITE)).filter((line) => !/^\S+ \S+\/leases\//.test(line));
  const seconds = Math.min(300, minutes * 10);
  // Events wait behind all other writes, so the churn leaves some.
  await atRest(writes);
  const before = writes().length;
  await setTimeout(seconds * 1000);
  ensure(writes().length === before, `The idle cluster got a write: ${writes()[before]}`);
  say(`In ${seconds} idle seconds, nothing was written but the Lease.`);
}

await trial('soak', {}, async (site) => {
  const load = new Load(site);
  await load.start();
  await checkMemory(site);
  await load.settle();
  await checkIdleness(site);
  await load.remove();
  if (workloads > 0) await checkRelist(site, workloads);
});
