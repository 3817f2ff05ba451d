// Steps for jobs that change their size.
import assert from 'node:assert/strict';

import { holds } from '../objects.ts';
import { ELASTIC } from './cluster.ts';
import { tasJob } from './jobs.ts';

export const elastic = (object) => ({
  ...object,
  metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, [ELASTIC]: 'true' } },
});

export const elasticJob = (name, pods, annotations, options) =>
  elastic(tasJob(name, pods, annotations, { completions: 100, ...options }));

export const scale = (t, object, parallelism) => t.patch(object, { spec: { parallelism } });

export const scaleRay = (t, object, replicasByGroup) =>
  t.eventually(async () => {
    const {
      metadata: { resourceVersion },
      spec,
    } = await t.get(object);
    const workerGroupSpecs = spec.workerGroupSpecs.map((g) => ({
      ...g,
      replicas: replicasByGroup[g.groupName] ?? g.replicas,
    }));
    return t.patch(object, { metadata: { resourceVersion }, spec: { workerGroupSpecs } });
  });

/** Waits until the unfinished slices match, e.g. ['admitted 2', 'pending 5'] or ['admitted 1+3'], and returns them. */
export const liveSlices = (t, object, expected) =>
  t.eventually(async () => {
    const describe = (w) =>
      `${holds(w, 'Admitted') ? 'admitted' : 'pending'} ${w.spec.podSets.map((p) => p.count).join('+')}`;
    const live = (await t.workloadsOf(object))
      .filter((w) => !holds(w, 'Finished'))
      .sort((a, b) => describe(a).localeCompare(describe(b)));
    assert.deepEqual(live.map(describe), expected);
    return live;
  }, 25);

/** Waits until the ClusterQueue reports this many CPUs reserved, per flavor. */
export const reserves = (t, cq, ...cpus) =>
  t.eventually(async () => {
    const { flavorsReservation } = (await t.get(cq)).status;
    assert.deepEqual(
      flavorsReservation.map((f) => Number(f.resources.find((r) => r.name === 'cpu').total)),
      cpus,
    );
  });
