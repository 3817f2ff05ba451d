// MultiKueue's gates that are off by default.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { federate, federatedSuite, kubeconfigOf, placedOn, setCpuQuota } from '../lib/multikueue.ts';
import { job, kueue } from '../lib/objects.ts';

/** A credential plugin that answers with the token which the profile hands to it. */
const STUB = `const { apiVersion, kind, spec } = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
console.log(JSON.stringify({ apiVersion, kind, status: spec.cluster.config }));`;
const execConfig = {
  apiVersion: 'client.authentication.k8s.io/v1',
  command: process.execPath,
  args: ['-e', STUB],
  provideClusterInfo: true,
};
const config = {
  featureGates: { MultiKueueClusterProfile: true, MultiKueueManagerQuotaAutomation: true },
  multiKueue: { clusterProfile: { accessProviders: [{ name: 'stub', execConfig }] } },
};
const test = federatedSuite({ config }, [{}]);

const PROFILES = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'clusterprofiles.multicluster.x-k8s.io' },
  spec: {
    group: 'multicluster.x-k8s.io',
    scope: 'Namespaced',
    names: { kind: 'ClusterProfile', plural: 'clusterprofiles' },
    versions: [
      {
        name: 'v1alpha1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

test("a worker is reached through its ClusterProfile, and the hub's quota follows it", async ({
  t,
  workers: [east],
}) => {
  await t.reaches(await t.create(PROFILES), 'Established');
  const queue = await federate(t, { east: [east, 2] });
  const hasQuota = (cpus) =>
    t.eventually(async () => {
      const { spec } = await t.get(queue);
      assert.equal(String(spec.resourceGroups[0].flavors[0].resources[0].nominalQuota), cpus);
    });
  await t.reaches(queue, 'MultiKueueManagerQuotaAutomation', 'False', 'NotRequested');

  const name = east.clusterName;
  await t.patch(east.registration, { spec: { clusterSource: { kubeConfig: null, clusterProfileRef: { name } } } });
  await t.reaches(east.registration, 'Active', 'False', 'BadClusterProfile');
  const { clusters, users } = kubeconfigOf(east);
  const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { token: users[0].user.token } }];
  await t.create({
    apiVersion: 'multicluster.x-k8s.io/v1alpha1',
    kind: 'ClusterProfile',
    metadata: { name, namespace: 'kueue-system' },
    status: { accessProviders: [{ name: 'stub', cluster: { ...clusters[0].cluster, extensions } }] },
  });
  await t.reaches(east.registration, 'Active');

  await t.patch(kueue('MultiKueueConfig', t.name('fleet')), { spec: { quotaManagement: 'Automated' } });
  await t.reaches(queue, 'MultiKueueManagerQuotaAutomation', 'True', 'QuotaAutomated');
  await hasQuota('2');
  const large = await t.create(job('large', 'main', { cpu: 3 }));
  await setCpuQuota(east, 3);
  await hasQuota('3');
  await placedOn(t, large, east);
});
