// The operator is real, but spark-submit and the driver are played by harness/spark-submit.ts.
/** @module-tag simulated-nodes */
import { sparkApplication } from '../lib/jobs/builders.ts';
import { operatorSuite } from './harness/suite.ts';
import { run, succeed } from './lib/pods.ts';
import { isChargedFor, lifeCycle } from './lib/scenarios.ts';
import { twoFlavors } from './lib/cluster.ts';

const test = operatorSuite(['spark'], {
  frameworks: ['sparkoperator.k8s.io/sparkapplication'],
  crds: ['sparkapplications'],
  featureGates: { SparkApplicationIntegration: true },
});

const queue = (t, spec) => t.create(sparkApplication('pi', 'main', 2, { image: 'example.invalid/spark', ...spec }));

lifeCycle(test, {
  name: 'a SparkApplication',
  operator: 'spark-controller',
  pods: 3,
  create(t, { cpu }, template) {
    const role = { coreRequest: cpu, memory: '512m', annotations: template?.annotations };
    return queue(t, { driver: role, executor: { ...role, instances: 2 } });
  },
  finish: (t, _, pods) => succeed(t, pods),
});

test('executors and cores that are given in sparkConf are charged', async ({ t }) => {
  await twoFlavors(t, 4);
  const sparkConf = { 'spark.executor.instances': '3', 'spark.executor.cores': '2', 'spark.driver.cores': '3' };
  const application = await queue(t, { sparkConf, driver: {}, executor: {} });
  await isChargedFor(t, application, await run(t, 4));
});
