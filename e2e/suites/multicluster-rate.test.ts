/** @module-tag own-manager */
import { ORIGIN, federate, federatedSuite } from '../lib/multikueue.ts';
import { podSet, range, workload } from '../lib/objects.ts';

const QPS = 4;
const test = federatedSuite({ config: { clientConnection: { qps: QPS, burst: 1 } } }, [{}]);

// Orphans are removed without a request to the hub, whose own limit would hide a missing one.
test("the hub's requests to a worker keep to clientConnection", async ({ t, workers: [east], expect }) => {
  await federate(t, { east: [east, 0] });
  const orphans = range(20).map((i) => ({
    ...workload('', 'main', [podSet('main', 1, { cpu: 1 })]),
    metadata: { name: `orphan-${i}`, labels: { [ORIGIN]: 'multikueue' } },
  }));
  const start = performance.now();
  await east.create(...orphans);
  for (const orphan of orphans) await east.gone(orphan);
  expect(performance.now() - start).toBeGreaterThan(((orphans.length - 1) / QPS) * 1000);
});
