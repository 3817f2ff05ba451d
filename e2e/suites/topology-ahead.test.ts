// What users are told about topology, as Kueue v0.20.4 has it.
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { clusterQueue, condition, flavor, podSet, workload, range } from '../lib/objects.ts';
import { tasPodSet } from '../lib/topology/jobs.ts';
import { RACK, addQueue, site, tasFlavor } from '../lib/topology/cluster.ts';

const orderIn = (text, names) =>
  names.filter((name) => text.includes(name)).sort((a, b) => text.indexOf(a) - text.indexOf(b));

const test = suite();

test('a pod set that fits no empty rack is reported as such, though another one only lacks quota', async ({ t }) => {
  await site(t, { 'b1/r1/a': { cpu: 2, memory: '8Gi' } }, { quota: null });
  await t.create(flavor(t.name('plain')));
  await addQueue(t, 'main', [{ tas: { cpu: 100 } }, { plain: { memory: '2Gi' } }], {
    preemption: { withinClusterQueue: 'LowerPriority' },
  });
  await t.admitted(await t.create(workload('low', 'main', [podSet('main', 1, { memory: '2Gi' })], { priority: 1 })));
  const podSets = [podSet('needs-quota', 1, { memory: '1Gi' }), tasPodSet('too-big', 3, 1, { required: RACK })];
  const high = await t.create(workload('high', 'main', podSets, { priority: 9 }));
  await t.workloadReaches(high, 'QuotaReserved', 'False', 'TopologyPlacementFailed');
});

test('an inactive queue names its flavors without a Topology in alphabetical order', async ({ t }) => {
  const shorts = ['mike', 'zulu', 'alfa', 'kilo', 'echo', 'xray', 'golf', 'papa', 'lima', 'bravo'];
  const names = shorts.map(t.name);
  const cq = clusterQueue(t.name('cq'), Object.fromEntries(names.map((name) => [name, { cpu: 1 }])));
  await t.create(...shorts.map((name) => tasFlavor(t, name)), cq);
  const { message } = condition(await t.reaches(cq, 'Active', 'False', 'TopologyNotFound'), 'Active');
  assert.deepEqual(orderIn(message, names), names.toSorted());
});

test('of two grouped pod sets that cannot be placed, the first in alphabetical order is named', async ({ t }) => {
  await site(t, { 'b1/r1/a': 2 });
  const request = { required: RACK, podSetGroupName: 'g' };
  for (const i of range(6)) {
    const big = await t.create(
      workload(`big-${i}`, 'main', [tasPodSet('zebra', 1, 1, request), tasPodSet('aardvark', 3 + i, 1, request)]),
    );
    const { message } = condition(
      await t.workloadReaches(big, 'QuotaReserved', 'False', 'TopologyPlacementFailed'),
      'QuotaReserved',
    );
    assert.equal(orderIn(message, ['zebra', 'aardvark'])[0], 'aardvark');
  }
});
