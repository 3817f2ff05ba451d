// The Pod index offset of grouped pod sets, as of Kueue v0.20.4.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { appWrapper, jobSet, key, pyTorchJob, trainJob, trainingRuntime } from '../lib/jobs/builders.ts';
import { KINDS } from '../lib/jobs/operators.ts';
import { rackQueue, settles } from '../lib/jobs/steps.ts';

const crds = ['jobsets', 'trainjobs', 'trainingruntimes', 'clustertrainingruntimes', 'appwrappers'];
const config = { integrations: { frameworks: ['trainer.kubeflow.org/trainjob', 'workload.codeflare.dev/appwrapper'] } };

const pair = (first, second, options) => ({ [first]: [1, { cpu: 1 }, options], [second]: [2, { cpu: 1 }, options] });

async function offsetsAtStart(t, manifest) {
  const kind = KINDS[manifest.kind];
  await t.eventually(() => t.create(manifest), 5);
  const started = await settles(t, manifest, (stored) => Boolean(kind.suspended(stored)), false);
  return kind.templates(started).map(({ metadata }) => metadata.annotations[key('pod-index-offset')]);
}

const test = suite({ config, crds });

test("TrainJob: grouped Jobs get the index offset 0 in the manager's runtime patch", async ({ t }) => {
  await t.create(trainingRuntime('runtime', pair('launcher', 'node', await rackQueue(t))));
  assert.deepEqual(await offsetsAtStart(t, trainJob('job', 'main', 'runtime')), ['0', '0']);
});

test('AppWrapper: the grouped pod sets of a wrapped PyTorchJob or JobSet get the index offset 0', async ({ t }) => {
  const grouped = await rackQueue(t);
  const torch = pyTorchJob('inner', undefined, pair('Master', 'Worker', grouped));
  const set = jobSet('inner', undefined, pair('leader', 'workers', grouped));
  assert.deepEqual(await offsetsAtStart(t, appWrapper('torch', 'main', [torch])), ['0', '0']);
  assert.deepEqual(await offsetsAtStart(t, appWrapper('set', 'main', [set])), ['0', '0']);
});
