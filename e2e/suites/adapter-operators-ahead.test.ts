// The Pod index offset of grouped pod sets, as of Kueue v0.20.4.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { jobSet, key, mpiJob, pyTorchJob, rayCluster } from '../lib/jobs/builders.ts';
import { KINDS } from '../lib/jobs/operators.ts';
import { rackQueue, setActive, settles } from '../lib/jobs/steps.ts';

const crds = ['jobsets', 'mpijobs', 'pytorchjobs', 'rayclusters'];
const config = {
  integrations: {
    frameworks: ['jobset.x-k8s.io/jobset', 'kubeflow.org/mpijob', 'kubeflow.org/pytorchjob', 'ray.io/raycluster'],
  },
};

const cpu = { cpu: 1 };
const offsetsOf = (object) =>
  KINDS[object.kind].templates(object).map(({ metadata }) => metadata.annotations[key('pod-index-offset')]);
const withOffset = ({ annotations }, offset) => ({
  annotations: { ...annotations, [key('pod-index-offset')]: offset },
});
const started = (t, object) => settles(t, object, KINDS[object.kind].suspended, false);

const getsZero = (kind, build, first, second) =>
  test(`${kind}: grouped templates get the index offset 0 at the start, and lose it at the stop`, async ({ t }) => {
    const grouped = await rackQueue(t);
    const created = await t.create(build('job', 'main', { [first]: [1, cpu, grouped], [second]: [2, cpu, grouped] }));
    assert.deepEqual(offsetsOf(created), [undefined, undefined]);
    assert.deepEqual(offsetsOf(await started(t, created)), ['0', '0']);
    await setActive(t, await t.workloadOf(created), false);
    await settles(t, created, offsetsOf, [undefined, undefined]);
  });

const launcherAsWorker = (name, launcher, worker) =>
  mpiJob(name, 'main', { Launcher: [1, cpu, launcher], Worker: [2, cpu, worker] }, { runLauncherAsWorker: true });

const test = suite({ config, crds });

getsZero('PyTorchJob', pyTorchJob, 'Master', 'Worker');
getsZero('MPIJob', mpiJob, 'Launcher', 'Worker');
getsZero('JobSet', jobSet, 'leader', 'workers');
getsZero('RayCluster', rayCluster, 'head', 'workers');

test('MPIJob: grouped with the launcher as a worker, it starts with the offset 1 or none, and any other is refused', async ({
  t,
}) => {
  const grouped = await rackQueue(t);
  const stated = await t.create(launcherAsWorker('stated', grouped, withOffset(grouped, '1')));
  assert.deepEqual(offsetsOf(await started(t, stated)), [undefined, '1']);
  const implied = await t.create(launcherAsWorker('implied', grouped, grouped));
  assert.deepEqual(offsetsOf(await started(t, implied)), [undefined, undefined]);
  for (const offset of ['0', '2'])
    await t.refused(t.create(launcherAsWorker('wrong', grouped, withOffset(grouped, offset))), /pod-index-offset/);
});
