// The feature gate RayClusterHeadPodReady.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import { suite } from '../harness/suite.ts';
import { KINDS, startSample } from '../lib/jobs/operators.ts';
import { statusCondition } from '../lib/jobs/steps.ts';

const crds = ['rayclusters'];
const config = { featureGates: { RayClusterHeadPodReady: true }, integrations: { frameworks: ['ray.io/raycluster'] } };

const test = suite({ config, crds });

test('with RayClusterHeadPodReady, a RayCluster is ready as soon as its head is', async ({ t }) => {
  const { object, workload } = await startSample(t, KINDS.RayCluster);
  await t.reaches(workload, 'PodsReady', 'False');
  await t.patchStatus(object, { conditions: [statusCondition('HeadPodReady')] });
  await t.reaches(workload, 'PodsReady');
});
