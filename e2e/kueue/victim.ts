// A Job that one manager admits, and that the next must be able to preempt and admit again.
import { expect } from 'vitest';

import { createScenario } from '../harness/scenario.ts';
import { clusterQueue, flavor, holds, job, localQueue, node, priorityClass } from '../lib/objects.ts';
import { activate, admissionCheck, answer, classedJob, flavorOf } from '../lib/scheduling.ts';

/** Admits a Job on the first of two flavors, through an outside admission check. */
export async function admitVictim(release, namespace) {
  const t = await createScenario(release, namespace);
  const pools = [t.name('first'), t.name('second')];
  for (const pool of pools) await t.create(node(pool, { pool }, { cpu: 4 }), flavor(pool, { nodeLabels: { pool } }));
  await activate(t, await t.create(admissionCheck(t.name('outside'))));
  const cq = clusterQueue(t.name('cq'), Object.fromEntries(pools.map((pool) => [pool, { cpu: 1 }])), {
    preemption: { withinClusterQueue: 'LowerPriority' },
    admissionChecksStrategy: { admissionChecks: [{ name: t.name('outside') }] },
  });
  await t.create(priorityClass(t.name('high'), 100), cq, localQueue('main', t.name('cq')));
  const low = await t.create(job('low', 'main', { cpu: 1 }));
  await answer(t, await t.workloadReaches(low, 'QuotaReserved'), 'outside', 'Ready');
  await t.running('job-name=low', 1);
  return { t, low };
}

export async function preemptVictim({ t, low }) {
  const high = classedJob(t, 'high', 'main', 'high', { template: { nodeSelector: { pool: t.name('first') } } });
  await t.create(high);
  const moved = await t.eventually(async () => {
    const stored = await t.workloadOf(low);
    expect(stored.status.admission?.podSetAssignments[0].flavors.cpu).toBe(t.name('second'));
    return stored;
  }, 90);
  expect(moved.status.admissionChecks).toMatchObject([{ state: 'Pending' }]);
  expect(['Admitted', 'Evicted', 'Preempted', 'PodsReady'].filter((type) => holds(moved, type))).toEqual([]);
  await answer(t, moved, 'outside', 'Ready');
  const finished = await t.complete(low);
  expect(flavorOf(t, finished)).toBe('second');
  expect(finished.status.requeueState).toBeUndefined();
}
