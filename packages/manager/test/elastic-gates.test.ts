import { holdsQuota, isTrue, Keys, kinds } from '@sluice/api';
import { expect, test } from 'vitest';

import { flavor, queue } from '../../core/test/manifests.ts';
import { simulatedManager } from './simulated-manager.ts';

const pool = (name) => flavor(name, { nodeLabels: { pool: name }, tolerations: [{ key: name, operator: 'Exists' }] });
const job = (name, parallelism, annotations = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name, labels: { [Keys.queueName]: 'main' }, annotations: { [Keys.elasticJob]: 'true', ...annotations } },
  spec: {
    suspend: true,
    parallelism,
    completions: 99,
    template: {
      spec: {
        restartPolicy: 'Never',
        schedulingGates: [{ name: Keys.elasticJob }],
        containers: [{ name: 'main', resources: { requests: { cpu: '1' } } }],
      },
    },
  },
});

async function cluster(gate, isOn, quotas) {
  const manager = await simulatedManager({ featureGates: { [`ElasticJobsViaWorkloadSlices${gate}`]: isOn } });
  const queues = queue('main', quotas);
  await manager.create(Object.keys(quotas).map(pool), queues);
  const slices = () => [...manager.runtime.cache.find(kinds.Workload).values()];
  return {
    ...manager,
    queue: queues[0],
    slices,
    resize: (name, parallelism) => manager.patch(job(name), { spec: { parallelism } }),
    /** The specs of the job's Pods that may run. */
    async ungated(name) {
      await manager.wait(90);
      const pods = manager.store.list('pods').filter(({ metadata }) => metadata.ownerReferences[0].name === name);
      return pods.map(({ spec }) => spec).filter((spec) => !spec.schedulingGates?.length);
    },
    reserved: () => manager.get(queues[0]).status.flavorsReservation.map(({ resources }) => resources[0].total),
  };
}

const partial = { [Keys.scaleUpStrategy]: 'partial' };

test.each([
  [true, partial, 4],
  [true, {}, 2],
  [false, partial, 2],
])('with partial growth %s, a job with %j that grows from 2 to 9 beside another gets %i', async (isOn, asks, pods) => {
  const c = await cluster('WithPartialReplicaScaleUp', isOn, { a: { cpu: 6 } });
  await c.create(job('other', 2), job('grow', 2, asks));
  await c.resize('grow', 9);
  expect(await c.ungated('grow')).toHaveLength(pods);
  expect(c.reserved()).toEqual([`${pods + 2}`]);
});

test('a job that grew in part takes what is freed later, and starts again after an eviction', async () => {
  const c = await cluster('WithPartialReplicaScaleUp', true, { a: { cpu: 6 } });
  await c.create(job('other', 2), job('grow', 2, partial));
  await c.resize('grow', 9);
  await c.delete(job('other'));
  expect(await c.ungated('grow')).toHaveLength(6);
  const live = c.slices().filter((slice) => !isTrue(slice, 'Finished'));
  expect(live.map((slice) => [slice.spec.podSets[0].count, holdsQuota(slice)])).toEqual([
    [6, true],
    [9, false],
  ]);

  await c.patch(c.queue, { spec: { stopPolicy: 'HoldAndDrain' } });
  expect(await c.ungated('grow')).toEqual([]);
  await c.patch(c.queue, { spec: { stopPolicy: 'None' } });
  expect(await c.ungated('grow')).toHaveLength(6);
  expect(c.reserved()).toEqual(['6']);
});

test.each([
  [true, ['b', 'b']],
  [false, []],
])('with a change of flavor from zero %s, a job that grows again runs on %j', async (isOn, pools) => {
  const c = await cluster('FlavorChangeFromZero', isOn, { a: { cpu: 1 }, b: { cpu: 3 } });
  await c.create(job('grow', 1));
  expect((await c.ungated('grow')).map(({ nodeSelector }) => nodeSelector.pool)).toEqual(['a']);
  await c.resize('grow', 2);
  expect(await c.ungated('grow')).toHaveLength(1);
  await c.delete(job('grow'));

  await c.create(job('again', 1));
  await c.wait(90);
  await c.resize('again', 0);
  await c.wait(90);
  await c.resize('again', 2);
  const pods = await c.ungated('again');
  expect(pods.map(({ nodeSelector }) => nodeSelector.pool)).toEqual(pools);
  expect(pods.map(({ tolerations }) => tolerations.map(({ key }) => key).join())).toEqual(pools);
  expect(c.reserved()).toEqual(['0', `${pools.length}`]);
});
